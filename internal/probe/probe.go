// Package probe scans a node that has no working agent. It runs one pod there, takes its evidence, and removes it.
package probe

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/rand"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/node/kube"
	"github.com/pastgrace/pastgrace/internal/text"
)

// Prober runs probes.
type Prober struct {
	Config           *rest.Config
	Image, Namespace string
	// Timeout bounds one probe, including the pull of its image.
	Timeout, StuckAfter time.Duration
	// Warn is told of a probe that could not be removed.
	Warn func(string)
}

// run is one probe.
type run struct {
	Prober
	node, name string
	core       coreclient.CoreV1Interface
	jobs       batchclient.JobInterface
}

// Probe returns the report that the node's agent would write. Its error is a *cluster.ProbeError, unless ctx has ended.
func (p Prober) Probe(ctx context.Context, node string) (*cluster.Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r, client, err := p.connect(node)
	if err != nil {
		return nil, failed(err)
	}
	pods := kube.NewPods(client)
	if err := pods.List(ctx); err != nil {
		return nil, failed(err)
	}
	go pods.Watch(ctx)
	briefing, err := pods.Brief(ctx)
	if err != nil {
		return nil, failed(err)
	}
	seen, err := r.collect(ctx, briefing)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	lease, _, err := client.LeaseAndSkew(ctx)
	if err != nil {
		return nil, failed(err)
	}
	return reportOf(seen, lease, pods), nil
}

func (p Prober) connect(node string) (*run, *kube.Client, error) {
	config := rest.CopyConfig(p.Config)
	// Pod Security warns of the Job's template. If it refuses the pod, that is the error.
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	core, coreErr := coreclient.NewForConfig(config)
	batch, batchErr := batchclient.NewForConfig(config)
	client, err := kube.NewClient(config, node)
	if err = cmp.Or(coreErr, batchErr, err); err != nil {
		return nil, nil, err
	}
	return &run{p, node, "pastgrace-probe-" + rand.String(8), core, batch.Jobs(p.Namespace)}, client, nil
}

func (r *run) collect(ctx context.Context, briefing kube.Briefing) (evidence.Evidence, error) {
	encoded, err := briefing.Encode()
	if err != nil {
		return evidence.Evidence{}, failed(err)
	}
	pod, pods := r.pod(encoded), r.core.Pods(r.Namespace)
	if _, err := pods.Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); err != nil {
		return evidence.Evidence{}, r.refused(err)
	}
	defer r.remove(ctx) // also after a create whose reply was lost
	timer, err := r.jobs.Create(ctx, r.timer(), metav1.CreateOptions{})
	if err == nil {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job", Name: timer.Name, UID: timer.UID}}
		_, err = pods.Create(ctx, pod, metav1.CreateOptions{})
	}
	if err != nil {
		return evidence.Evidence{}, r.refused(err)
	}
	if pod, err = r.await(ctx, briefing.API.Ready); err != nil {
		return evidence.Evidence{}, err
	}
	return r.readEvidence(ctx, pod)
}

// await returns the pod once its program has exited.
func (r *run) await(ctx context.Context, ready *evidence.NodeReady) (*corev1.Pod, error) {
	const pollEvery = 250 * time.Millisecond
	for began := time.Now(); ; {
		pod, err := r.core.Pods(r.Namespace).Get(ctx, r.name, metav1.GetOptions{})
		if err != nil {
			return nil, failed(err)
		}
		if stop := r.whyStopped(progress{pod, ready, time.Since(began), r.warnings(ctx)}); stop != nil {
			return nil, stop
		}
		if stateOf(pod).Terminated != nil {
			return pod, nil
		}
		select {
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// warnings reads the probe's Events only when called. They only add detail, so an error is dropped.
func (r *run) warnings(ctx context.Context) func() []corev1.Event {
	return func() []corev1.Event {
		list, _ := r.core.Events(r.Namespace).List(ctx, metav1.ListOptions{FieldSelector: fields.Set{"involvedObject.name": r.name}.String()})
		return list.Items
	}
}

func (r *run) readEvidence(ctx context.Context, pod *corev1.Pod) (evidence.Evidence, error) {
	stream, err := r.core.Pods(r.Namespace).GetLogs(r.name, &corev1.PodLogOptions{Container: containerName}).Stream(ctx)
	if err != nil {
		return evidence.Evidence{}, failed(fmt.Errorf("it ran, but its log could not be read: %w", err))
	}
	defer stream.Close()
	log, err := io.ReadAll(io.LimitReader(stream, evidence.SavedSizeLimit))
	if exit := stateOf(pod).Terminated; exit.ExitCode != 0 {
		err = fmt.Errorf("it exited with %d (%s): %s. Check that %s is the pastgrace image of this release",
			exit.ExitCode, exit.Reason, text.Quote(string(bytes.TrimSpace(log))), r.Image)
	}
	if err != nil {
		return evidence.Evidence{}, failed(err)
	}
	seen, err := evidence.Unmarshal(log)
	if err != nil {
		return seen, failed(fmt.Errorf("its output could not be read: %w", err))
	}
	return seen, nil
}

// remove also runs after an interrupt.
func (r *run) remove(ctx context.Context) {
	const timeout = 10 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	err := errors.Join(
		ignoreNotFound(r.core.Pods(r.Namespace).Delete(ctx, r.name, metav1.DeleteOptions{})),
		ignoreNotFound(r.jobs.Delete(ctx, r.name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})))
	if err != nil {
		r.Warn(fmt.Sprintf("could not remove probe %s/%s, which Kubernetes does within %s: %v", r.Namespace, r.name, r.lifetime(), err))
	}
}
