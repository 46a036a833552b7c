// Package safety makes the checks from which the verdict on a force delete is derived.
package safety

import (
	"cmp"
	"fmt"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/text"
)

// A check looks for one hazard. It is clear only if it finds nothing, has every source that it needs, and has no doubt.
type check struct {
	name  api.CheckName
	needs []evidence.Source
	// find, if set, describes each instance of the hazard. What it finds counts even if other sources were not seen.
	find func(*teardown.Pod) []string
	// uncertain, if set, describes why the sources cannot tell although they were read.
	uncertain func(*teardown.Pod) []string
	// clear describes what was seen to be absent.
	clear string
}

// Assess makes every check.
func Assess(pod *teardown.Pod) api.Safety {
	safety := make(api.Safety, len(checks))
	for i, c := range checks {
		result, facts := c.run(pod)
		safety[i] = api.Check{Name: c.name, Result: result, Detail: detail(facts)}
	}
	return safety
}

func (c check) run(pod *teardown.Pod) (api.CheckResult, []string) {
	if c.find != nil {
		if found := c.find(pod); len(found) > 0 {
			return api.Found, found
		}
	}
	var doubts []string
	for _, source := range pod.Unseen(c.needs...) {
		doubts = append(doubts, whyUnseen(pod, source))
	}
	if c.uncertain != nil {
		doubts = append(doubts, c.uncertain(pod)...)
	}
	if len(doubts) > 0 {
		return api.NotSeen, doubts
	}
	return api.Clear, []string{c.clear}
}

var sourceNames = map[evidence.Source]string{
	api.SourceAPIServer: "the API server", api.SourceCRI: "the container runtime", api.SourceProcesses: "the process table",
	api.SourceCgroups: "the pod's cgroups", api.SourceMounts: "the mount table", api.SourceKubeletRoot: "the kubelet's directory",
	api.SourceOpenFiles: "the node's open files",
}

func whyUnseen(pod *teardown.Pod, source evidence.Source) string {
	unseen := pod.Current.Unseen
	fact := "could not read " + cmp.Or(sourceNames[source], string(source))
	if incomplete := pod.Survivors.Incomplete; source == api.SourceOpenFiles && incomplete != "" {
		return text.WithError(fact, incomplete)
	}
	if i := slices.IndexFunc(unseen, func(u api.Unseen) bool { return u.Source == source }); i >= 0 {
		return text.WithError(fact, unseen[i].Why)
	}
	return fact
}

// detail gives the first fact, which a message has room for, and counts the rest.
func detail(facts []string) string {
	if len(facts) == 1 {
		return text.Clean(facts[0])
	}
	return text.Clean(fmt.Sprintf("%s (and %d more)", facts[0], len(facts)-1))
}
