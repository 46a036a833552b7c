package explain

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// A lead is what the API reports of a pod for which no agent speaks. Nobody has seen it to be the cause, so the reason
// stays Undetermined and there is no culprit. The leads are in the order of the teardown.
var leads = []func(podCase) *Cause{podCase.networkFails, podCase.driverIsMissing, podCase.mountsNFS}

func (c podCase) reportedLead() *Cause {
	if c.node.name == "" {
		return nil
	}
	for _, lead := range leads {
		if cause := lead(c); cause != nil {
			return cause
		}
	}
	return nil
}

// readLeads asks for what the leads read, once it is known that nothing else explains the pod.
func (c podCase) readLeads() {
	if len(c.pod.Spec.Volumes) == 0 || !c.read(c.nodeNeeds(c.node.name)...) {
		return
	}
	explained := slices.ContainsFunc(podRules, func(rule func(podCase) *Cause) bool { return rule(c) != nil })
	if believed, _ := c.believe(); believed == nil && !explained {
		c.reportedLead()
	}
}

func (c podCase) leadTo(suspect api.Culprit, node, summary string, steps ...api.Step) *Cause {
	return &Cause{
		Reason: api.Undetermined, Summary: "Reported and not seen: " + summary, Steps: steps,
		Edges:  []api.Edge{reported(c.object.End(), suspect.End())},
		Repair: Repair{Reason: api.Undetermined, Culprit: suspect, Node: node},
	}
}

func (c podCase) sinceDelete(event *corev1.Event) bool {
	at := cluster.LastSeen(event)
	return lifecycle.SinceDelete(at, c.requested()) && !c.Clock.InFuture(at)
}

func (c podCase) killFailure() *corev1.Event {
	return values.OrZero(values.Find(c.podEvents(), func(e *corev1.Event) bool {
		return e.Reason == "FailedKillPod" && cmp.Or(cluster.AuthorOf(e), "kubelet") == "kubelet" && c.sinceDelete(e)
	}))
}

var (
	// killWrapping matches what the kubelet and gRPC put before the runtime's own words.
	killWrapping = regexp.MustCompile(`^error killing pod: .*?rpc error: code = \w+ desc = `)
	escapedQuote = regexp.MustCompile(`\\+"`)
	containerID  = regexp.MustCompile(`([0-9a-f]{13})[0-9a-f]{51}`)
	// networkFailure matches the words of containerd, CRI-O and cri-dockerd, and cniPlugin those of libcni.
	networkFailure = regexp.MustCompile(`failed to destroy network|failed to teardown pod|error removing pod .* from CNI network`)
	cniPlugin      = regexp.MustCompile(`plugin type="([\w.-]+)"`)
)

// innermost shortens an error of the kubelet's, whose cause is at its end and would not survive a cut.
func innermost(message string) string {
	if !killWrapping.MatchString(message) {
		return message
	}
	message = escapedQuote.ReplaceAllString(killWrapping.ReplaceAllString(message, ""), `"`)
	return containerID.ReplaceAllString(strings.TrimSuffix(message, `"`), "$1")
}

func (c podCase) networkFails() *Cause {
	event := c.killFailure()
	if event == nil || !networkFailure.MatchString(event.Message) {
		return nil
	}
	failure := innermost(event.Message)
	plugin := api.Culprit{Kind: api.CulpritCNIPlugin, Name: cmp.Or(text.Submatch(cniPlugin, failure), "of the node")}
	if at := cniPlugin.FindStringIndex(failure); at != nil {
		failure = failure[at[0]:]
	}
	summary := fmt.Sprintf("by the kubelet's FailedKillPod Event, CNI plugin %s fails to tear down the pod's network: %s",
		plugin.Name, words.Quote(failure))
	return c.leadTo(plugin, c.node.name, summary, c.step(catalogue.RestoreCNI), c.step(catalogue.FindStaleCNI))
}

// mount is a volume of a pod that something outside the kubelet has to release.
type mount struct {
	name, driver, nfsServer, nfsPath string
}

func (c podCase) mounts() []mount {
	var mounts []mount
	for _, volume := range c.pod.Spec.Volumes {
		m := mount{name: "volume " + volume.Name, driver: values.OrZero(volume.CSI).Driver}
		nfs, claimName := values.OrZero(volume.NFS), lifecycle.ClaimOf(c.pod.Name, volume)
		if claimName != "" && c.read(cluster.Query{Kind: cluster.Claims, Namespace: c.pod.Namespace, Name: claimName}) {
			claim := values.OrZero(cluster.Get[corev1.PersistentVolumeClaim](c.Snapshot, cluster.Claims, c.pod.Namespace, claimName))
			source := values.OrZero(c.volumeNamed(claim.Spec.VolumeName)).Spec
			csi := values.OrZero(source.CSI)
			if m.name, m.driver, nfs = "claim "+claimName, csi.Driver, values.OrZero(source.NFS); strings.Contains(csi.Driver, "nfs") {
				nfs.Server, nfs.Path = csi.VolumeAttributes["server"], csi.VolumeAttributes["share"]
			}
		}
		m.nfsServer, m.nfsPath = nfs.Server, nfs.Path
		mounts = append(mounts, m)
	}
	return mounts
}

// driverIsMissing applies once the containers have stopped, since only then are the volumes unmounted.
func (c podCase) driverIsMissing() *Cause {
	if slices.ContainsFunc(c.containers(), func(s corev1.ContainerStatus) bool { return s.State.Running != nil }) {
		return nil
	}
	for _, m := range c.mounts() {
		if m.driver == "" || !c.read(cluster.Query{Kind: cluster.CSINodes, Name: c.node.name}) {
			continue
		}
		registry := cluster.Get[storagev1.CSINode](c.Snapshot, cluster.CSINodes, "", c.node.name)
		if registry == nil || slices.ContainsFunc(registry.Spec.Drivers, func(d storagev1.CSINodeDriver) bool { return d.Name == m.driver }) {
			continue
		}
		summary := fmt.Sprintf("by its CSINode, node %s does not have CSI driver %s, without which the kubelet cannot unmount %s",
			c.node.name, m.driver, m.name)
		step := catalogue.RestoreCSIDriver.Step(api.StepParams{catalogue.Node: c.node.name, catalogue.Driver: m.driver})
		return c.leadTo(api.Culprit{Kind: api.CulpritDriver, Name: m.driver}, c.node.name, summary+c.unselected(m.driver), step)
	}
	return nil
}

// unselected names the driver's DaemonSet, if that does not select the pod's node.
func (c podCase) unselected(driver string) string {
	c.read(cluster.Query{Kind: cluster.DaemonSets})
	clues := cluesOf(ownerQuestion{driver: driver})
	clues.looksRight = csiName
	best, _ := clues.match(values.Filter(c.candidates(), func(w candidate) bool { return w.Kind.Is(cluster.DaemonSets) }))
	selector := func(w candidate) labels.Set {
		return cluster.As[appsv1.DaemonSet](w.Object).Spec.Template.Spec.NodeSelector
	}
	selects := func(w candidate) bool { return selector(w).AsSelector().Matches(labels.Set(c.node.object.Labels)) }
	if len(best) == 0 || c.node.object == nil || slices.ContainsFunc(best, selects) {
		return ""
	}
	return fmt.Sprintf(". Its likely DaemonSet, %s/%s, runs only on nodes labelled %s, which this one is not",
		best[0].Namespace, best[0].Name, selector(best[0]))
}

var csiName = regexp.MustCompile(`csi`)

// mountsNFS does not wait for a sign that the kubelet has acted, since its Killing Event expires after an hour.
func (c podCase) mountsNFS() *Cause {
	if c.node.ready.Status == corev1.ConditionFalse {
		return nil
	}
	m := values.Find(c.mounts(), func(m mount) bool { return m.nfsServer != "" })
	if m == nil {
		return nil
	}
	state, _ := c.lead()
	summary := fmt.Sprintf("%s is on NFS server %s (%s). If that does not answer, the pod can neither stop nor unmount it. %s",
		m.name, words.Defuse(m.nfsServer), words.Defuse(m.nfsPath), state)
	step := catalogue.CheckNFSServer.Step(api.StepParams{catalogue.Subject: strings.TrimLeft(words.Defuse(m.nfsServer), "-")})
	return c.leadTo(api.Culprit{Kind: api.CulpritServer, Name: words.Defuse(m.nfsServer)}, "", summary, step)
}

func (c podCase) onWindows() bool {
	node := values.OrZero(c.node.object)
	systems := []string{string(values.OrZero(c.pod.Spec.OS).Name), node.Labels[corev1.LabelOSStable], node.Status.NodeInfo.OperatingSystem}
	return slices.Contains(append(systems, c.pod.Spec.NodeSelector[corev1.LabelOSStable]), string(corev1.Windows))
}
