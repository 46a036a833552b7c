package collect

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/internal/diagnosis"
)

// Once gathers evidence without any history: two samples, a second apart.
func (c *Collector) Once(ctx context.Context) (diagnosis.Evidence, error) {
	e := diagnosis.Evidence{Node: c.options.Node, StuckAfter: metav1.Duration{Duration: c.options.StuckAfter}, OneShot: true, Current: c.Sample(ctx)}
	e.History, e.Earlier = diagnosis.Diagnose(e).History, e.Current
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
		return e, ctx.Err()
	}
	e.Current = c.Sample(ctx)
	overdue := diagnosis.Diagnose(e).Overdue
	for _, pod := range e.Current.Pods { // so that every verdict has all its sources
		if _, asked := overdue[pod.UID]; !asked {
			overdue[pod.UID] = diagnosis.Inquiry{}
		}
	}
	c.Investigate(ctx, &e, overdue)
	return e, ctx.Err()
}
