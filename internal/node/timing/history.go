package timing

import (
	"maps"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
)

// workLeft counts only what was seen, so a source that can no longer be read does not count as progress.
func workLeft(p *teardown.Pod) map[evidence.Work]int {
	left := map[evidence.Work]int{
		evidence.WorkAcknowledge: oneIf(p.GenerationBehind()),
		evidence.WorkPhase:       oneIf(!p.Object.Terminal()),
	}
	if p.Object.Terminal() { // before that, only a force delete sets the grace period to 0
		left[evidence.WorkFinalDelete] = oneIf(!p.GraceIsZero())
	}
	if p.Saw(api.SourceCRI) {
		left[evidence.WorkContainers] = len(p.Runtime.Running())
	}
	if p.Saw(api.SourceCRI) && !p.NetworkUnseen() {
		left[evidence.WorkSandboxes] = 0
		for _, sandbox := range p.OpenSandboxes() {
			left[evidence.WorkSandboxes] += 1 + oneIf(sandbox.Ready)
		}
	}
	if p.Saw(api.SourceCgroups) {
		left[evidence.WorkProcesses], left[evidence.WorkCgroup] = len(p.Cgroup.Groups), oneIf(!p.CgroupGone())
	}
	if p.Saw(api.SourceMounts) {
		left[evidence.WorkMounts] = len(p.Mounts)
	}
	if p.Saw(api.SourceKubeletRoot) {
		left[evidence.WorkVolumes], left[evidence.WorkClaims] = len(p.Folder.Volumes), len(p.Folder.Claims)
	}
	return left
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// recordProgress brings a pod's history up to date. Progress is less work of some kind than was ever left before, so
// a step that is retried forever makes none.
func recordProgress(p *teardown.Pod, history evidence.PodHistory) evidence.PodHistory {
	least := map[evidence.Work]int{}
	maps.Copy(least, history.Least)
	for kind, left := range workLeft(p) {
		before, counted := least[kind]
		if counted && left >= before {
			continue
		}
		least[kind] = left
		if !counted {
			continue
		}
		history.Progressed, history.Stuck, history.Explained, history.Relieved = p.Now, false, false, time.Time{}
		if kind == evidence.WorkAcknowledge {
			history.Acknowledged = p.Now
		}
	}
	history.Least = least
	return history
}
