package catalogue

import (
	"maps"
	"regexp"
	"slices"
	"testing"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// destructive matches the commands of the node's steps that lose data or lift another component's protection.
var destructive = regexp.MustCompile(`kill -KILL|--timeout 0|/abort|--unfreeze|dmsetup resume|THAWED|--lazy|delete pod|^echo \d+ >|prlimit`)

// These kill no workload: a debugger, and a call that the kubelet repeats. The pod has a controller and no emptyDir.
var losesNothing = []api.StepID{"end-tracer", "end-oci-runtime", "replace-holder-pod"}

func TestANodesStepThatLosesSomethingSaysSoAndIsNeverFirst(t *testing.T) {
	lists := map[string][]Template{}
	for _, entry := range Entries() {
		if entry.OnNode() || entry.ObjectGone {
			lists[string(entry.Reason)] = entry.Remedy
		}
	}
	for _, root := range Roots() {
		lists[string(root.Kind)] = root.Remedy
	}
	for name, remedies := range lists {
		for _, template := range withAlternatives(remedies) {
			// A step comes first most easily where only its own values are given.
			params := api.StepParams{template.Given: Yes}
			for _, match := range placeholder.FindAllString(template.Command, -1) {
				params[paramOf(match)] = "2"
			}
			if template.Given == HolderIrreplaceable { // a rule gives that only with the holder
				maps.Copy(params, api.StepParams{HolderPID: "2"})
			}
			step, _ := template.Fill(params)
			if destructive.MatchString(step.Command) && !IsRisky(step) && !slices.Contains(losesNothing, step.ID) {
				t.Errorf("%s: %s does not state what it would lose", name, step.ID)
			}
			if first := (Entry{Remedy: remedies}).Steps(params)[0]; IsRisky(first) {
				t.Errorf("%s: %s can come first", name, first.ID)
			}
		}
	}
}
