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
	"github.com/pastgrace/pastgrace/internal/cluster/words"
)

// Fresh says which agents to ask for a new look, once the rest has been read.
type Fresh struct {
	Nodes   func(*cluster.Snapshot) []string
	Timeout time.Duration
}

// look is one request to many agents: a token patched into each report, and one watch for the echoes.
type look struct {
	*reader
	reports dynamic.ResourceInterface
	token   string
	// waiting holds, for each node that has yet to answer, the tokens whose echo would do. An agent answers only the
	// newest, and a look for a token that replaced ours also began after our request.
	waiting map[string]sets.Set[string]
}

type refusal struct {
	node string
	err  error
}

// look stores the answers in the snapshot, and for each node how the request went.
func (r *reader) look(ctx context.Context, fresh Fresh) {
	ctx, cancel := context.WithTimeout(ctx, fresh.Timeout)
	defer cancel()
	l := look{r, r.client.dynamic.Resource(api.NodeReports()), rand.Text(), map[string]sets.Set[string]{}}
	nodes := fresh.Nodes(r.snapshot)
	r.snapshot.Looks = cluster.Looks{}
	for _, node := range nodes {
		l.waiting[node] = sets.New[string]()
	}
	err := l.run(ctx, nodes)
	if ctx.Err() != nil {
		err = fmt.Errorf("%w within %s", cluster.ErrNoAnswer, fresh.Timeout)
	}
	for node := range l.waiting {
		l.settle(node, err)
	}
	r.snapshot.Clock = r.client.dates.clock()
}

// run asks one node after another until a request lands. Its version is where the watch starts, so no echo is missed.
func (l look) run(ctx context.Context, nodes []string) error {
	for i, node := range nodes {
		report, err := l.ask(ctx, node)
		if err == nil {
			l.observe(report)
			return l.await(ctx, report, nodes[i+1:])
		}
		l.settle(node, err)
	}
	return nil
}

func (l look) ask(ctx context.Context, node string) (*unstructured.Unstructured, error) {
	patch := fmt.Appendf(nil, `{"spec":{"lookRequest":%q}}`, l.token)
	report, err := l.reports.Patch(ctx, node, types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		return nil, cluster.ErrNoReport
	}
	if err != nil {
		return nil, fmt.Errorf("it could not be asked: %w", err)
	}
	return report, nil
}

// await asks the other nodes side by side, and returns once none is waiting.
func (l look) await(ctx context.Context, first *unstructured.Unstructured, others []string) error {
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, first.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if len(others) == 0 {
				options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, first.GetName()).String()
			}
			return l.reports.Watch(ctx, options)
		},
	})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	refusals := make(chan refusal, len(others))
	go l.askAll(ctx, others, refusals)
	tick := time.Tick(time.Second)
	for len(l.waiting) > 0 {
		select {
		case event, open := <-watcher.ResultChan():
			if !open {
				return cluster.ErrNoAnswer
			}
			if event.Type == watch.Error {
				return fmt.Errorf("its answer could not be watched for: %w", apierrors.FromObject(event.Object))
			}
			if report, isReport := event.Object.(*unstructured.Unstructured); isReport {
				l.observe(report)
			}
		case refused := <-refusals:
			l.settle(refused.node, refused.err)
		case <-tick:
			l.locked(func() { l.progress("Waiting for a fresh look by " + words.Count(len(l.waiting), "agent")) })
		}
	}
	return nil
}

func (l look) askAll(ctx context.Context, nodes []string, refusals chan<- refusal) {
	var group errgroup.Group
	group.SetLimit(maxInFlight)
	for _, node := range nodes {
		group.Go(func() error {
			if _, err := l.ask(ctx, node); err != nil {
				refusals <- refusal{node, err}
			}
			return nil
		})
	}
	_ = group.Wait() // a failure is sent, not returned
}

// observe takes the versions of a report in order.
func (l look) observe(report *unstructured.Unstructured) {
	node := report.GetName()
	tokens, waiting := l.waiting[node]
	requested, _, _ := unstructured.NestedString(report.Object, "spec", "lookRequest")
	answered, _, _ := unstructured.NestedString(report.Object, "status", "lookRequest")
	switch {
	case !waiting:
	case tokens.Has(answered):
		l.settle(node, l.store(report))
	case requested == answered, requested == "":
		// Setting a token that was answered long ago starts no look.
	case requested == l.token, tokens.Has(l.token):
		tokens.Insert(requested)
	}
}

func (l look) store(report *unstructured.Unstructured) error {
	object, err := objectOf(cluster.Reports, report)
	if err == nil {
		l.snapshot.Put(object)
	}
	return err
}

func (l look) settle(node string, err error) {
	if _, waiting := l.waiting[node]; waiting {
		l.snapshot.Looks[node] = err
		delete(l.waiting, node)
	}
}
