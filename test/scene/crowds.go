package scene

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// widgetCrowd adds stuck widgets, named by their number.
func widgetCrowd(size int, edit func(i int, widget *cluster.Generic)) Change {
	return Together(Offered(cluster.Resource{Kind: Widgets, Namespaced: true}), func(s *Scene) {
		for i := range size {
			widget := &cluster.Generic{ObjectMeta: deleted(fmt.Sprint("w", i), operatorFinalizer)}
			edit(i, widget)
			s.Add(Widgets, widget)
		}
	})
}

// DistinctFinalizers adds stuck widgets, each with a root cause of its own.
func DistinctFinalizers(size int) Change {
	return widgetCrowd(size, func(i int, widget *cluster.Generic) {
		widget.Finalizers = []string{fmt.Sprintf("example.com/hold-%d", i)}
	})
}

// Chain adds widgets of which each waits for the next.
func Chain(size int) Change {
	return widgetCrowd(size, func(i int, widget *cluster.Generic) {
		if i > 0 {
			widget.OwnerReferences = ownedByWidget(fmt.Sprint("w", i-1))
		}
		if i < size-1 {
			widget.Finalizers = []string{metav1.FinalizerDeleteDependents}
		}
	})
}

// ManyWebhooks adds stuck widgets, and for every 50 of them a webhook that matches them all and is down.
func ManyWebhooks(size int) Change {
	return Together(widgetCrowd(size, func(int, *cluster.Generic) {}), func(s *Scene) {
		for i := range size / 50 {
			WebhookOn(admissionv1.Update, func(w *admissionv1.ValidatingWebhook) { w.Name = fmt.Sprint("guard-", i) })(s)
		}
	})
}
