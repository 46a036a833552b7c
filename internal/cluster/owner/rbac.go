package owner

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/values"
)

// grant is a role as it applies to one subject.
type grant struct {
	rules []rbacv1.PolicyRule
	// namespace is empty for a grant in the whole cluster.
	namespace string
	// general marks admin, edit and the like, which collect the rules of every project.
	general bool
	// objects holds the role and its binding.
	objects []cluster.Object
}

// grants holds the cluster's RBAC, by the name of a user or a group.
type grants struct {
	bySubject map[string][]grant
	coverage  cluster.Coverage
}

// grantsOf reads optional kinds: without them the search has less to go on.
func grantsOf(r cluster.Reader) grants {
	type key struct{}
	return cluster.Memo(r, key{}, func() grants {
		r := r.Optional()
		clusterRoles, first := cluster.List[rbacv1.ClusterRole](r, cluster.Query{Kind: cluster.ClusterRoles})
		roles, second := cluster.List[rbacv1.Role](r, cluster.Query{Kind: cluster.Roles})
		clusterBindings, third := cluster.List[rbacv1.ClusterRoleBinding](r, cluster.Query{Kind: cluster.ClusterRoleBindings})
		bindings, fourth := cluster.List[rbacv1.RoleBinding](r, cluster.Query{Kind: cluster.RoleBindings})
		type roleName struct{ namespace, name string }
		byName := map[roleName]grant{}
		for _, role := range clusterRoles {
			byName[roleName{"", role.Name}] = grant{
				rules: role.Rules, general: slices.Contains([]string{"admin", "edit", "cluster-admin"}, role.Name),
				objects: []cluster.Object{cluster.NewObject(cluster.ClusterRoles, role)},
			}
		}
		for _, role := range roles {
			byName[roleName{role.Namespace, role.Name}] = grant{rules: role.Rules, objects: []cluster.Object{cluster.NewObject(cluster.Roles, role)}}
		}
		g := grants{map[string][]grant{}, cluster.Worst(first, second, third, fourth)}
		bind := func(binding cluster.Object, ref rbacv1.RoleRef, subjects []rbacv1.Subject) {
			role, namespace := byName[roleName{"", ref.Name}], binding.Namespace
			if ref.Kind == cluster.Roles.Kind {
				role = byName[roleName{namespace, ref.Name}]
			}
			role.namespace, role.objects = namespace, append(slices.Clip(role.objects), binding)
			for _, subject := range subjects {
				if subject.Kind == rbacv1.ServiceAccountKind {
					subject.Name = userOf(cmp.Or(subject.Namespace, namespace), subject.Name)
				}
				g.bySubject[subject.Name] = append(g.bySubject[subject.Name], role)
			}
		}
		for _, binding := range clusterBindings {
			bind(cluster.NewObject(cluster.ClusterRoleBindings, binding), binding.RoleRef, binding.Subjects)
		}
		for _, binding := range bindings {
			bind(cluster.NewObject(cluster.RoleBindings, binding), binding.RoleRef, binding.Subjects)
		}
		return g
	})
}

func userOf(namespace, serviceAccount string) string {
	return "system:serviceaccount:" + namespace + ":" + serviceAccount
}

// permission is what RBAC lets a workload do to a resource. A later value says more about whose controller it is.
type permission int

const (
	mayNotUpdate permission = iota
	// mayUpdateAnything comes from a wildcard or a general role.
	mayUpdateAnything
	mayUpdate
	// reconciles also covers the status or finalizers subresource, as only a controller's role does.
	reconciles
)

func writes(rule rbacv1.PolicyRule) bool {
	return slices.ContainsFunc(rule.Verbs, func(verb string) bool { return verb == "update" || verb == "patch" || verb == rbacv1.VerbAll })
}

// permission follows https://github.com/kubernetes/kubernetes/blob/v1.34.3/plugin/pkg/auth/authorizer/rbac/rbac.go
func (g grants) permission(w *workload, resource schema.GroupResource, namespace string) permission {
	best, subresource := mayNotUpdate, false
	for _, subject := range []string{w.user, "system:serviceaccounts:" + w.Namespace, "system:serviceaccounts", "system:authenticated"} {
		for _, grant := range values.Filter(g.bySubject[subject], func(g grant) bool { return g.namespace == "" || g.namespace == namespace }) {
			for _, rule := range values.Filter(grant.rules, writes) {
				namesGroup, all := slices.Contains(rule.APIGroups, resource.Group), slices.Contains(rule.Resources, rbacv1.ResourceAll)
				specific := namesGroup && subject == w.user && !grant.general
				if !namesGroup && !slices.Contains(rule.APIGroups, rbacv1.APIGroupAll) {
					continue
				}
				if covers := all || slices.Contains(rule.Resources, resource.Resource); covers && specific {
					best = mayUpdate
				} else if covers {
					best = max(best, mayUpdateAnything)
				}
				subresource = subresource || (specific && (all || slices.ContainsFunc(rule.Resources, func(name string) bool {
					return name == resource.Resource+"/status" || name == resource.Resource+"/finalizers"
				})))
			}
		}
	}
	if best == mayUpdate && subresource {
		return reconciles
	}
	return best
}

// writesDomain reports whether a workload's own roles let it write an API group that is, or is beneath, a finalizer's domain.
func (g grants) writesDomain(w *workload, domain string) bool {
	// Kubernetes' add-ons have their finalizers under kubernetes.io, and their API groups under k8s.io.
	domain = strings.Replace(domain, ".kubernetes.io", ".k8s.io", 1)
	return slices.ContainsFunc(g.bySubject[w.user], func(grant grant) bool {
		return !grant.general && slices.ContainsFunc(values.Filter(grant.rules, writes), func(rule rbacv1.PolicyRule) bool {
			return slices.ContainsFunc(rule.APIGroups, func(group string) bool {
				return projectOf(group) != "" && (strings.HasSuffix("."+domain, "."+group) || strings.HasSuffix(group, "."+domain))
			})
		})
	})
}

// Needs lists the ServiceAccount of an owner's workload, and the roles and bindings through which it may update an object.
func (o Owner) Needs(r cluster.Reader, object cluster.Object) []cluster.Object {
	account, _ := r.Optional().Get(cluster.ServiceAccounts, o.Workload.Namespace, o.user[strings.LastIndex(o.user, ":")+1:])
	needed := []cluster.Object{account}
	for _, g := range grantsOf(r).bySubject[o.user] {
		alone := grants{bySubject: map[string][]grant{o.user: {g}}}
		if alone.permission(&workload{user: o.user}, object.Kind.GroupResource(), object.Namespace) > mayNotUpdate {
			needed = append(needed, g.objects...)
		}
	}
	return needed
}
