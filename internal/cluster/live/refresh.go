package live

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
)

// refresh is one request to many agents: a token patched into each report, and one watch for the echoes.
type refresh struct {
	*Session
	reports dynamic.ResourceInterface
	token   string
	// waiting holds, for each node that has yet to answer, the tokens whose echo would do. An agent answers only the
	// newest, and a scan for a token that replaced ours also began after our request.
	waiting map[string]sets.Set[string]
}

type refusal struct {
	node string
	err  error
}

// Refresh asks the agents of some nodes for a new scan, which is the session's only write. It stores their answers, and
// how each request went.
func (s *Session) Refresh(ctx context.Context, nodes []string, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	r := refresh{s, s.client.dynamic.Resource(api.NodeReports()), rand.Text(), map[string]sets.Set[string]{}}
	s.Refreshes = map[string]cluster.Refresh{}
	for _, node := range nodes {
		r.waiting[node] = sets.New[string]()
	}
	err := r.run(ctx, nodes)
	if ctx.Err() != nil {
		err = fmt.Errorf("%w within %s", cluster.ErrNoAnswer, timeout)
	}
	for node := range r.waiting {
		r.settle(node, err)
	}
	s.UpdateClock()
}

// run asks one node after another until a request succeeds. Its version is where the watch starts, so no echo is missed.
func (r refresh) run(ctx context.Context, nodes []string) error {
	for i, node := range nodes {
		report, err := r.ask(ctx, node)
		if err == nil {
			r.observe(report)
			return r.await(ctx, report, nodes[i+1:])
		}
		r.settle(node, err)
	}
	return nil
}

func (r refresh) ask(ctx context.Context, node string) (*unstructured.Unstructured, error) {
	patch := fmt.Appendf(nil, `{"spec":{"lookRequest":%q}}`, r.token)
	report, err := r.reports.Patch(ctx, node, types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		return nil, cluster.ErrNoReport
	}
	if err != nil {
		return nil, fmt.Errorf("it could not be asked: %w", err)
	}
	return report, nil
}

// await asks the other nodes in parallel, and returns once none is waiting.
func (r refresh) await(ctx context.Context, first *unstructured.Unstructured, others []string) error {
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, first.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if len(others) == 0 {
				options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, first.GetName()).String()
			}
			return r.reports.Watch(ctx, options)
		},
	})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	refusals := make(chan refusal, len(others))
	go r.askAll(ctx, others, refusals)
	tick := time.Tick(time.Second)
	for len(r.waiting) > 0 {
		select {
		case event, open := <-watcher.ResultChan():
			if !open {
				return cluster.ErrNoAnswer
			}
			if event.Type == watch.Error {
				return fmt.Errorf("its answer could not be watched for: %w", apierrors.FromObject(event.Object))
			}
			if report, isReport := event.Object.(*unstructured.Unstructured); isReport {
				r.observe(report)
			}
		case refused := <-refusals:
			r.settle(refused.node, refused.err)
		case <-tick:
			r.locked(func() { r.progress("Waiting for a refresh from " + text.Count(len(r.waiting), "agent")) })
		}
	}
	return nil
}

func (r refresh) askAll(ctx context.Context, nodes []string, refusals chan<- refusal) {
	var group errgroup.Group
	group.SetLimit(maxInFlight)
	for _, node := range nodes {
		group.Go(func() error {
			if _, err := r.ask(ctx, node); err != nil {
				refusals <- refusal{node, err}
			}
			return nil
		})
	}
	_ = group.Wait() // a failure is sent, not returned
}

// observe takes the versions of a report in order.
func (r refresh) observe(report *unstructured.Unstructured) {
	node := report.GetName()
	tokens, waiting := r.waiting[node]
	requested, _, _ := unstructured.NestedString(report.Object, "spec", "lookRequest")
	answered, _, _ := unstructured.NestedString(report.Object, "status", "lookRequest")
	switch {
	case !waiting:
	case tokens.Has(answered):
		r.settle(node, r.store(report))
	case requested == answered, requested == "":
		// Setting a token that was answered long ago starts no scan.
	case requested == r.token, tokens.Has(r.token):
		tokens.Insert(requested)
	}
}

func (r refresh) store(report *unstructured.Unstructured) error {
	object, err := objectOf(cluster.Reports, report)
	if err == nil {
		r.Put(object)
	}
	return err
}

func (r refresh) settle(node string, err error) {
	if _, waiting := r.waiting[node]; waiting {
		r.Refreshes[node] = cluster.Refresh{Requested: true, Err: err}
		delete(r.waiting, node)
	}
}
