package watcher

import (
	"context"
	"crypto/rand"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/pastgrace/pastgrace/internal/text"
)

// These are kube-controller-manager's, doubled: a view is half a minute old in any case.
const (
	leaseDuration = 30 * time.Second
	renewDeadline = 20 * time.Second
	retryPeriod   = 4 * time.Second
)

// campaign leads whenever it can. A replica that loses its Lease keeps its view, as stale, until it sees another lead:
// while the API server is unreachable, none can.
func (w *watcher) campaign(ctx context.Context) error {
	config := rest.CopyConfig(w.API)
	config.Timeout = renewDeadline / 2
	leases, err := coordinationv1.NewForConfig(config)
	if err != nil {
		return err
	}
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	identity := host + "_" + rand.Text()
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: w.Lease.Namespace, Name: w.Lease.Name}, Client: leases,
			LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
		},
		LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: w.lead,
			OnStoppedLeading: func() {},
			OnNewLeader: func(leader string) {
				if leader != identity && leader != "" {
					w.view.drop()
					w.Log.Info("standing by", "leader", text.Clean(leader))
				}
			},
		},
	})
	for err == nil && ctx.Err() == nil {
		elector.Run(ctx)
	}
	return err
}
