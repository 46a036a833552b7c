package diagnosis

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/node/cause"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// hazardsShown keeps a forecast to a small part of the NodeReport.
const hazardsShown = 32

// Forecast says what would block the pods of a survey if they were deleted now, the certain hazards first. Given one
// sample as both the earlier and the current, it gives all that a second could confirm.
func Forecast(e evidence.Evidence) []api.Hazard {
	var hazards []api.Hazard
	for _, pod := range teardown.NewNode(e).Pods() {
		for _, found := range cause.Forecast(cause.Pod{Pod: pod}) {
			hazard := newHazard(pod, found, e.Node)
			if same := values.Find(hazards, func(h api.Hazard) bool { return h.Summary == hazard.Summary }); same != nil {
				same.Pods = append(same.Pods, hazard.Pods...)
			} else {
				hazards = append(hazards, hazard)
			}
		}
	}
	certain := values.Filter(hazards, func(h api.Hazard) bool { return h.Certain })
	return append(certain, values.Filter(hazards, func(h api.Hazard) bool { return !h.Certain })...)
}

// NewForecast bounds the hazards, and says what the surveys behind them lacked.
func NewForecast(hazards []api.Hazard, first, last evidence.Sample) api.Forecast {
	forecast := api.Forecast{
		ObservedAt: last.Time.Add(values.OrZero(last.API).Skew).UTC().Truncate(time.Second),
		Hazards:    hazards[:min(len(hazards), hazardsShown)], Unseen: Unseen(first),
	}
	for _, unseen := range Unseen(last) {
		if !slices.Contains(forecast.Unseen, unseen) {
			forecast.Unseen = append(forecast.Unseen, unseen)
		}
	}
	if left := len(hazards) - hazardsShown; left > 0 {
		forecast.Unseen = append(forecast.Unseen, api.Unseen{Source: "hazards", Why: fmt.Sprintf("%d more were omitted", left)})
	}
	return forecast
}

func newHazard(pod *teardown.Pod, found cause.Cause, node string) api.Hazard {
	params := stepParams(pod, nil, node)
	maps.Copy(params, found.Params)
	remedies := catalogue.Entry{Remedy: catalogue.Lookup(found.Reason).Beneath(found.Root).Remedy}.Steps(params)
	return api.Hazard{
		Reason: found.Reason, Summary: text.Truncate(text.Clean(found.Summary), api.MessageLimit), Culprit: cleanCulprit(found.Culprit),
		Certain: found.Conclusive, Pods: []types.UID{pod.Object.UID}, NextSteps: remedies[:min(len(remedies), 1)],
	}
}
