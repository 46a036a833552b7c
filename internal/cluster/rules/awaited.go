package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/reports"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Awaited is what an object that is not being deleted waits for.
type Awaited struct {
	Deletions []Deletion
	// Attachments are not being deleted, although their pods are gone and others wait for their volumes.
	Attachments []Lingering
	// Workloads, Claims and Node select the pods whose object is gone and that still count.
	Workloads []api.Workload
	Claims    []string
	Node      string
}

// Deletion is an object that is being deleted, and how the subject depends on it.
type Deletion struct {
	cluster.Object
	Basis api.Basis
	Why   string
}

// Lingering is an object that should have been deleted by now.
type Lingering struct {
	cluster.Object
	cause.Diagnosis
}

// Concerns reports whether a finding about a pod that is gone is among what is awaited.
func (a *Awaited) Concerns(f api.Finding) bool {
	return slices.Contains(a.Workloads, f.Workload) || (a.Node != "" && f.Node == a.Node) ||
		slices.ContainsFunc(f.Claims, func(claim string) bool { return slices.Contains(a.Claims, claim) })
}

// AwaitedBy lists the deletions that an object waits for, such as a workload's old pods or a claim's last user.
func AwaitedBy(r cluster.Reader, object cluster.Object) *Awaited {
	a := &Awaited{}
	switch rule := rulesFor(r, object.Kind).awaits; {
	case rule != nil:
		rule(r, object, a)
	case object.Kind.IsCustom():
		ownerAwaits(r, object, a)
	}
	return a
}

func (a *Awaited) add(basis api.Basis, why string, objects ...cluster.Object) {
	for _, object := range values.Filter(objects, cluster.Object.Deleting) {
		a.Deletions = append(a.Deletions, Deletion{object, basis, why})
	}
}

func workloadRules() []kindRules {
	rows := []kindRules{{kind: untyped("batch", "CronJob"), awaits: ownerAwaits}}
	for _, kind := range []cluster.Kind{cluster.Deployments, cluster.StatefulSets, cluster.DaemonSets, cluster.Jobs, cluster.ReplicaSets, untyped("", "ReplicationController")} {
		rows = append(rows, kindRules{kind: kind, awaits: workloadAwaits})
	}
	return rows
}

// workloadAwaits needs only the pods, where ownerAwaits has to list every kind.
func workloadAwaits(r cluster.Reader, object cluster.Object, a *Awaited) {
	workload := api.Workload{Kind: api.Kind(object.Kind.Kind), Name: object.Name}
	pods, _ := podsWhere(r, object.Namespace, func(pod *corev1.Pod) bool {
		return lifecycle.WorkloadOf(&pod.ObjectMeta) == workload || isOwnedBy(cluster.NewObject(cluster.Pods, pod), object)
	})
	a.Workloads = append(a.Workloads, workload)
	a.add(api.BasisSeen, "It is a pod of this "+object.Kind.Kind, pods...)
	for _, pod := range pods {
		podAwaits(r, pod, a)
	}
	for _, template := range values.OrZero(cluster.As[appsv1.StatefulSet](object)).Spec.VolumeClaimTemplates {
		own := regexp.MustCompile(`^` + regexp.QuoteMeta(template.Name+"-"+object.Name) + `-\d+$`)
		claims, _ := r.List(cluster.Query{Kind: cluster.Claims, Namespace: object.Namespace, By: cluster.Terminating})
		a.add(api.BasisSeen, "No pod is created for a claim that is being deleted", values.Filter(claims, func(c cluster.Object) bool { return own.MatchString(c.Name) })...)
	}
}

func isOwnedBy(dependent, owner cluster.Object) bool {
	return owner.UID != "" && values.OrZero(dependent.Controller()).UID == owner.UID
}

// ownerAwaits follows owner references down.
func ownerAwaits(r cluster.Reader, object cluster.Object, a *Awaited) {
	met := map[cluster.Ref]bool{object.Ref(): true}
	for queue := []cluster.Object{object}; len(queue) > 0; queue = queue[1:] {
		a.Workloads = append(a.Workloads, api.Workload{Kind: api.Kind(queue[0].Kind.Kind), Name: queue[0].Name})
		dependents, _ := cluster.Dependents(r, queue[0])
		for _, dependent := range values.Filter(dependents, func(o cluster.Object) bool { return !met[o.Ref()] }) {
			switch met[dependent.Ref()] = true; {
			case dependent.Deleting():
				a.add(api.BasisSeen, "It belongs to "+queue[0].Reference(), dependent)
			case dependent.IsPod():
				pod, _ := ReadInFull(r, dependent)
				podAwaits(r, pod, a)
			default:
				queue = append(queue, dependent)
			}
		}
	}
}

// podAwaits is for a pod that has not started.
func podAwaits(r cluster.Reader, object cluster.Object, a *Awaited) {
	pod := cluster.As[corev1.Pod](object)
	if pod == nil || object.Deleting() || pod.Status.Phase != corev1.PodPending {
		return
	}
	for _, name := range lifecycle.ClaimsOf(pod) {
		claim, _ := r.Get(cluster.Claims, pod.Namespace, name)
		a.add(api.BasisSeen, object.Reference()+" needs this claim", claim)
		modes := values.OrZero(cluster.As[corev1.PersistentVolumeClaim](claim)).Spec.AccessModes
		if slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany) {
			continue
		}
		users, _ := claimUsers(r, cluster.Object{Namespace: pod.Namespace, Name: name})
		a.Claims = append(a.Claims, name)
		a.add(api.BasisSeen, fmt.Sprintf("It uses claim %s, which %s needs", name, object.Reference()), users...)
		attachedElsewhere(r, claim, pod, users, a)
	}
	if workload := lifecycle.WorkloadOf(&pod.ObjectMeta); pod.Spec.NodeName == "" && workload.Name != "" {
		pods, _ := r.List(cluster.Query{Kind: cluster.Pods, Namespace: pod.Namespace, By: cluster.Terminating})
		a.add(api.BasisInferred, "It is a predecessor of "+object.Reference()+", and may hold the place that this needs on a node",
			values.Filter(pods, func(o cluster.Object) bool {
				return lifecycle.WorkloadOf(&cluster.As[corev1.Pod](o).ObjectMeta) == workload
			})...)
	}
}

func claimAwaits(r cluster.Reader, claim cluster.Object, a *Awaited) {
	users, _ := claimUsers(r, claim)
	a.Claims = append(a.Claims, claim.Name)
	a.add(api.BasisSeen, "It uses claim "+claim.Name, users...)
	for _, user := range users {
		podAwaits(r, user, a)
	}
}

func volumeAwaits(r cluster.Reader, object cluster.Object, a *Awaited) {
	reference := values.OrZero(values.OrZero(cluster.As[corev1.PersistentVolume](object)).Spec.ClaimRef)
	attachments, _ := r.List(cluster.Query{Kind: cluster.Attachments, By: attachmentsByVolume, Key: object.Name})
	a.add(api.BasisSeen, "It attaches the volume", attachments...)
	if claim, _ := r.Get(cluster.Claims, reference.Namespace, reference.Name); claim.Exists() {
		a.add(api.BasisSeen, "The volume is bound to it", claim)
		claimAwaits(r, claim, a)
		a.Claims = nil // a cluster-scoped subject would match them in every namespace
	}
}

func nodeAwaits(r cluster.Reader, node cluster.Object, a *Awaited) {
	pods, _ := r.List(cluster.PodsOn(node.Name))
	attachments, _ := r.Optional().List(cluster.Query{Kind: cluster.Attachments, By: attachmentsByNode, Key: node.Name})
	a.Node = node.Name
	a.add(api.BasisSeen, "It is on the node", slices.Concat(pods, attachments)...)
}

// attachedElsewhere finds what causes a Multi-Attach error once the old pod is gone. It mirrors the reconciler in
// https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/controller/volume/attachdetach/reconciler/reconciler.go
func attachedElsewhere(r cluster.Reader, claim cluster.Object, waiting *corev1.Pod, users []cluster.Object, a *Awaited) {
	volume, _ := BoundVolume(r, claim)
	if volume == nil || waiting.Spec.NodeName == "" {
		return
	}
	attachments, _ := r.List(cluster.Query{Kind: cluster.Attachments, By: attachmentsByVolume, Key: volume.Name})
	for _, attachment := range attachments {
		name := cluster.As[storagev1.VolumeAttachment](attachment).Spec.NodeName
		used := slices.ContainsFunc(cluster.AllAs[corev1.Pod](users), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == name })
		since := values.Latest(waiting.CreationTimestamp.Time, cluster.PodCondition(waiting, corev1.PodScheduled).LastTransitionTime.Time)
		switch {
		case attachment.Deleting():
			a.add(api.BasisSeen, fmt.Sprintf("It keeps claim %s attached to node %s", claim.Name, name), attachment)
		case !used && r.Clock().Overdue(since):
			d := cause.Diagnosis{Finding: api.Finding{Since: since}, Causes: []cause.Cause{stillAttached(reports.NodeOf(r, name), volume, waiting)}}
			a.Attachments = append(a.Attachments, Lingering{attachment, d})
		}
	}
}

func stillAttached(node *reports.Node, volume *corev1.PersistentVolume, waiting *corev1.Pod) cause.Cause {
	c := cause.Cause{
		Reason: api.VolumeStillAttached, Culprit: api.Culprit{Kind: api.CulpritNode, Name: node.Name},
		Summary: fmt.Sprintf("Pod %s waits for volume %s, which is still attached to node %s although no pod there uses it", waiting.Name, volume.Name, node.Name),
	}
	switch {
	case node.Unreachable():
		c.Summary, c.Steps = c.Summary+". "+node.DescribeUnreachable(), cause.Steps(node.AsObject(), catalogue.RestoreNode, catalogue.TaintOutOfService)
	case reportsMounted(node, volume):
		c.Summary += ". That node's kubelet reports it as still mounted"
		c.Steps = []api.Step{catalogue.FindVolumeMounts.Step(api.StepParams{catalogue.Volume: volume.Name}), cause.Step(node.AsObject(), catalogue.FindMount)}
	default:
		c.Reason, c.Culprit, c.Steps = api.Undetermined, api.Culprit{}, cause.Steps(node.AsObject(), catalogue.CheckDetachController)
		c.Summary += ". No detach has been requested"
	}
	return c
}

func reportsMounted(node *reports.Node, volume *corev1.PersistentVolume) bool {
	handle := "^" + values.OrZero(volume.Spec.CSI).VolumeHandle
	return slices.ContainsFunc(values.OrZero(node.Object).Status.VolumesInUse, func(v corev1.UniqueVolumeName) bool { return strings.HasSuffix(string(v), handle) })
}
