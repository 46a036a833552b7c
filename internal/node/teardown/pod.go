package teardown

import (
	"slices"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Pod is one pod's share of the evidence.
type Pod struct {
	*Node
	Object evidence.Pod
	// Stage is the earliest stage that is not finished.
	Stage api.Stage

	// Each of these is also empty if its source was not seen. Ask Saw before reading anything into that.
	Runtime   evidence.RuntimePod
	Cgroup    evidence.Cgroup
	Mounts    []evidence.Mount
	Folder    evidence.Folder
	Helpers   evidence.Helpers
	Survivors evidence.Survivors

	// Messages holds what the daemons have said about the pod, in Events and in the journal.
	Messages []evidence.Message
	seen     map[evidence.Source]bool
}

// Pods returns the view of each pod in the current sample.
func (n *Node) Pods() []*Pod {
	pods := make([]*Pod, len(n.Current.Pods))
	for i, object := range n.Current.Pods {
		pods[i] = n.pod(object)
	}
	return pods
}

func (n *Node) pod(object evidence.Pod) *Pod {
	sample, uid := n.Current, object.NodeUID()
	p := &Pod{
		Node: n, Object: object,
		Messages: slices.DeleteFunc(slices.Concat(n.API.Events[object.UID], n.Journal.Pods[object.UID]), reportsSuccess),
		seen:     map[evidence.Source]bool{api.SourceAPIServer: n.API.Reached, api.SourceJournal: sample.Journal != nil},
	}
	if sample.Runtime.Answers() {
		p.Runtime, p.seen[api.SourceCRI] = sample.Runtime.Pods[uid]
	}
	p.Cgroup, p.seen[api.SourceCgroups] = sample.Cgroups[uid]
	p.Mounts, p.seen[api.SourceMounts] = sample.Mounts[uid]
	p.Folder, p.seen[api.SourceKubeletRoot] = sample.Folders[uid]
	p.Helpers, p.seen[api.SourceProcesses] = sample.Helpers[uid]
	p.Survivors, p.seen[api.SourceOpenFiles] = sample.Survivors[uid]
	// The results of an incomplete search are valid, but finding nothing then proves nothing.
	p.seen[api.SourceProcesses] = p.seen[api.SourceProcesses] && p.Helpers.Incomplete == ""
	p.seen[api.SourceOpenFiles] = p.seen[api.SourceOpenFiles] && p.Survivors.Incomplete == ""
	p.Stage = p.findStage()
	return p
}

// Saw reports whether each of the sources was read for this pod.
func (p *Pod) Saw(sources ...evidence.Source) bool { return len(p.Unseen(sources...)) == 0 }

// Unseen returns those of the sources that were not read for this pod.
func (p *Pod) Unseen(sources ...evidence.Source) []evidence.Source {
	return values.Filter(sources, func(source evidence.Source) bool { return !p.seen[source] })
}

// SawAllState reports whether everything that a teardown removes was looked for.
func (p *Pod) SawAllState() bool {
	return !p.NetworkUnseen() &&
		p.Saw(api.SourceAPIServer, api.SourceCRI, api.SourceCgroups, api.SourceMounts, api.SourceKubeletRoot, api.SourceProcesses)
}

// Terminating reports whether the pod has an object, and that is being deleted.
func (p *Pod) Terminating() bool { return p.Object.Presence == evidence.Terminating }

// Gone reports whether the pod has no object any more.
func (p *Pod) Gone() bool { return p.Object.Presence == evidence.Gone }

// Mirror reports whether the object only mirrors a static pod, which deleting it does not stop.
func (p *Pod) Mirror() bool { return p.Object.StaticUID != "" }

// FirstDelete is the earliest delete that is known of.
func (p *Pod) FirstDelete() evidence.Delete {
	if p.Object.FirstDelete.Deadline.IsZero() {
		return p.Object.Delete
	}
	return p.Object.FirstDelete
}

// Requested is when the first delete was asked for.
func (p *Pod) Requested() time.Time { return p.FirstDelete().Requested() }

// SinceDelete reports whether something happened after the first delete.
func (p *Pod) SinceDelete(at time.Time) bool { return lifecycle.SinceDelete(at, p.Requested()) }

// GraceIsZero reports whether the object no longer waits for the kubelet: its final delete has landed, or somebody forced one.
func (p *Pod) GraceIsZero() bool { return p.Terminating() && p.Object.Delete.GraceSeconds == 0 }

// GenerationBehind reports whether a kubelet that publishes observedGeneration has not done so for the delete.
func (p *Pod) GenerationBehind() bool {
	return p.Object.ObservedGeneration > 0 && p.Object.ObservedGeneration < p.Object.Generation
}

// CgroupGone reports whether the pod was seen to have no cgroup.
func (p *Pod) CgroupGone() bool { return p.Saw(api.SourceCgroups) && p.Cgroup.Path == "" }

// Acknowledged reports whether the kubelet is known to have started processing the delete. To what the API shows, it adds what
// only the node does.
func (p *Pod) Acknowledged() bool {
	if !p.Terminating() {
		return false
	}
	inAPI := lifecycle.Delete{
		Requested: p.Requested(), Generation: p.Object.Generation, ObservedGeneration: p.Object.ObservedGeneration,
		StopAnnounced: values.OrZero(p.StopAnnounced()).At,
	}
	// A pod that has never started has no cgroup either.
	cgroupRemoved := p.CgroupGone() && (p.Object.Started || p.GraceIsZero())
	// Before 1.34, and in a terminating namespace, only its failures tell. A kubelet that is cut off could be failing
	// to restart the pod instead.
	onlyFailuresShowIt := p.Object.ObservedGeneration == 0 && p.LeaseFresh()
	stopFailed := p.Failure(evidence.TopicStopContainer) != nil || p.Failure(evidence.TopicStopSandbox) != nil ||
		p.Failure(evidence.TopicDevices) != nil
	return inAPI.Acknowledged() || cgroupRemoved || (onlyFailuresShowIt && stopFailed)
}

// MayRestart reports whether the kubelet may start the pod's containers again, as it does until it learns of the delete.
func (p *Pod) MayRestart() bool {
	return p.Mirror() || (p.Terminating() && !p.Object.Terminal() && !p.Acknowledged())
}
