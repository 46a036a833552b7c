package dump

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pastgrace/pastgrace/internal/triage"
)

// finish names what the dump lacks. That an object was not saved seldom proves
// that it did not exist.
func (c *collector) finish(name string) *triage.Snapshot {
	s := c.snapshot
	c.resolvePlurals()
	if gap := cmp.Or(s.Gap, c.gap()); gap != nil {
		s.Gap = fmt.Errorf("%s: %w", name, gap)
	}
	if missing := c.missingNodes(); c.allNodes {
		for _, node := range missing {
			s.Nodes[node] = triage.Node{Gone: true}
		}
	} else if len(missing) > 0 {
		s.CouldNotRead(triage.SourceNodes, "the dump lacks "+triage.Some(missing)+"; if it holds every Node, that means gone")
	}
	if s.Nodes[c.scope.Node].Cordoned() && !c.kinds["PodDisruptionBudget"] {
		s.CouldNotRead(triage.SourceBudgets, "the dump holds none")
	}
	if c.scope.CoversNamespaces() && slices.ContainsFunc(s.Namespaces, func(ns *corev1.Namespace) bool { return ns.DeletionTimestamp != nil }) {
		s.CouldNotRead(triage.SourceContent, "a dump holds only the kinds that were saved")
	}
	return s
}

func (c *collector) gap() error {
	where := ""
	if c.scope.Namespace != "" {
		where = " in namespace " + c.scope.Namespace
	}
	switch s := c.snapshot; {
	case c.scope.View == triage.NamespaceView:
		if len(s.Namespaces) == 0 {
			return fmt.Errorf("holds no Namespace%s; save it with: %s", strings.TrimPrefix(where, " in namespace"), saveCommand)
		}
	case c.podsInPlace == 0:
		return fmt.Errorf("holds no pods%s; save them with: %s", where, saveCommand)
	case c.scope.Node != "" && s.PodsSeen == 0 && s.Nodes[c.scope.Node].Object == nil:
		return fmt.Errorf("holds neither node %s nor a pod on it", c.scope.Node)
	}
	return nil
}

func (c *collector) missingNodes() []string {
	names := []string{c.scope.Node}
	for _, pod := range c.snapshot.Pods {
		names = append(names, pod.Spec.NodeName)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" || c.snapshot.Nodes[name].Object != nil })
}

// resolvePlurals replaces guessed resource names with those of saved definitions.
func (c *collector) resolvePlurals() {
	plurals := map[schema.GroupKind]string{}
	for _, definition := range c.snapshot.Definitions {
		plurals[schema.GroupKind{Group: definition.Spec.Group, Kind: definition.Spec.Names.Kind}] = definition.Spec.Names.Plural
	}
	for _, content := range c.snapshot.Contents {
		for i := range content.Objects {
			object := &content.Objects[i]
			object.Resource.Resource = cmp.Or(plurals[schema.GroupKind{Group: object.Resource.Group, Kind: object.Kind}], object.Resource.Resource)
		}
	}
}
