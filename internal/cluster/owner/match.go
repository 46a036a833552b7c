package owner

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Nothing in the API ties a finalizer to the workload that removes it. This file matches them by name, as a person
// would, so every answer calls the owner likely.

var (
	// genericName matches a name that leaves it to the namespace to say whose the workload is.
	genericName    = regexp.MustCompile(`^(?:(?:csi|controller|manager|operator|attacher|provisioner)-?)+$`)
	controllerName = regexp.MustCompile(`operator|controller|manager`)
	csiController  = regexp.MustCompile(`csi\S*controller|controller\S*csi|attacher|provisioner`)
	csiName        = regexp.MustCompile(`csi`)
	anyName        = regexp.MustCompile(``)
	// role matches a finalizer that names one of a project's several controllers.
	role = regexp.MustCompile(`/([a-z0-9]+)-operator$`)
)

// commonWords say nothing about whose a finalizer is.
var commonWords = strings.Fields(`ai api apps app batch cloud co com core csi de dev do driver finalizer finalizers github infra
infrastructure io k8s kubernetes net networking openshift operator operators org policy sh sigs storage tech x-k8s`)

// knownOwners names the controllers of the projects whose finalizers do not, by the end of the finalizer's domain.
var knownOwners = []struct {
	domain string
	names  []string
	// hosted marks a controller that a cloud provider may run outside the cluster.
	hosted bool
}{
	{"service.kubernetes.io", []string{"cloud-controller", "cloud-provider", "ccm"}, true},
	{"gke.io", []string{"glbc", "ingress-gce"}, true},
	{"k8s.aws", []string{"aws-load-balancer", "alb-ingress"}, false},
	{"networking.k8s.aws", []string{"network-policy-controller"}, true},
	{"eks.amazonaws.com", []string{"eks-auto-mode"}, true},
	{"snapshot.storage.kubernetes.io", []string{"snapshot-controller"}, true},
	{"machine.cluster.x-k8s.io", []string{"capi-controller"}, false},
	{"cluster.cluster.x-k8s.io", []string{"capi-controller"}, false},
	{"machine.openshift.io", []string{"machine-api-controllers"}, false},
	{"operators.coreos.com", []string{"olm-operator"}, false},
	{"argocd.argoproj.io", []string{"application-controller"}, false},
	{"cattle.io", []string{"rancher", "cattle-cluster-agent"}, false},
	{"fluxcd.io", []string{"flux"}, false},
	{"karpenter.sh", []string{"karpenter"}, true},
	{"karpenter.k8s.aws", []string{"karpenter"}, true},
}

// phrase is text that is prepared for repeated searches.
type phrase struct {
	unhyphenated string
	words        []string
}

func newPhrase(s string) phrase {
	return phrase{strings.ReplaceAll(strings.ToLower(s), "-", ""), wordsOf(s)}
}

func wordsOf(s string) []string {
	return strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// mentions finds a short word only whole, and a long one however it is hyphenated.
func (p phrase) mentions(word string) bool {
	const long = 6
	if len(word) >= long {
		return strings.Contains(p.unhyphenated, strings.ReplaceAll(word, "-", ""))
	}
	return slices.Contains(p.words, word)
}

// matchTerms is what a finalizer tells of its owner.
type matchTerms struct {
	// manager is the field manager that added the finalizer, which is often the program's name.
	manager string
	// A workload must mention one of names, the most specific first. Each of extras makes it likelier.
	names, extras []string
	role          string
	isController  *regexp.Regexp
	hosted        bool
}

func termsOf(q question) matchTerms {
	if q.driver != "" {
		// Only the first word counts, since one vendor may have several drivers.
		parts := specificLabels(q.driver)
		return matchTerms{names: values.First(parts, 1), extras: parts, isController: csiController, hosted: true}
	}
	t := matchTerms{isController: controllerName, extras: sets.List(sets.New(wordsOf(q.finalizer.Name + " " + q.kind.Group + " " + q.kind.Kind)...))}
	if !genericName.MatchString(q.finalizer.Manager) {
		t.manager = strings.ToLower(q.finalizer.Manager)
	}
	domain, _, _ := strings.Cut(strings.ToLower(q.finalizer.Name), "/")
	for _, known := range slices.Backward(knownOwners) {
		if strings.HasSuffix("."+domain, "."+known.domain) {
			t.names, t.isController, t.hosted = known.names, anyName, known.hosted
			return t
		}
	}
	if t.role = text.Submatch(role, q.finalizer.Name); projectOf(domain) != "" {
		t.names = []string{projectOf(domain)}
	}
	// The kind's group counts too, unless the finalizer is another project's.
	group := specificLabels(q.kind.Group)
	custom := strings.Contains(q.kind.Group, ".") && !strings.HasSuffix(q.kind.Group, ".k8s.io")
	if custom && (len(t.names) == 0 || slices.Contains(group, t.names[0])) {
		for _, label := range slices.Backward(group) {
			if !slices.Contains(t.names, label) {
				t.names = append(t.names, label)
			}
		}
	}
	return t
}

func specificLabels(domain string) []string {
	return values.Filter(strings.Split(strings.ToLower(domain), "."), func(label string) bool {
		return len(label) > 1 && !slices.Contains(commonWords, label)
	})
}

// projectOf returns the last specific label of a domain, or "".
func projectOf(domain string) string {
	if parts := specificLabels(domain); len(parts) > 0 && strings.Contains(domain, ".") {
		return parts[len(parts)-1]
	}
	return ""
}

// score is 0 for a workload that is not the project's controller.
func (t matchTerms) score(w *workload) int {
	const exact, name = 100, 10
	score := 0
	if w.Name == t.manager || (strings.Contains(t.manager, "-") && w.about.mentions(t.manager) && controllerName.MatchString(t.manager)) {
		score = exact
	}
	// A database is often named after its operator, and is then a StatefulSet or has an owner.
	plainlyNamed := slices.Contains(t.names, w.Name) && w.Kind.Is(cluster.Deployments) && len(w.Owners) == 0
	for i, word := range t.names {
		if w.about.mentions(word) && (plainlyNamed || t.isController.MatchString(w.names)) {
			score += name * max(1, 2-i)
		}
	}
	if score == 0 {
		return 0
	}
	if plainlyNamed || controllerName.MatchString(w.Name) {
		score += name / 2
	}
	return score + len(values.Filter(t.extras, w.name.mentions))
}

// match returns the likeliest workloads, and those of the same project that have another role.
func (t matchTerms) match(candidates []*workload) (best, related []*workload) {
	top := 1
	for _, w := range candidates {
		switch score := t.score(w); {
		case score > 0 && t.role != "" && !w.about.mentions(t.role):
			related = append(related, w)
		case score > top:
			best, top = []*workload{w}, score
		case score == top:
			best = append(best, w)
		}
	}
	// Of equals, one that is down explains more than one that runs.
	slices.SortStableFunc(best, func(a, b *workload) int { return cmp.Compare(min(a.ready, 1), min(b.ready, 1)) })
	return best, related
}
