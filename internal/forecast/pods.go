package forecast

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/admission"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/cluster/drain"
	"github.com/pastgrace/pastgrace/internal/cluster/rules"
	"github.com/pastgrace/pastgrace/internal/values"
)

// provider is an NFS server or a CSI node plugin that would be deleted.
type provider struct {
	cluster.Object
	role   string
	serves func(cluster.Mount) bool
}

const nfsPort = 2049

func (d deletion) providers() (providers []provider) {
	for _, namespace := range sets.List(d.touched) {
		services, _ := d.r.List(cluster.Query{Kind: cluster.Services, Namespace: namespace})
		for _, object := range services {
			spec := values.OrZero(cluster.As[corev1.Service](object)).Spec
			backend := admission.Backend{Service: types.NamespacedName{Namespace: namespace, Name: object.Name}, Port: nfsPort}
			if slices.ContainsFunc(spec.Ports, func(p corev1.ServicePort) bool { return p.Port == nfsPort }) && d.loses(backend) {
				providers = append(providers, provider{object, "NFS server", func(m cluster.Mount) bool {
					return m.NFS.Server != "" && (slices.Contains(append(spec.ClusterIPs, spec.ClusterIP), m.NFS.Server) ||
						strings.HasPrefix(m.NFS.Server+".", object.Name+"."+namespace+"."))
				}})
			}
		}
	}
	for _, object := range d.ofKind(cluster.DaemonSets) {
		object, _ = rules.ReadInFull(d.r, object)
		if drivers := cluster.DriversOf(values.OrZero(cluster.As[appsv1.DaemonSet](object)).Spec.Template.Spec); len(drivers) > 0 {
			providers = append(providers, provider{object, "CSI node plugin", func(m cluster.Mount) bool { return slices.Contains(drivers, m.Driver) }})
		}
	}
	return providers
}

// storage finds the pods that would lose what has to unmount their volumes.
func (d deletion) storage() (problems []Problem) {
	for _, p := range d.providers() {
		for _, object := range distinct(slices.Concat(d.Pods(), d.usersOf(p))) {
			pod := cluster.As[corev1.Pod](object)
			if pod.Spec.NodeName == "" || cluster.IsTerminal(pod) || !slices.ContainsFunc(cluster.MountsOf(d.r, pod), p.serves) {
				continue
			}
			problem := Problem{
				Reason: StorageServiceDeleted, Culprit: cause.CulpritOf(p.Object), key: cause.Key{Object: p.Ref()}, objects: []cluster.Object{object},
				Summary: fmt.Sprintf("These pods need their %s, %s, to unmount their volumes, and it would be deleted at the same time, which is a race", p.role, p.Located()),
				first:   []cluster.Object{d.topmost(object, p.Object)}, phase: consumers,
			}
			if d.stays(object) {
				problem.Certain, problem.first = true, nil
				problem.fix = cause.Steps(object, catalogue.MoveOffStorage)
				problem.Summary = fmt.Sprintf("These pods would stay without their %s, %s, and hang whenever they are deleted", p.role, p.Located())
			}
			problems = append(problems, problem)
		}
	}
	return problems
}

// usersOf finds pods through their claims, which spares a list of the cluster's pods.
func (d deletion) usersOf(p provider) (pods []cluster.Object) {
	volumes, _ := cluster.List[corev1.PersistentVolume](d.r, cluster.Query{Kind: cluster.Volumes})
	for _, volume := range volumes {
		if claim := volume.Spec.ClaimRef; claim != nil && p.serves(cluster.MountOf(volume)) {
			users, _ := d.r.List(cluster.Query{Kind: cluster.Pods, Namespace: claim.Namespace, By: cluster.PodsByClaim, Key: claim.Name})
			pods = append(pods, users...)
		}
	}
	return pods
}

// nodes gives what a drain would meet on the nodes of the pods.
func (d deletion) nodes() (problems []Problem) {
	for _, pods := range values.GroupBy(d.Pods(), nodeOf) {
		node := nodeOf(pods[0])
		for _, o := range drain.Teardown(d.r, node, pods) {
			key := o.Key()
			key.Node = node
			problems = append(problems, Problem{
				Reason: Reason(o.Reason), Certain: !o.Risk, risk: o.Risk, Summary: "On node " + node + ": " + o.Summary, Culprit: o.Culprit, key: key,
				objects: o.Objects, fix: values.First(o.NextSteps, 1),
			})
		}
	}
	for _, node := range d.ofKind(cluster.Nodes) {
		problems = append(problems, Problem{
			Reason: NodeMayBeDrained, risk: true, key: cause.Key{Object: node.Ref()}, objects: []cluster.Object{node}, fix: cause.Steps(node, catalogue.DrainNode),
			Summary: "A controller may drain the node first, which can be blocked. Otherwise its pods are force-deleted",
		})
	}
	return problems
}
