package explain

import (
	"net/netip"
	"regexp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

// protections holds, for each of Kubernetes' own finalizers, the search for what it still protects.
var protections = map[string]func(objectCase) api.Check{
	claimProtection:                            objectCase.claimIsUsed,
	volumeProtection:                           objectCase.volumeIsBound,
	inTreeDeletion:                             objectCase.volumeIsBound,
	definitionCleanup:                          objectCase.instancesRemain,
	batchv1.JobTrackingFinalizer:               objectCase.jobCountsPod,
	string(corev1.FinalizerKubernetes):         objectCase.contentRemains,
	metav1.FinalizerDeleteDependents:           func(c objectCase) api.Check { return c.dependentsRemain(metav1.FinalizerDeleteDependents) },
	metav1.FinalizerOrphanDependents:           func(c objectCase) api.Check { return c.dependentsRemain(metav1.FinalizerOrphanDependents) },
	"resource.kubernetes.io/delete-protection": objectCase.deviceIsReserved,
	"kubernetes.io/vac-protection":             objectCase.attributesClassIsUsed,
	"networking.k8s.io/service-cidr-finalizer": objectCase.addressesRemain,
	"scheduling.k8s.io/podgroup-protection":    objectCase.groupHasPods,
}

var (
	// laterProtection matches a protection that a later Kubernetes may add, and addOn those of the CSI sidecars, which can be uninstalled.
	laterProtection = regexp.MustCompile(`^([^/]+\.)?(kubernetes|k8s)\.io/.*protection$`)
	addOn           = regexp.MustCompile(`^\w+\.storage\.kubernetes\.io/`)
)

// protection is nil for a finalizer that is not one of Kubernetes' own. It is clear only if all that it could protect was listed.
func (c objectCase) protection(finalizer string) *api.Check {
	if search, known := protections[finalizer]; known {
		return new(search(c))
	}
	if laterProtection.MatchString(finalizer) && !addOn.MatchString(finalizer) {
		return &api.Check{Detail: "This version of the plugin does not know what it protects"}
	}
	return nil
}

var nothingProtected = api.Check{Result: api.Clear, Detail: "Nothing that it protects remains"}

func (c objectCase) remaining(what string, objects []cluster.Object, queries ...cluster.Query) api.Check {
	c.read(queries...)
	switch {
	case len(objects) > 0:
		return api.Check{Result: api.Found, Detail: what + " remain: " + references(objects)}
	case !c.seenAll(queries...):
		return api.Check{Detail: what + " could not all be listed"}
	}
	return nothingProtected
}

// usedByPods also asks the agents' reports, since a container can outlive its pod's object.
func (c objectCase) usedByPods(what string, users []cluster.Object) api.Check {
	check := c.remaining(what, users, cluster.Query{Kind: cluster.Pods, Namespace: c.object.Namespace})
	switch {
	case check.Result != api.Clear:
	case c.outlivedIn()[c.object.Namespace]:
		return api.Check{Result: api.Found, Detail: "A container, a writer or a mount that has outlived its pod may use it"}
	case !c.reportsWhole():
		return api.Check{Detail: "The agents' reports could not all be read, and may show a writer that has outlived its pod"}
	}
	return check
}

func (c objectCase) podsWhere(match func(*corev1.Pod) bool) []cluster.Object {
	return values.Filter(c.Objects(cluster.Pods, c.object.Namespace), func(o cluster.Object) bool {
		pod := cluster.As[corev1.Pod](o)
		return pod != nil && match(pod)
	})
}

func (c objectCase) claimIsUsed() api.Check {
	return c.usedByPods("The pods that use the claim", c.claimUsers()[objectKey{namespace: c.object.Namespace, name: c.object.Name}])
}

func (c objectCase) deviceIsReserved() api.Check {
	claim := cluster.As[cluster.Generic](c.object)
	if claim == nil {
		return api.Check{Detail: "The claim's status could not be read"}
	}
	for _, consumer := range claim.Status.ReservedFor {
		if consumer.Resource != cluster.Pods.Resource {
			return api.Check{Result: api.Found, Detail: "The claim is reserved for " + consumer.Resource + "/" + consumer.Name}
		}
	}
	return c.usedByPods("The pods for which the claim is reserved", c.podsWhere(func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(claim.Status.ReservedFor, func(consumer cluster.Consumer) bool { return consumer.UID == pod.UID })
	}))
}

func (c objectCase) groupHasPods() api.Check {
	return c.usedByPods("The pods of the group", c.podsWhere(func(pod *corev1.Pod) bool {
		return !terminal(pod) && values.OrZero(values.OrZero(pod.Spec.SchedulingGroup).PodGroupName) == c.object.Name
	}))
}

func (c objectCase) volumeIsBound() api.Check {
	switch volume := cluster.As[corev1.PersistentVolume](c.object); {
	case volume == nil:
		return api.Check{Detail: "The volume's status could not be read"}
	case volume.Status.Phase == corev1.VolumeBound:
		return api.Check{Result: api.Found, Detail: "The volume is still bound to its claim"}
	}
	return nothingProtected
}

func (c objectCase) attributesClassIsUsed() api.Check {
	users := values.Filter(slices.Concat(c.Objects(cluster.Claims, ""), c.Objects(cluster.Volumes, "")), func(o cluster.Object) bool {
		claim, volume := values.OrZero(cluster.As[corev1.PersistentVolumeClaim](o)), values.OrZero(cluster.As[corev1.PersistentVolume](o))
		return slices.Contains([]string{
			values.OrZero(claim.Spec.VolumeAttributesClassName), values.OrZero(claim.Status.CurrentVolumeAttributesClassName),
			values.OrZero(claim.Status.ModifyVolumeStatus).TargetVolumeAttributesClassName, values.OrZero(volume.Spec.VolumeAttributesClassName),
		}, c.object.Name)
	})
	return c.remaining("The claims and volumes that use the class", users, cluster.Query{Kind: cluster.Claims}, cluster.Query{Kind: cluster.Volumes})
}

// addressesRemain counts every address in the range, also one that another ServiceCIDR covers.
func (c objectCase) addressesRemain() api.Check {
	resource := values.Find(c.resources(), func(r cluster.Resource) bool { return r.Group == c.object.Kind.Group && r.Resource == "ipaddresses" })
	ranges := cluster.As[cluster.Generic](c.object)
	if resource == nil || ranges == nil {
		return api.Check{Detail: "The addresses in the range could not be listed"}
	}
	inRange := values.Filter(c.Objects(resource.Kind, ""), func(o cluster.Object) bool {
		address, _ := netip.ParseAddr(o.Name) // the API server admits only addresses as names
		return slices.ContainsFunc(ranges.Spec.CIDRs, func(cidr string) bool {
			prefix, err := netip.ParsePrefix(cidr)
			return err != nil || prefix.Contains(address)
		})
	})
	return c.remaining("Addresses in the range", inRange, cluster.Query{Kind: resource.Kind})
}

func (c objectCase) jobCountsPod() api.Check {
	owner := metav1.GetControllerOf(&metav1.ObjectMeta{OwnerReferences: c.object.Owners})
	if owner == nil || owner.Kind != cluster.Jobs.Kind {
		return nothingProtected
	}
	query := cluster.Query{Kind: cluster.Jobs, Namespace: c.object.Namespace, Name: owner.Name}
	c.read(query)
	ended := func(condition batchv1.JobCondition) bool {
		return condition.Status == corev1.ConditionTrue && (condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed)
	}
	switch job := cluster.Get[batchv1.Job](c.Snapshot, cluster.Jobs, query.Namespace, query.Name); {
	case job == nil && c.Outcome(query) != cluster.Absent:
		return api.Check{Detail: "Job " + owner.Name + " could not be read"}
	case job == nil, job.UID != owner.UID, job.DeletionTimestamp != nil, slices.ContainsFunc(job.Status.Conditions, ended):
		return nothingProtected
	}
	return api.Check{Result: api.Found, Detail: "Job " + owner.Name + " has yet to count the pod, and would run its work again"}
}

func (c objectCase) dependentsRemain(finalizer string) api.Check {
	check := c.remaining("Its dependents", c.awaitedDependents(finalizer), c.dependentNeeds()...)
	if check.Result == api.Clear && slices.ContainsFunc(c.groups(), func(group *cluster.APIGroup) bool { return group.Err != nil }) {
		return api.Check{Detail: "Its dependents could not all be listed, since the discovery of an API group fails"}
	}
	return check
}

func (c objectCase) instancesRemain() api.Check {
	definition := cluster.As[cluster.Definition](c.object)
	if definition == nil || c.Outcome(instancesOf(definition)) == cluster.NotServed {
		return api.Check{Detail: "Its instances are not served, so they could not be listed"}
	}
	return c.remaining("Its instances", c.Objects(instancesOf(definition).Kind, ""), instancesOf(definition))
}

func (c objectCase) contentRemains() api.Check {
	if !c.object.Kind.Is(cluster.Namespaces) {
		return nothingProtected
	}
	c.read(c.contentNeeds(c.object.Name)...)
	if content := c.contentOf(c.object.Name); len(content.objects) > 0 || content.whole() {
		return c.remaining("Objects in the namespace", content.objects)
	}
	return api.Check{Detail: "The namespace's content could not all be listed"}
}
