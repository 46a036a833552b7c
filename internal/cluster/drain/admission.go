package drain

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/admission"
	"github.com/pastgrace/pastgrace/internal/values"
)

// podRequest is a request without which an evicted pod is not deleted.
type podRequest struct {
	admission.Request
	name string
}

var (
	eviction    = podRequest{admission.Evict, "the eviction"}
	statusWrite = podRequest{admission.WriteStatus, "the kubelet's status update"}
	finalDelete = podRequest{admission.Delete, "the kubelet's final delete"}
)

func (d *Drain) admission() []Obstacle {
	var obstacles []Obstacle
	for _, pod := range d.toEvict() {
		requests, met := []podRequest{eviction, statusWrite, finalDelete}, sets.New[api.Culprit]()
		if cluster.IsTerminal(pod.Pod) {
			requests = requests[:1]
		}
		for _, request := range requests {
			for _, o := range slices.Concat(d.webhooks(request, pod), d.policies(request, pod)) {
				if !met.Has(o.Culprit) {
					met.Insert(o.Culprit)
					obstacles = append(obstacles, o.as(string(request.Operation)))
				}
			}
		}
	}
	return obstacles
}

// webhooks leaves out a healthy webhook on deletes or status updates, since most of those only observe.
func (d *Drain) webhooks(request podRequest, pod Pod) []Obstacle {
	var obstacles []Obstacle
	for _, m := range admission.Matching(d.r, request.Request, pod.Object) {
		intro := fmt.Sprintf("Webhook %s must admit %s, and", m.Name, request.name)
		var o Obstacle
		switch {
		case m.State.IsDown() && request == eviction && d.admissionWasAsked(pod) && d.tryEviction(pod).Outcome != cluster.Refused:
			continue
		case m.State.IsDown():
			o = pod.obstacle(WebhookDown, intro+" calls "+m.State.Describe(), m.Backend.RestoreStep(d.r))
		case m.FailsClosed && m.State.IsUp() && !slices.ContainsFunc(m.State.Ready, d.survives):
			o = pod.obstacle(WebhookOnlyOnNode, intro+" the drain evicts every pod behind its "+m.Backend.String(),
				catalogue.SpreadBackend.Step(m.Backend.Params()))
		case request == eviction && !d.admissionWasAsked(pod):
			o = pod.obstacle(AdmissionMayRefuse, intro+" only an attempt would show whether it does").riskIf(true)
		default:
			continue
		}
		if m.Conditional {
			o.Summary, o.Risk = o.Summary+", unless its matchConditions exempt the request", true
		}
		obstacles = append(obstacles, o.by(api.CulpritWebhook, m.Name))
	}
	return obstacles
}

func (d *Drain) survives(name types.NamespacedName) bool {
	return !slices.ContainsFunc(d.Leaving, func(pod Pod) bool {
		return pod.Namespace == name.Namespace && pod.Name == name.Name && !d.outlasts(pod)
	})
}

// policies gives risks only, since a policy's expressions and bindings are not evaluated.
func (d *Drain) policies(request podRequest, pod Pod) []Obstacle {
	if request == statusWrite || (request == eviction && d.admissionWasAsked(pod)) {
		return nil
	}
	return values.Map(admission.Policies(d.r, request.Request, pod.Object), func(name string) Obstacle {
		summary := fmt.Sprintf("ValidatingAdmissionPolicy %s applies to %s, and its rules were not evaluated", name, request.name)
		step := pod.step(catalogue.ReadPolicy, api.StepParams{catalogue.Policy: name})
		return pod.obstacle(AdmissionMayRefuse, summary, step).by(api.CulpritPolicy, name).riskIf(true)
	})
}
