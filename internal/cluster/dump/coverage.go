package dump

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
)

// coverer says how far a dump answers each query. That an object was not saved seldom proves that it did not exist.
type coverer struct {
	*collector
	store      *cluster.Snapshot
	leasesRead time.Time
	// allPods is set if the pods seem to have been saved from every namespace.
	allPods bool
	// podsIn holds the namespaces of which a pod was saved.
	podsIn map[string]bool
}

func newCoverer(c *collector, store *cluster.Snapshot, leasesRead time.Time) coverer {
	podsIn := map[string]bool{}
	for _, pod := range store.Objects(cluster.Pods, "") {
		podsIn[pod.Namespace] = true
	}
	for namespace := range c.idle {
		podsIn[namespace] = true
	}
	return coverer{c, store, leasesRead, c.saved[cluster.Pods.Kind] && len(podsIn) != 1, podsIn}
}

func (c coverer) answer(round []cluster.Query) error {
	var missingNodes []string
	for _, query := range round {
		if err := c.load(query); err != nil {
			return err
		}
		coverage := c.coverage(query)
		c.store.Cover(query, coverage)
		if query.Kind == cluster.Nodes && query.Name != "" && coverage.Outcome == cluster.NotSaved {
			missingNodes = append(missingNodes, query.Name)
		}
	}
	slices.Sort(missingNodes)
	lacking := fmt.Errorf("the dump lacks %s; if it holds every Node, that means gone", words.Some(missingNodes))
	for _, name := range missingNodes {
		c.store.Cover(cluster.Query{Kind: cluster.Nodes, Name: name}, cluster.Coverage{Outcome: cluster.NotSaved, Err: lacking})
	}
	return nil
}

// load unpacks the pods that a query asks for.
func (c coverer) load(query cluster.Query) error {
	if query.Kind.Is(cluster.Pods) && query.Keep != cluster.BeingDeleted {
		return c.idle.load(c.store, query)
	}
	return nil
}

func (c coverer) coverage(query cluster.Query) cluster.Coverage {
	seenIf := func(seen bool) cluster.Coverage {
		if seen {
			return cluster.Coverage{Outcome: cluster.Seen}
		}
		return cluster.Coverage{Outcome: cluster.NotSaved}
	}
	_, saved := c.store.Object(query.Kind, query.Namespace, query.Name)
	switch {
	case query.Kind == cluster.Discovery:
		return cluster.Coverage{
			Outcome: cluster.NotSaved, Source: cluster.SourceContent, Err: errors.New("a dump holds only the kinds that were saved"),
		}
	case query.Kind == cluster.Leases && query.Name != "" && !saved:
		return cluster.Coverage{Outcome: cluster.NotSaved, At: c.leasesRead}
	case query.Kind == cluster.Leases && saved:
		return cluster.Coverage{Outcome: cluster.Seen, At: c.leasesRead}
	case query.Kind == cluster.Nodes && query.Name != "" && !saved && c.allNodes:
		return cluster.Coverage{Outcome: cluster.Absent}
	case query.Name != "":
		return seenIf(saved)
	case query.Kind == cluster.Pods && query.Keep == cluster.Everything && query.Namespace != "" && c.podsIn[query.Namespace]:
		// Whoever saved one pod of a namespace is taken to have saved them all.
		return seenIf(!c.partialPods)
	case query.Kind == cluster.Pods:
		return seenIf(c.allPods && !c.partialPods)
	case query.Kind == cluster.Budgets && !c.saved[query.Kind.Kind]:
		return cluster.Coverage{Outcome: cluster.NotSaved, Err: errors.New("the dump holds none")}
	case query.Labels != "":
		// Whoever saved one object of such a set is taken to have saved the set.
		selector, err := labels.Parse(query.Labels)
		return seenIf(err == nil && slices.ContainsFunc(c.store.Objects(query.Kind, query.Namespace), func(o cluster.Object) bool {
			return selector.Matches(labels.Set(o.Labels))
		}))
	}
	return seenIf(false)
}

// gap says why the dump cannot show that nothing in scope is stuck.
func (c coverer) gap() error {
	scope := c.scope
	_, namespaceSaved := c.store.Object(cluster.Namespaces, "", scope.Namespace)
	_, nodeSaved := c.store.Object(cluster.Nodes, "", scope.Node)
	switch {
	case scope.View == cluster.ObjectView:
		return nil
	case scope.View == cluster.AllView && c.partialList:
		return errors.New("holds only one page of a list; save it again with kubectl get")
	case scope.View == cluster.AllView && scope.Namespace != "" && !c.podsIn[scope.Namespace] && len(c.store.Content(scope.Namespace)) == 0:
		return errors.New("holds nothing in namespace " + scope.Namespace)
	case scope.View == cluster.AllView && len(c.resources()) == 0:
		return errNoObjects
	case scope.View == cluster.AllView:
		return nil
	case c.partialPods:
		return errors.New("the dump holds only one page of a list of pods; save them with: " + saveCommand)
	case scope.View == cluster.NamespaceView && scope.Namespace != "" && !namespaceSaved:
		return fmt.Errorf("holds no Namespace %s; save it with: %s", scope.Namespace, saveCommand)
	case scope.View == cluster.NamespaceView && len(c.store.Objects(cluster.Namespaces, "")) == 0:
		return errors.New("holds no Namespace; save it with: " + saveCommand)
	case scope.View == cluster.NamespaceView:
		return nil
	case scope.Namespace != "" && !c.podsIn[scope.Namespace]:
		return fmt.Errorf("holds no pods in namespace %s; save them with: %s", scope.Namespace, saveCommand)
	case len(c.podsIn) == 0:
		return errors.New("holds no pods; `kubectl pastgrace all` looks at the other kinds, or save them with: " + saveCommand)
	case scope.Node != "" && c.store.PodsSeen() == 0 && !nodeSaved:
		return fmt.Errorf("holds neither node %s nor a pod on it", scope.Node)
	}
	return nil
}
