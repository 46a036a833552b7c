package pass

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/diagnosis"
)

// Surveyor reads what is beneath the pods that are not being deleted. With no suspects it takes all.
type Surveyor interface {
	Survey(ctx context.Context, suspects []types.UID) evidence.Sample
}

// confirmAfter is longer than a healthy disk or server keeps a thread waiting.
const confirmAfter = 2 * time.Second

// Forecast surveys a node's running pods. Only those that show something get a second sample, so a healthy node takes one.
func Forecast(ctx context.Context, node string, surveyor Surveyor) api.Forecast {
	first := surveyor.Survey(ctx, nil)
	e := evidence.Evidence{Node: node, Earlier: first, Current: first}
	var suspects []types.UID
	for _, hazard := range diagnosis.Forecast(e) {
		suspects = append(suspects, hazard.Pods...)
	}
	if len(suspects) == 0 {
		return diagnosis.NewForecast(nil, first, first)
	}
	select {
	case <-time.After(confirmAfter):
	case <-ctx.Done():
	}
	e.Current = surveyor.Survey(ctx, suspects)
	return diagnosis.NewForecast(diagnosis.Forecast(e), first, e.Current)
}
