package kube

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"github.com/pastgrace/pastgrace/evidence"
)

// Pods is the node's pods, filled by Watch or by List.
type Pods struct {
	client *Client
	// changed is signalled when a deletion begins, moves or ends.
	changed chan struct{}

	mu           sync.Mutex
	listed       bool
	byUID        map[types.UID]*Pod
	departures   []Departure
	lastFinished time.Time
}

// Departure is the end of a pod's object.
type Departure struct {
	UID types.UID
	At  time.Time
	// Took is the time since the first delete, or zero if that is not known.
	Took time.Duration
	// Forced says that the kubelet had not finished with the pod.
	Forced bool
	// Pod is the pod as it last was, on the node's clock.
	Pod evidence.Pod
}

// NewPods returns an empty set of the node's pods.
func NewPods(client *Client) *Pods {
	return &Pods{client: client, changed: make(chan struct{}, 1), byUID: map[types.UID]*Pod{}}
}

func (p *Pods) onNode() fields.Selector {
	return fields.OneTermEqualSelector("spec.nodeName", p.client.node)
}

// List replaces the set with the pods that the API server has now.
func (p *Pods) List(ctx context.Context) error {
	var list corev1.PodList
	if err := p.client.get().Resource("pods").Param("fieldSelector", p.onNode().String()).Do(ctx).Into(&list); err != nil {
		return err
	}
	present := sets.New[types.UID]()
	for i := range list.Items {
		p.store(newPod(&list.Items[i]))
		present.Insert(list.Items[i].UID)
	}
	p.keepOnly(present)
	p.markListed()
	return nil
}

// keepOnly credits the kubelet with a missing pod only if that was waiting for the final delete. Any other may have been
// force deleted, or released by its last finalizer.
func (p *Pods) keepOnly(present sets.Set[types.UID]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for uid, pod := range p.byUID {
		if present.Has(uid) {
			continue
		}
		if pod.facts.Terminal() && pod.facts.Delete.GraceSeconds > 0 {
			p.lastFinished = time.Now()
		}
		delete(p.byUID, uid)
	}
}

// Watch keeps the set up to date until ctx ends. It outlasts any outage.
func (p *Pods) Watch(ctx context.Context) {
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(singleTry{p.client.rest}, "pods", corev1.NamespaceAll, p.onNode()),
		ObjectType:    &corev1.Pod{},
		Transform: func(object any) (any, error) {
			if pod, ok := object.(*corev1.Pod); ok {
				return newPod(pod), nil
			}
			return object, nil
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { p.store(object.(*Pod)) },
			UpdateFunc: func(old, object any) { p.replace(old.(*Pod), object.(*Pod)) },
			DeleteFunc: func(object any) {
				if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
					object = missed.Obj
				}
				if pod, ok := object.(*Pod); ok {
					p.remove(pod)
				}
			},
		},
	})
	// Nothing waits for the informer, which sleeps through its backoff even after ctx ends.
	go informer.RunWithContext(ctx)
	select {
	case <-informer.HasSyncedChecker().Done():
		p.markListed()
	case <-ctx.Done():
	}
	<-ctx.Done()
}

func (p *Pods) markListed() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listed = true
	p.signal()
}

func (p *Pods) signal() {
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

// replace is also called when a relist finds a new pod under an old name.
func (p *Pods) replace(old, pod *Pod) {
	if old.UID != pod.UID {
		p.remove(old)
	}
	p.store(pod)
}

func (p *Pods) store(arrived *Pod) {
	p.mu.Lock()
	defer p.mu.Unlock()
	pod := *arrived // the informer keeps the original
	before := p.byUID[pod.UID]
	p.byUID[pod.UID] = &pod
	if !pod.Terminating() {
		return
	}
	// A later, shorter delete overwrites the first one's deadline and grace.
	pod.facts.FirstDelete, pod.facts.FirstDeleteCertain = pod.facts.Delete, before != nil
	if before != nil && before.Terminating() {
		pod.facts.FirstDelete, pod.facts.FirstDeleteCertain = before.facts.FirstDelete, before.facts.FirstDeleteCertain
		if pod.facts.Terminal() && (!before.facts.Terminal() || pod.facts.Delete.GraceSeconds < before.facts.Delete.GraceSeconds) {
			p.lastFinished = time.Now()
		}
	}
	p.signal()
}

func (p *Pods) remove(last *Pod) {
	p.mu.Lock()
	defer p.mu.Unlock()
	departure := Departure{UID: last.UID, At: time.Now(), Forced: !last.facts.Terminal() && last.facts.StaticUID == ""}
	departure.Pod = last.evidence(p.client.link.current().Skew)
	if known := p.byUID[last.UID]; known != nil && known.Terminating() {
		departure.Took = max(p.client.Now().Sub(known.facts.FirstDelete.Requested()), time.Nanosecond)
	}
	delete(p.byUID, last.UID)
	p.departures = append(p.departures, departure)
	p.signal()
}

// Changed is signalled when a deletion begins, moves or ends.
func (p *Pods) Changed() <-chan struct{} { return p.changed }

// TakeDepartures returns the pods that have gone since it was last called.
func (p *Pods) TakeDepartures() []Departure {
	p.mu.Lock()
	defer p.mu.Unlock()
	departures := p.departures
	p.departures = nil
	return departures
}

// Get returns a pod, or nil if the node has none with that UID.
func (p *Pods) Get(uid types.UID) *Pod {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.byUID[uid]
}

// Listed reports whether the node's pods have been listed at all.
func (p *Pods) Listed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.listed
}

// AnyTerminating is cheap enough to ask at every change, which Terminating is not.
func (p *Pods) AnyTerminating() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, pod := range p.byUID {
		if pod.Terminating() {
			return true
		}
	}
	return false
}

// Terminating returns the pods that are being deleted, on the node's clock, and
// whether the list is complete.
func (p *Pods) Terminating() (pods []evidence.Pod, listed bool) {
	skew := p.client.link.current().Skew
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, pod := range p.byUID {
		if pod.Terminating() {
			pods = append(pods, pod.evidence(skew))
		}
	}
	slices.SortFunc(pods, func(a, b evidence.Pod) int { return cmp.Compare(a.UID, b.UID) })
	return pods, p.listed
}

// Living returns the pods that are not being deleted.
func (p *Pods) Living() (pods []evidence.Pod) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, pod := range p.byUID {
		if !pod.Terminating() {
			pods = append(pods, pod.facts)
		}
	}
	slices.SortFunc(pods, func(a, b evidence.Pod) int { return cmp.Compare(a.UID, b.UID) })
	return pods
}

// LastFinished is when the kubelet was last seen to finish a step of a teardown.
func (p *Pods) LastFinished() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lastFinished
}

// Fetch reads a pod from the API server itself. It returns nil if no pod of
// that name has the UID.
func (p *Pods) Fetch(ctx context.Context, namespace, name string, uid types.UID) (*Pod, error) {
	var pod corev1.Pod
	err := p.client.get().Namespace(namespace).Resource("pods").Name(name).Do(ctx).Into(&pod)
	switch {
	case apierrors.IsNotFound(err), err == nil && pod.UID != uid:
		return nil, nil
	case err != nil:
		return nil, err
	}
	return newPod(&pod), nil
}

// Len is the number of pods on the node.
func (p *Pods) Len() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.byUID)
}
