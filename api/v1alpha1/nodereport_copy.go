package v1alpha1

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// DeepCopy returns a report that shares no memory with this one.
func (r *NodeReport) DeepCopy() *NodeReport {
	if r == nil {
		return nil
	}
	out := *r
	r.DeepCopyInto(&out)
	return &out
}

// DeepCopyInto makes out a copy that shares no memory with this report.
func (r *NodeReport) DeepCopyInto(out *NodeReport) {
	*out = *r
	r.ObjectMeta.DeepCopyInto(&out.ObjectMeta)
	out.Status.Sources = slices.Clone(r.Status.Sources)
	out.Status.MissingRights = slices.Clone(r.Status.MissingRights)
	out.Status.Resolved = slices.Clone(r.Status.Resolved)
	out.Status.Findings = cloneEach(r.Status.Findings, cloneFinding)
	out.Status.Forecast.Unseen = slices.Clone(r.Status.Forecast.Unseen)
	out.Status.Forecast.Hazards = cloneEach(r.Status.Forecast.Hazards, func(hazard Hazard) Hazard {
		hazard.Pods, hazard.NextSteps = slices.Clone(hazard.Pods), cloneEach(hazard.NextSteps, cloneStep)
		return hazard
	})
}

// DeepCopyObject implements runtime.Object.
func (r *NodeReport) DeepCopyObject() runtime.Object { return r.DeepCopy() }

// DeepCopyObject implements runtime.Object.
func (l *NodeReportList) DeepCopyObject() runtime.Object {
	out := &NodeReportList{TypeMeta: l.TypeMeta}
	l.DeepCopyInto(&out.ListMeta)
	out.Items = cloneEach(l.Items, func(r NodeReport) NodeReport { return *r.DeepCopy() })
	return out
}

func cloneFinding(f Finding) Finding {
	f.Claims = slices.Clone(f.Claims)
	f.WaitsOn = cloneEach(f.WaitsOn, func(edge Edge) Edge {
		edge.Facts = slices.Clone(edge.Facts)
		return edge
	})
	f.Evidence = slices.Clone(f.Evidence)
	f.Unseen = slices.Clone(f.Unseen)
	f.Owners = slices.Clone(f.Owners)
	f.Safety = slices.Clone(f.Safety)
	f.NextSteps = cloneEach(f.NextSteps, cloneStep)
	return f
}

func cloneStep(step Step) Step {
	step.Params = maps.Clone(step.Params)
	return step
}

func cloneEach[T any](values []T, clone func(T) T) []T {
	out := slices.Clone(values)
	for i := range out {
		out[i] = clone(out[i])
	}
	return out
}
