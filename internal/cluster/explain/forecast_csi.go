package explain

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// mounting lists the pods whose volumes are mounted, and that have yet to be evicted.
func (c drainCase) mounting() []*corev1.Pod {
	return values.Filter(c.needKubelet(), func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
}

func (c drainCase) csiNeeds() []cluster.Query {
	var queries []cluster.Query
	for _, pod := range c.mounting() {
		if len(lifecycle.ClaimsOf(pod)) > 0 {
			return []cluster.Query{{Kind: cluster.CSINodes}, {Kind: cluster.Claims}, {Kind: cluster.Volumes}}
		}
		if len(c.driversOf(pod)) > 0 {
			queries = []cluster.Query{{Kind: cluster.CSINodes}}
		}
	}
	return queries
}

// driversOf lists the CSI drivers that the kubelet must call to unmount a pod's volumes.
func (q *Inquiry) driversOf(pod *corev1.Pod) []string {
	var drivers []string
	for _, volume := range pod.Spec.Volumes {
		claim := cluster.Get[corev1.PersistentVolumeClaim](q.Snapshot, cluster.Claims, pod.Namespace, lifecycle.ClaimOf(pod.Name, volume))
		bound := cluster.Get[corev1.PersistentVolume](q.Snapshot, cluster.Volumes, "", values.OrZero(claim).Spec.VolumeName)
		if source := values.OrZero(bound).Spec.CSI; source != nil {
			drivers = append(drivers, source.Driver)
		} else if volume.CSI != nil {
			drivers = append(drivers, volume.CSI.Driver)
		}
	}
	slices.Sort(drivers)
	return slices.Compact(drivers)
}

// servesDriver knows a node plugin by the kubelet's folder in which it keeps its socket, which by convention has the driver's name.
func servesDriver(pod *corev1.Pod, driver string) bool {
	return !terminal(pod) && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.HostPath != nil && strings.HasSuffix(path.Clean(v.HostPath.Path), "/plugins/"+driver)
	})
}

func (c drainCase) csiDrivers() []Obstacle {
	csiNode := cluster.Get[storagev1.CSINode](c.Snapshot, cluster.CSINodes, "", c.node.name)
	var obstacles []Obstacle
	for _, pod := range c.mounting() {
		for _, driver := range c.driversOf(pod) {
			plugins := values.Filter(c.pods, func(other *corev1.Pod) bool { return servesDriver(other, driver) })
			registered := slices.ContainsFunc(values.OrZero(csiNode).Spec.Drivers, func(d storagev1.CSINodeDriver) bool { return d.Name == driver })
			// Karpenter evicts the pods of DaemonSets once the others have gone.
			stays := func(plugin *corev1.Pod) bool { return !drainEvicts(plugin) || !c.By.removes(plugin) }
			reason, remedy, state := CSIDriverMissing, catalogue.RestoreCSIDriver, ""
			switch {
			case csiNode != nil && !registered:
				state = "is not registered on the node"
			case len(plugins) == 0:
				continue
			case !slices.ContainsFunc(plugins, podReady):
				state = fmt.Sprintf("has its node plugin, pod %s/%s, not ready", plugins[0].Namespace, plugins[0].Name)
			case !slices.ContainsFunc(plugins, stays):
				reason, remedy = CSIDriverEvictedFirst, catalogue.DrainDriverLast
				state = fmt.Sprintf("loses its node plugin, pod %s/%s, to the same drain", plugins[0].Namespace, plugins[0].Name)
			default:
				continue
			}
			summary := fmt.Sprintf("CSI driver %s %s, so the kubelet cannot unmount its volumes", driver, state)
			o := c.obstacle(pod, reason, summary, c.stepWith(remedy, pod, catalogue.Driver, driver))
			obstacles = append(obstacles, o.by(api.CulpritDriver, driver))
		}
	}
	return obstacles
}
