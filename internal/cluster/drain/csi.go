package drain

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

func (p Pod) servesDriver(driver string) bool {
	return !cluster.IsTerminal(p.Pod) && slices.Contains(cluster.DriversOf(p.Spec), driver)
}

func (d *Drain) csiDrivers() []Obstacle {
	var obstacles []Obstacle
	for _, pod := range values.Filter(d.needKubelet(), func(pod Pod) bool { return pod.Status.Phase == corev1.PodRunning }) {
		for _, mount := range values.Filter(cluster.MountsOf(d.r, pod.Pod), func(m cluster.Mount) bool { return m.Driver != "" }) {
			driver := mount.Driver
			plugins := values.Filter(d.pods, func(other Pod) bool { return other.servesDriver(driver) })
			// Karpenter evicts the pods of DaemonSets only once the others are gone.
			stays := func(plugin Pod) bool { return StaysOnNode(plugin.Pod) || d.outlasts(plugin) }
			reason, fix, state := CSIDriverMissing, catalogue.RestoreCSIDriver, ""
			switch {
			case cluster.LacksDriver(d.r, d.Node.Name, driver):
				state = "is not registered on the node"
			case len(plugins) == 0:
				continue
			case !slices.ContainsFunc(plugins, func(plugin Pod) bool { return cluster.IsReady(plugin.Pod) }):
				state = fmt.Sprintf("has a node plugin, pod %s/%s, that is not ready", plugins[0].Namespace, plugins[0].Name)
			case !slices.ContainsFunc(plugins, stays):
				reason, fix = CSIDriverEvictedFirst, catalogue.DrainDriverLast
				state = fmt.Sprintf("loses its node plugin, pod %s/%s, in the same drain", plugins[0].Namespace, plugins[0].Name)
			default:
				continue
			}
			summary := fmt.Sprintf("CSI driver %s %s, so the kubelet cannot unmount its volumes", driver, state)
			obstacles = append(obstacles, pod.obstacle(reason, summary, pod.step(fix, api.StepParams{catalogue.Driver: driver})).by(api.CulpritDriver, driver))
		}
	}
	return obstacles
}
