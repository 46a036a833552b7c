package dump

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

// newerEvents are the same Events under another API.
var newerEvents = cluster.KindOf[eventsv1.Event]("events.k8s.io/v1", "Event", "events")

// collector gathers saved objects, in whatever order they come.
type collector struct {
	// whole holds the kinds of which more than the metadata is read.
	whole   map[schema.GroupKind]cluster.Kind
	objects []cluster.Object
	idle    idlePods
	// gone holds the objects that a watch saw go.
	gone  map[cluster.Ref]bool
	times times
	// saved holds the names of the kinds that were saved, even as an empty list.
	saved map[string]bool
	// allNodes is set on proof that the dump holds every Node.
	allNodes bool
	// paged holds the names of the kinds whose list has further pages. A list of any kind has an empty name.
	paged map[string]bool
	// answers holds the files of --save.
	answers []*savedAnswer
}

func newCollector(kinds []cluster.Kind) *collector {
	c := &collector{
		whole: map[schema.GroupKind]cluster.Kind{newerEvents.GroupKind(): newerEvents},
		idle:  idlePods{}, gone: map[cluster.Ref]bool{}, saved: map[string]bool{}, paged: map[string]bool{},
	}
	for _, kind := range kinds {
		c.whole[kind.GroupKind()] = kind
	}
	return c
}

func (c *collector) add(i item) error {
	if i.Kind == savedKind && i.GroupVersionKind().Group == api.Group {
		answer, err := decodeSaved(i.raw)
		if err == nil {
			c.answers = append(c.answers, answer)
		}
		return err
	}
	if i.isList() {
		c.saved[strings.TrimSuffix(i.Kind, "List")] = true
		c.allNodes = c.allNodes || (i.Kind == "NodeList" && i.count > 0 && !i.paged())
		if i.paged() {
			c.paged[strings.TrimSuffix(i.Kind, "List")] = true
		}
		return nil
	}
	c.saved[i.Kind] = true
	if err := c.addObject(i); err != nil {
		return fmt.Errorf("%s %s: %w", i.Kind, i.Metadata.Name, err)
	}
	return nil
}

func (c *collector) addObject(i item) error {
	gvk := i.GroupVersionKind()
	if gvk.GroupKind() == cluster.Project {
		gvk = cluster.Namespaces.GroupVersionKind
	}
	kind, whole := c.whole[gvk.GroupKind()]
	if !whole {
		guess, _ := meta.UnsafeGuessKindToResource(gvk)
		kind = cluster.Kind{GroupVersionKind: gvk, Resource: guess.Resource}
		if i.Metadata.Deleted != "" || kind.IsCustom() {
			kind = kind.Generic()
		}
	}
	object, err := cluster.Decode(kind, i.raw)
	if whole {
		err = cmp.Or(err, object.Err)
	}
	if err != nil {
		return err
	}
	if i.deleted {
		c.gone[object.Ref()] = true
		return nil
	}
	c.times.note(object)
	object.Trim()
	switch typed := object.Typed.(type) {
	case *corev1.Pod:
		if err := checkPod(typed); err != nil {
			return err
		}
		if !object.Deleting() {
			return c.idle.add(object, typed)
		}
	case *corev1.Namespace:
		// Webhooks select on this label, which an excerpt may have lost.
		object.Labels = labels.Merge(object.Labels, labels.Set{corev1.LabelMetadataName: object.Name})
	case *eventsv1.Event:
		object = cluster.NewObject(cluster.Events, coreEvent(typed))
		c.times.note(object)
	}
	c.objects = append(c.objects, object)
	return nil
}

// checkPod refuses a pod that has lost its spec. It would pass for one that never had a node, and so for safe to force.
func checkPod(pod *corev1.Pod) error {
	unstarted := pod.Status.Phase == corev1.PodPending || pod.Status.Phase == corev1.PodFailed
	neverRan := unstarted && len(pod.Status.ContainerStatuses) == 0 && pod.Status.HostIP == "" && pod.Status.StartTime == nil
	placed := pod.Namespace != "" && (pod.Spec.NodeName != "" || neverRan)
	if pod.Name == "" || (pod.DeletionTimestamp != nil && !placed) {
		return errors.New("its name, its namespace or its spec.nodeName is missing; the file may be cut short")
	}
	return nil
}

func coreEvent(e *eventsv1.Event) *corev1.Event {
	event := &corev1.Event{
		ObjectMeta: e.ObjectMeta, InvolvedObject: e.Regarding, Related: e.Related, Reason: e.Reason, Message: e.Note, Type: e.Type,
		ReportingController: e.ReportingController, ReportingInstance: e.ReportingInstance, EventTime: e.EventTime,
		FirstTimestamp: e.DeprecatedFirstTimestamp, LastTimestamp: e.DeprecatedLastTimestamp,
	}
	if e.Series != nil {
		event.Series = &corev1.EventSeries{LastObservedTime: e.Series.LastObservedTime}
	}
	return event
}

// snapshot stores the objects, with the resource names of saved definitions in place of the guessed ones.
func (c *collector) snapshot() *cluster.Snapshot {
	plurals := map[schema.GroupKind]string{}
	for _, object := range c.objects {
		if definition := cluster.As[cluster.Definition](object); definition != nil {
			plurals[schema.GroupKind{Group: definition.Spec.Group, Kind: definition.Spec.Names.Kind}] = definition.Spec.Names.Plural
		}
	}
	s := &source{collector: c, podsIn: map[string]map[string]int{}}
	s.store = cluster.NewSnapshot(s.answer)
	for _, object := range c.objects {
		object.Kind.Resource = cmp.Or(plurals[object.Kind.GroupKind()], object.Kind.Resource)
		if !c.gone[object.Ref()] {
			s.store.Put(object)
		}
	}
	c.objects = nil
	s.indexPods()
	s.store.Put(s.discovery())
	return s.store
}

// indexPods counts the pods, and drops those of which there is a later copy. A delete is never undone, so a copy that
// shows one is the later.
func (s *source) indexPods() {
	counted := sets.New[cluster.Ref]()
	count := func(pod cluster.Ref, node string) {
		if counted.Insert(pod); s.podsIn[pod.Namespace] == nil {
			s.podsIn[pod.Namespace] = map[string]int{}
		}
		s.podsIn[pod.Namespace][node]++
	}
	for _, pod := range s.store.Select(cluster.Query{Kind: cluster.Pods}) {
		count(pod.Ref(), cluster.As[corev1.Pod](pod).Spec.NodeName)
	}
	for namespace, pods := range s.idle {
		s.idle[namespace] = nil
		for _, pod := range slices.Backward(pods) {
			if !counted.Has(pod.Ref) && !s.gone[pod.Ref] {
				count(pod.Ref, pod.node)
				s.idle[namespace] = append(s.idle[namespace], pod)
			}
		}
	}
}
