package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/owner"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// undetermined is the last rule. Quite different faults look alike from the API, so it names no culprit, and says where
// to look first.
func (p terminatingPod) undetermined() cause.Cause {
	if p.node.Name == "" {
		return cause.Cause{
			Reason: api.Undetermined, Summary: "The pod has no node, so no kubelet will finish its deletion", Steps: p.steps(catalogue.DeleteUnscheduled),
		}
	}
	state, templates := p.progress()
	c := cause.Cause{Reason: api.Undetermined, Summary: state}
	// The hints are in the order of the teardown.
	if hint := cmp.Or(p.networkFails(), p.killFails(), p.probeFails(), p.driverIsMissing(), p.mountsNFS(state)); hint != nil {
		c = *hint
	}
	if p.node.AwaitsPodGC() {
		templates = slices.Insert(templates, 0, catalogue.CheckPodGC)
	}
	if !p.node.Seen() {
		c.Summary += ". The Node could not be read, so it may also be unreachable or gone"
		templates = slices.Insert(templates, 0, catalogue.CheckNodeReady)
	}
	switch {
	case p.node.Report != nil && !p.node.Refresh.Requested:
		templates = append(templates, catalogue.AskAgent)
	case p.node.Refresh.ByProbe, p.node.Ready.Status == corev1.ConditionFalse:
		if p.probeFails() == nil {
			templates = append(templates, catalogue.CheckOnNode)
		}
	case p.onWindows(), p.node.AwaitsPodGC(), !p.node.Seen():
		templates = append(templates, catalogue.InstallAgent)
	default:
		templates = slices.Concat([]catalogue.Template{catalogue.ProbeNode}, templates, []catalogue.Template{catalogue.InstallAgent})
	}
	c.Steps = append(c.Steps, p.steps(templates...)...)
	return c
}

// probeFails goes by a probe that the node did not start. What stops a new pod often stops a teardown too.
func (p terminatingPod) probeFails() *cause.Cause {
	switch failure := p.node.Refresh.ProbeFailure(); failure.StoppedBy {
	case cluster.StoppedByKubelet:
		return p.hint("the probe", api.Culprit{Kind: api.CulpritComponent, Name: "kubelet"}, p.node.Name, failure.Message, p.step(catalogue.CheckOnNode))
	case cluster.StoppedByRuntime:
		return p.hint("the probe", api.Culprit{Kind: api.CulpritComponent, Name: "container runtime"}, p.node.Name, failure.Message, p.step(catalogue.CheckOnNode))
	}
	return nil
}

// progress follows the kubelet's pod worker backwards: SyncTerminatedPod, SyncTerminatingPod, and a SyncPod that has not returned.
func (p terminatingPod) progress() (string, []catalogue.Template) {
	thenLog := func(first catalogue.Template) []catalogue.Template {
		return []catalogue.Template{first, catalogue.ReadPodLog}
	}
	switch {
	case p.node.Ready.Status == corev1.ConditionFalse:
		return "Node " + p.node.Name + " reports that it is not Ready, which may be what blocks its pods: " + text.Quote(p.node.Ready.Message),
			thenLog(catalogue.CheckRuntime)
	case cluster.IsTerminal(p.Pod):
		return "The pod has finished, but the kubelet has not completed its final delete. A volume or a cgroup may not be released, " +
			"or admission may refuse the delete", []catalogue.Template{catalogue.ReadPodLog, catalogue.ListMounts}
	case p.acknowledged():
		return "The kubelet has seen the delete, but the pod has not stopped. An earlier, longer grace period may still be running, " +
			"or a container, the network or a device may not be released", thenLog(catalogue.SeeWhatRuns)
	case p.Status.Phase == corev1.PodPending:
		return "The pod is both Pending and Terminating. It may still be starting: the kubelet processes a delete only after an image " +
			"pull or a postStart hook has returned", thenLog(catalogue.FindStart)
	}
	return "The pod is past its deadline, and nothing in the API shows that the kubelet has processed the delete", thenLog(catalogue.SeeWhatRuns)
}

// hint is what the API suggests about a pod. Nobody has seen it to be the cause, so the suspect is no culprit.
func (p terminatingPod) hint(source string, suspect api.Culprit, node, summary string, steps ...api.Step) *cause.Cause {
	return &cause.Cause{
		Reason: api.Undetermined, Summary: "From " + source + " (not verified on the node): " + summary, Steps: steps,
		Edges: []api.Edge{cause.Reported(p.object.End(), suspect.End())}, Key: cause.Key{Reason: api.Undetermined, Culprit: suspect, Node: node},
	}
}

func (p terminatingPod) killFailure() *corev1.Event {
	events, _ := p.warnings()
	return values.OrZero(values.Find(events, func(e *corev1.Event) bool {
		return e.Reason == "FailedKillPod" && cmp.Or(cluster.AuthorOf(e), "kubelet") == "kubelet"
	}))
}

var (
	// killWrapping matches what the kubelet and gRPC put before the runtime's own error.
	killWrapping = regexp.MustCompile(`^error killing pod: .*?rpc error: code = \w+ desc = `)
	escapedQuote = regexp.MustCompile(`\\+"`)
	containerID  = regexp.MustCompile(`([0-9a-f]{13})[0-9a-f]{51}`)
	// networkFailure matches the errors of containerd, CRI-O and cri-dockerd, and cniPlugin that of libcni.
	networkFailure = regexp.MustCompile(`failed to destroy network|failed to teardown pod|error removing pod .* from CNI network`)
	cniPlugin      = regexp.MustCompile(`plugin type="([\w.-]+)"`)
)

// innermost shortens an error of the kubelet, whose cause is at its end and would be lost to truncation.
func innermost(wrapped string) string {
	if !killWrapping.MatchString(wrapped) {
		return wrapped
	}
	inner := escapedQuote.ReplaceAllString(killWrapping.ReplaceAllString(wrapped, ""), `"`)
	return containerID.ReplaceAllString(strings.TrimSuffix(inner, `"`), "$1")
}

func (p terminatingPod) networkFails() *cause.Cause {
	event := p.killFailure()
	if event == nil || !networkFailure.MatchString(event.Message) {
		return nil
	}
	failure := innermost(event.Message)
	plugin := api.Culprit{Kind: api.CulpritCNIPlugin, Name: cmp.Or(text.Submatch(cniPlugin, failure), "of the node")}
	if at := cniPlugin.FindStringIndex(failure); at != nil {
		failure = failure[at[0]:]
	}
	summary := fmt.Sprintf("CNI plugin %s fails to tear down the pod's network: %s", plugin.Name, text.Quote(failure))
	return p.hint("the kubelet's FailedKillPod Event", plugin, p.node.Name, summary, p.steps(catalogue.RestoreCNI, catalogue.FindStaleCNI)...)
}

// killFails leads whatever the error and the pod's phase, since it is the kubelet's own account.
func (p terminatingPod) killFails() *cause.Cause {
	event := p.killFailure()
	if event == nil {
		return nil
	}
	return p.hint("the kubelet's FailedKillPod Event", api.Culprit{Kind: api.CulpritComponent, Name: "container runtime"}, p.node.Name,
		"the kubelet failed to stop the pod: "+text.Quote(innermost(event.Message)))
}

// driverIsMissing applies once the containers have stopped, since only then are the volumes unmounted.
func (p terminatingPod) driverIsMissing() *cause.Cause {
	m := values.Find(cluster.MountsOf(p.r, p.Pod), func(m cluster.Mount) bool {
		return m.Driver != "" && p.runningContainer() == nil && cluster.LacksDriver(p.r, p.node.Name, m.Driver)
	})
	if m == nil {
		return nil
	}
	summary := fmt.Sprintf("node %s does not have CSI driver %s, without which the kubelet cannot unmount %s", p.node.Name, m.Driver, m.Name)
	selector := func(set *appsv1.DaemonSet) labels.Set { return set.Spec.Template.Spec.NodeSelector }
	selects := func(set *appsv1.DaemonSet) bool {
		return selector(set).AsSelector().Matches(labels.Set(p.node.Object.Labels))
	}
	if plugins := owner.NodePlugins(p.r, m.Driver); len(plugins) > 0 && p.node.Object != nil && !slices.ContainsFunc(plugins, selects) {
		summary += fmt.Sprintf(". Its likely DaemonSet, %s/%s, runs only on nodes labelled %s, which this one is not",
			plugins[0].Namespace, plugins[0].Name, selector(plugins[0]))
	}
	step := catalogue.RestoreCSIDriver.Step(api.StepParams{catalogue.Node: p.node.Name, catalogue.Driver: m.Driver})
	return p.hint("the CSINode", api.Culprit{Kind: api.CulpritDriver, Name: m.Driver}, p.node.Name, summary, step)
}

// mountsNFS does not wait for a sign that the kubelet has acted, since its Killing Event expires after an hour.
func (p terminatingPod) mountsNFS(state string) *cause.Cause {
	m := values.Find(cluster.MountsOf(p.r, p.Pod), func(m cluster.Mount) bool { return m.NFS.Server != "" })
	if m == nil || p.node.Ready.Status == corev1.ConditionFalse {
		return nil
	}
	server := text.Defuse(m.NFS.Server)
	summary := fmt.Sprintf("%s is on NFS server %s (%s). If that does not respond, the pod can neither stop nor unmount it. %s",
		m.Name, server, text.Defuse(m.NFS.Path), state)
	step := catalogue.CheckNFSServer.Step(cause.Subject(strings.TrimLeft(server, "-")))
	return p.hint("the pod's volumes", api.Culprit{Kind: api.CulpritServer, Name: server}, "", summary, step)
}
