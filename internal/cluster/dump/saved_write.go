package dump

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Save encodes what the last question has read of a snapshot that records its queries.
func Save(s *cluster.Snapshot, origin cluster.Origin) ([]byte, error) {
	file := savedAnswer{
		TypeMeta: metav1.TypeMeta{APIVersion: api.APIVersion, Kind: savedKind}, Version: savedVersion, Origin: origin,
		Time: s.Clock.Now, TimeBasis: s.Clock.Basis, ReadUntil: s.Clock.ReadUntil, LeasesRead: s.Clock.LeasesRead,
		StuckAfter: metav1.Duration{Duration: s.Clock.StuckAfter}, Refreshes: map[string]savedRefresh{}, SkippedFiles: s.SkippedFiles,
		Queries: []savedResult{}, Objects: []savedObject{},
	}
	type identity struct {
		group string
		cluster.Ref
	}
	read := map[identity]cluster.Object{}
	for query, coverage := range s.Asked {
		file.Queries = append(file.Queries, savedResult{savedQueryOf(query), savedOutcomes[coverage.Outcome], messageOf(coverage.Err), coverage.PodsByNode})
		for _, object := range s.Select(query) {
			// A dump has every object in full, also those of which only the metadata was asked for.
			if query.Kind.MetadataOnly() && !object.Deleting() {
				object.Typed = read[identity{object.Kind.Group, object.Ref()}].Typed
			}
			read[identity{object.Kind.Group, object.Ref()}] = object
		}
	}
	slices.SortFunc(file.Queries, func(a, b savedResult) int { return cmp.Compare(fmt.Sprint(a.savedQuery), fmt.Sprint(b.savedQuery)) })
	objects := slices.SortedFunc(maps.Values(read), func(a, b cluster.Object) int {
		return cmp.Or(a.Kind.Compare(b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID))
	})
	if err := file.addObjects(objects, newRedactor(objects, s.Profiles)); err != nil {
		return nil, err
	}
	file.addRequests(s)
	data, err := json.MarshalIndent(file, "", " ")
	if len(data) > maxObjectSize {
		return nil, fmt.Errorf("it would have more than %d MiB; ask about one namespace or one object", maxObjectSize>>20)
	}
	return append(data, '\n'), err
}

func (file *savedAnswer) addObjects(objects []cluster.Object, r redactor) error {
	for _, o := range objects {
		if group := cluster.As[cluster.APIGroup](o); group != nil {
			offered := values.Map(group.Resources, func(r cluster.Resource) savedOffered {
				return savedOffered{savedResourceOf(r.Kind), r.Namespaced, r.ShortNames}
			})
			file.Discovery = append(file.Discovery, savedGroup{group.Name, offered, messageOf(group.Err), group.Forbidden})
			continue
		}
		body, err := r.bodyOf(o)
		if err != nil {
			return fmt.Errorf("%s: %w", o.Located(), err)
		}
		failure := cmp.Or(o.Err, values.OrZero(cluster.As[cluster.Report](o)).Flaw)
		file.Objects = append(file.Objects, savedObject{
			savedResourceOf(o.Kind), o.Namespace, o.Name, o.UID, o.Labels, o.Owners, o.Deadline, o.Finalizers, o.Writes, body, messageOf(failure),
		})
	}
	return nil
}

func (file *savedAnswer) addRequests(s *cluster.Snapshot) {
	for node, refresh := range s.Refreshes {
		saved := savedRefresh{Probe: refresh.ByProbe, Error: messageOf(refresh.Err), StoppedBy: refresh.ProbeFailure().StoppedBy}
		for known, outcome := range savedRefreshErrors {
			if errors.Is(refresh.Err, known) {
				saved.Outcome = outcome
			}
		}
		file.Refreshes[node] = saved
	}
	for run, result := range s.DryRuns() {
		file.DryRuns = append(file.DryRuns, savedDryRun{savedWrite{run.Verb, run.UID, run.Patch}, savedDryRunOutcomes[result.Outcome], result.Message})
	}
	slices.SortFunc(file.DryRuns, func(a, b savedDryRun) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
}
