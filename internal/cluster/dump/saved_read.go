package dump

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

var errNotAsked = errors.New("the command that saved this file did not read that; run the same command, or save another")

func decodeSaved(data []byte) (*savedAnswer, error) {
	var head struct {
		Version int `json:"version"`
	}
	file := &savedAnswer{}
	switch err := json.Unmarshal(data, &head); {
	case err != nil, head.Version < 1:
		return nil, errors.New("the saved answer has no valid version")
	case head.Version > savedVersion:
		return nil, fmt.Errorf("the saved answer is of version %d, and this plugin reads up to %d; upgrade it", head.Version, savedVersion)
	}
	if err := json.Unmarshal(data, file); err != nil {
		return nil, fmt.Errorf("the saved answer is damaged: %w", err)
	}
	if file.Time.IsZero() || file.Queries == nil || file.Objects == nil {
		return nil, errors.New("the saved answer is damaged: it lacks its time, its queries or its objects")
	}
	return file, nil
}

// snapshot answers each query as the cluster did. typed holds the kinds that have a Go type.
func (file *savedAnswer) snapshot(typed map[schema.GroupKind]cluster.Kind) (s *cluster.Snapshot, _ error) {
	results := map[savedQuery]cluster.Coverage{}
	for _, result := range file.Queries {
		outcome, known := keyOf(savedOutcomes, result.Outcome)
		if !known {
			return nil, fmt.Errorf("the saved answer is damaged: %q is no outcome of a query", result.Outcome)
		}
		results[result.savedQuery] = cluster.Coverage{Outcome: outcome, Err: errorOf(result.Error), PodsByNode: result.PodsByNode}
	}
	s = cluster.NewSnapshot(func(_ context.Context, round []cluster.Request) error {
		for _, request := range round {
			for _, query := range request.For {
				s.Cover(query, savedCoverage(results, query))
			}
		}
		return nil
	})
	s.Origin, s.SkippedFiles = &file.Origin, file.SkippedFiles
	s.Clock = cluster.Clock{Now: file.Time, Basis: file.TimeBasis, ReadUntil: file.ReadUntil, LeasesRead: file.LeasesRead, StuckAfter: file.StuckAfter.Duration}
	for _, saved := range file.Objects {
		object, err := saved.object(typed)
		if err != nil {
			return nil, fmt.Errorf("the saved answer is damaged: %s %s: %w", saved.Kind, saved.Name, err)
		}
		s.Put(object)
	}
	for _, group := range file.Discovery {
		s.Put(cluster.NewObject(cluster.Discovery, &cluster.APIGroup{
			ObjectMeta: metav1.ObjectMeta{Name: group.Name}, Err: errorOf(group.Error), Forbidden: group.Forbidden,
			Resources: values.Map(group.Resources, func(r savedOffered) cluster.Resource {
				return cluster.Resource{Kind: r.kind(), Namespaced: r.Namespaced, ShortNames: r.ShortNames}
			}),
		}))
	}
	file.restoreRequests(s)
	return s, nil
}

// savedCoverage lets a complete answer stand for a narrower query, as another command or release may make.
func savedCoverage(results map[savedQuery]cluster.Coverage, query cluster.Query) cluster.Coverage {
	if coverage, asked := results[savedQueryOf(query)]; asked {
		return coverage
	}
	for _, superset := range values.Map(query.Supersets(), savedQueryOf) {
		for _, superset.InFull = range []bool{superset.InFull, true} {
			if results[superset].Complete() {
				return results[superset]
			}
		}
	}
	return cluster.Coverage{Outcome: cluster.Failed, Err: errNotAsked}
}

func (o savedObject) object(typed map[schema.GroupKind]cluster.Kind) (cluster.Object, error) {
	object := cluster.Object{Kind: o.kind(), Err: errorOf(o.Error)}
	if o.Name == "" || o.Kind == "" {
		return object, errors.New("it has no kind or no name")
	}
	if o.Body != nil {
		kind := o.kind().Generic()
		if own, known := typed[kind.GroupKind()]; known {
			kind = kind.TypedAs(own)
		}
		var err error
		if object, err = cluster.Decode(kind, o.Body); err != nil || object.Err != nil {
			return object, errors.Join(err, object.Err)
		}
	}
	if report := cluster.As[cluster.Report](object); report != nil {
		report.Flaw = errorOf(o.Error)
	}
	object.Namespace, object.Name, object.UID, object.Labels, object.Owners = o.Namespace, o.Name, o.UID, o.Labels, o.Owners
	object.Deadline, object.Finalizers, object.Writes = o.Deadline, o.Finalizers, o.Writes
	return object, nil
}

func (file *savedAnswer) restoreRequests(s *cluster.Snapshot) {
	s.Refreshes = map[string]cluster.Refresh{}
	for node, saved := range file.Refreshes {
		refresh := cluster.Refresh{Requested: true, ByProbe: saved.Probe}
		if known, _ := keyOf(savedRefreshErrors, saved.Outcome); saved.StoppedBy != "" {
			refresh.Err = &cluster.ProbeError{StoppedBy: saved.StoppedBy, Message: saved.Error}
		} else if saved.Error != "" {
			refresh.Err = savedError{saved.Error, known}
		}
		s.Refreshes[node] = refresh
	}
	if len(file.DryRuns) == 0 {
		return
	}
	results := map[savedWrite]cluster.DryRunResult{}
	for _, run := range file.DryRuns {
		outcome, _ := keyOf(savedDryRunOutcomes, run.Outcome)
		results[run.savedWrite] = cluster.DryRunResult{Outcome: outcome, Message: run.Message}
	}
	s.DryRunner = func(_ context.Context, runs []cluster.DryRun) []cluster.DryRunResult {
		return values.Map(runs, func(run cluster.DryRun) cluster.DryRunResult {
			return results[savedWrite{run.Verb, run.UID, run.Patch}]
		})
	}
}

func keyOf[K comparable](names map[K]savedOutcome, name savedOutcome) (key K, found bool) {
	for key, other := range names {
		if other == name {
			return key, true
		}
	}
	return key, false
}
