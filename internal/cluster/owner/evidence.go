package owner

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/profiles"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// The weight of each type of evidence. Each outweighs all the weaker ones together, and a name weighs less than 100.
const (
	byProfile   = 1600
	byRBAC      = 800
	byManager   = 400
	byInstaller = 200
	byPermitted = 100
)

// candidate is a workload, with the evidence that it owns a finalizer.
type candidate struct {
	*workload
	score      int
	grounds    []string
	permission permission
	// provenByRBAC is set if its roles are those of this finalizer's controller.
	provenByRBAC bool
}

func (c *candidate) add(weight int, grounds string) {
	c.score, c.grounds = c.score+weight, append(c.grounds, grounds)
}

// search weighs the evidence about one finalizer on one kind.
type search struct {
	question
	profile profiles.Finalizer
	terms   matchTerms
	grants  grants
	// definition is the kind's CRD, or nil.
	definition *cluster.Definition
}

func newSearch(r cluster.Reader, q question) search {
	s := search{question: q, profile: r.Profiles().Finalizer(q.finalizer.Name, q.kind.GroupKind()), grants: grantsOf(r)}
	if s.terms = termsOf(q, s.profile.Owner.NamedAfterGroup); q.kind.IsCustom() {
		s.definition, _ = cluster.Get[cluster.Definition](r.Optional(), cluster.Definitions, "", q.kind.GroupResource().String())
	}
	return s
}

// best returns the workloads with the strongest evidence, of which there are several in a tie.
func (s search) best(workloads []*workload) []candidate {
	var found []candidate
	for _, w := range workloads {
		if c := s.weigh(w); c.score > 0 {
			found = append(found, c)
		}
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	return values.Filter(found, func(c candidate) bool { return c.score == found[0].score })
}

func (s search) weigh(w *workload) candidate {
	c := candidate{workload: w, permission: s.grants.permission(w, s.kind.GroupResource(), s.namespace)}
	// A kind's controller need not own a finalizer that another project has added.
	ownKind := s.kind.IsCustom() && (!s.terms.foreign || s.profile.Owner.NamedAfterGroup)
	named := s.profile.Owner.Workloads.Match(w.programs...)
	if named {
		c.add(byProfile, "the "+s.profile.Project+" profile names it")
	}
	if s.driver == "" && ((ownKind && c.permission == reconciles) ||
		(!ownKind && c.permission >= mayUpdate && s.grants.writesDomain(w, domainOf(s.finalizer.Name)))) {
		c.provenByRBAC = true
		c.add(byRBAC, "its roles let it update "+s.kind.GroupResource().String())
	}
	// Where the profile or the driver says who it is, whoever added the finalizer is not who removes it.
	if told := len(s.profile.Owner.Workloads) > 0; told && !named && !c.provenByRBAC {
		return candidate{}
	}
	if s.driver == "" && s.addedFinalizer(w) {
		c.add(byManager, "it matches field manager "+text.NameOrQuote(s.finalizer.Manager)+", which added the finalizer")
	}
	score := s.terms.score(w)
	if how := s.installedTogether(w); how != "" && ownKind && !s.terms.isHelper(w) && (c.score+score > 0 || w.mayBeController()) {
		c.add(byInstaller, how+" also installed the CRD")
	}
	if score > 0 {
		c.add(score, "its name matches")
	}
	if c.score > 0 && c.permission > mayNotUpdate {
		c.score += byPermitted
	}
	return c
}

// addedFinalizer relies on client-go, which names the field manager after the program.
func (s search) addedFinalizer(w *workload) bool {
	manager := strings.ToLower(s.finalizer.Manager)
	if manager == "" || genericName.MatchString(manager) || bystander.MatchString(manager) || s.terms.isHelper(w) {
		return false
	}
	return slices.Contains(w.programs, manager) || (strings.Contains(w.Name, "-") && strings.HasSuffix(manager, "-"+w.Name))
}

// packageLabel matches the labels that OLM and clusterctl put on everything that they install.
var packageLabel = regexp.MustCompile(`^operators\.coreos\.com/|^cluster\.x-k8s\.io/provider$`)

// installedTogether names what installed both the workload and the kind's CRD, or is empty.
func (s search) installedTogether(w *workload) string {
	if s.definition == nil {
		return ""
	}
	for _, reference := range w.Owners {
		if slices.ContainsFunc(s.definition.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == reference.UID }) {
			return "its owner, " + reference.Kind + " " + reference.Name + ","
		}
	}
	const release, namespace = "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"
	if own, theirs := w.Typed.GetAnnotations(), s.definition.Annotations; own[release] != "" && own[release] == theirs[release] && own[namespace] == theirs[namespace] {
		return "its Helm release, " + text.NameOrQuote(own[release]) + ","
	}
	for _, key := range slices.Sorted(maps.Keys(w.Labels)) {
		if value, shared := s.definition.Labels[key]; shared && value == w.Labels[key] && packageLabel.MatchString(key) {
			return "its package, labelled " + key + ","
		}
	}
	return ""
}

// basis is seen only where RBAC was read in full, and shows one workload with a controller's rights.
func (s search) basis(best candidate, workloads []*workload) api.Basis {
	rival := func(w *workload) bool { return w != best.workload && s.weigh(w).provenByRBAC }
	if best.provenByRBAC && s.grants.coverage.Presumed() && !slices.ContainsFunc(workloads, rival) {
		return api.BasisSeen
	}
	return api.BasisInferred
}
