//go:build e2e

package fleet

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
)

// stuckPod is a pod that a finalizer holds, a finding that stays the same for as long as one likes.
type stuckPod struct {
	*faults.Trial
	lab *lab.Lab
}

func stickPod(t *testing.T, l *lab.Lab) stuckPod {
	t.Helper()
	fault, err := faults.Named("finalizer")
	must(t, err)
	pod := stuckPod{faults.NewTrial(l, fault), l}
	t.Cleanup(func() { must(t, pod.Close(t.Context())) })
	must(t, pod.Make(t.Context()))
	must(t, pod.Break(t.Context()))
	return pod
}

// labels returns the values that these metric labels should have for the pod.
func (p stuckPod) labels(names ...model.LabelName) model.LabelSet {
	values := map[model.LabelName]string{
		"node": lab.NodeName, "namespace": p.Namespace, "pod": p.Pod.Name, "uid": string(p.Pod.UID),
		"blocker": "APIServer", "reason": string(p.Fault.Want.Reason), "force_delete": string(p.Fault.Want.Verdict),
	}
	labels := model.LabelSet{}
	for _, name := range names {
		labels[name] = model.LabelValue(values[name])
	}
	return labels
}

// awaitDiagnosis returns the pod once it has the right condition and an Event.
func (p stuckPod) awaitDiagnosis(t *testing.T) *v1.Pod {
	t.Helper()
	var pod *v1.Pod
	must(t, lab.Eventually(t.Context(), patience, func() (err error) {
		if pod, err = p.lab.Core.Pods(p.Namespace).Get(t.Context(), p.Pod.Name, metav1.GetOptions{}); err != nil {
			return err
		}
		if got := conditionOf(pod); got.Status != v1.ConditionTrue || got.Reason != string(p.Fault.Want.Reason) {
			return errors.New("the condition is " + got.String())
		}
		if len(p.events(t)) == 0 {
			return errors.New("the pod has no Event")
		}
		return nil
	}))
	return pod
}

// conditionOf leaves out the time of the last probe, which an agent may refresh at will.
func conditionOf(pod *v1.Pod) v1.PodCondition {
	i := slices.IndexFunc(pod.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == api.ConditionType })
	if i < 0 {
		return v1.PodCondition{}
	}
	condition := pod.Status.Conditions[i]
	condition.LastProbeTime = metav1.Time{}
	return condition
}

func (p stuckPod) events(t *testing.T) []types.UID {
	t.Helper()
	list, err := p.lab.Core.Events(p.Namespace).List(t.Context(), metav1.ListOptions{
		FieldSelector: "reportingComponent=" + api.EventController + ",involvedObject.uid=" + string(p.Pod.UID),
	})
	must(t, err)
	var uids []types.UID
	for _, event := range list.Items {
		uids = append(uids, event.UID)
	}
	return uids
}

// record returns a function that gives every version of the pod since this one. Polling could miss a flap.
func (p stuckPod) record(t *testing.T, since *v1.Pod) func() []*v1.Pod {
	t.Helper()
	watcher, err := p.lab.Core.Pods(p.Namespace).Watch(t.Context(), metav1.SingleObject(since.ObjectMeta))
	must(t, err)
	return func() []*v1.Pod {
		defer watcher.Stop()
		var versions []*v1.Pod
		for {
			select {
			case change := <-watcher.ResultChan():
				pod, isPod := change.Object.(*v1.Pod)
				if !isPod {
					t.Fatalf("the watch broke: %v", change)
				}
				versions = append(versions, pod)
			case <-time.After(lateWrites):
				return versions
			}
		}
	}
}
