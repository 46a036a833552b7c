package explain

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Nothing in the API ties a finalizer to the workload that removes it. This file matches them by name, as a person
// would, and so every answer calls the owner likely.

var controllerQueries = []cluster.Query{{Kind: cluster.Deployments}, {Kind: cluster.StatefulSets}, {Kind: cluster.DaemonSets}}

// candidate is a workload that may own a finalizer.
type candidate struct {
	cluster.Object
	selector       *metav1.LabelSelector
	desired, ready int32
	// names holds its own name and those of its containers. about adds its usual labels and its images.
	names, about string
}

func (q *Inquiry) listCandidates() []candidate {
	var candidates []candidate
	for _, query := range controllerQueries {
		for _, object := range q.Objects(query.Kind, "") {
			c := candidate{Object: object, names: object.Name}
			var pod corev1.PodSpec
			switch w := object.Whole.(type) {
			case *appsv1.Deployment:
				c.selector, pod, c.desired, c.ready = w.Spec.Selector, w.Spec.Template.Spec, ptr.Deref(w.Spec.Replicas, 1), w.Status.ReadyReplicas
			case *appsv1.StatefulSet:
				c.selector, pod, c.desired, c.ready = w.Spec.Selector, w.Spec.Template.Spec, ptr.Deref(w.Spec.Replicas, 1), w.Status.ReadyReplicas
			case *appsv1.DaemonSet:
				c.selector, pod, c.desired, c.ready = w.Spec.Selector, w.Spec.Template.Spec, w.Status.DesiredNumberScheduled, w.Status.NumberReady
			default:
				continue
			}
			for _, container := range pod.Containers {
				c.names += " " + container.Name
				c.about += " " + text.Submatch(imageRepository, container.Image)
			}
			for _, label := range []string{"app", "k8s-app", "app.kubernetes.io/name", "app.kubernetes.io/part-of"} {
				c.about += " " + object.Labels[label]
			}
			if genericName.MatchString(object.Name) {
				c.about += " " + object.Namespace
			}
			c.about = strings.ToLower(c.names + c.about)
			candidates = append(candidates, c)
		}
	}
	return candidates
}

var (
	imageRepository = regexp.MustCompile(`^(?:[^/]*[.:][^/]*/)?([^:@]+)`)
	// genericName matches a name that leaves it to the namespace to say whose the workload is.
	genericName    = regexp.MustCompile(`^(?:(?:csi|controller|manager|operator|attacher|provisioner)-?)+$`)
	controllerName = regexp.MustCompile(`operator|controller|manager`)
	csiController  = regexp.MustCompile(`csi\S*controller|controller\S*csi|attacher|provisioner`)
	// role matches a finalizer that names one of a project's several controllers.
	role      = regexp.MustCompile(`/([a-z0-9]+)-operator$`)
	separator = regexp.MustCompile(`[^a-z0-9]+`)
)

// commonWords say nothing of whose a finalizer is.
var commonWords = strings.Fields(`ai api apps app batch cloud co com core csi de dev do driver finalizer finalizers github infra
	infrastructure io k8s kubernetes net networking openshift operator operators org policy sh sigs storage tech x-k8s`)

// knownOwners names the controllers of the projects whose finalizers do not, by the end of the finalizer's domain.
var knownOwners = []struct {
	domain string
	names  []string
	// hosted marks a controller that a cloud provider may run out of sight.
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

// clues is what a finalizer tells of its owner.
type clues struct {
	// manager is the field manager that added the finalizer, which is often the program's name.
	manager string
	// A workload must mention one of names, the most telling first. Each of extras makes it likelier.
	names, extras []string
	role          string
	looksRight    *regexp.Regexp
	hosted        bool
}

// ownerQuestion is all that the search for an owner depends on.
type ownerQuestion struct {
	finalizer, manager string
	kind               cluster.Kind
	// driver is set for a finalizer of a CSI sidecar.
	driver string
}

func cluesOf(question ownerQuestion) clues {
	c := clues{looksRight: controllerName, role: text.Submatch(role, question.finalizer)}
	if question.driver != "" {
		// Only the first word counts, since one vendor may have several drivers.
		labels := tellingLabels(question.driver)
		return clues{names: labels[:min(len(labels), 1)], extras: labels, looksRight: csiController, hosted: true}
	}
	if !genericName.MatchString(question.manager) {
		c.manager = strings.ToLower(question.manager)
	}
	domain, _, _ := strings.Cut(strings.ToLower(question.finalizer), "/")
	c.extras = separator.Split(strings.ToLower(question.finalizer+" "+question.kind.Group+" "+question.kind.Kind), -1)
	for _, known := range slices.Backward(knownOwners) {
		if strings.HasSuffix("."+domain, "."+known.domain) {
			return clues{manager: c.manager, names: known.names, extras: c.extras, looksRight: regexp.MustCompile(""), hosted: known.hosted}
		}
	}
	if labels := tellingLabels(domain); len(labels) > 0 && strings.Contains(domain, ".") {
		c.names = labels[len(labels)-1:]
	}
	// The kind's group tells too, unless the finalizer is another project's.
	group := tellingLabels(question.kind.Group)
	custom := strings.Contains(question.kind.Group, ".") && !strings.HasSuffix(question.kind.Group, ".k8s.io")
	if custom && (len(c.names) == 0 || slices.Contains(group, c.names[0])) {
		for _, label := range slices.Backward(group) {
			if !slices.Contains(c.names, label) {
				c.names = append(c.names, label)
			}
		}
	}
	return c
}

func tellingLabels(domain string) []string {
	return values.Filter(strings.Split(strings.ToLower(domain), "."), func(label string) bool {
		return len(label) > 1 && !slices.Contains(commonWords, label)
	})
}

// mentions finds a short word only whole, and a long one however it is hyphenated.
func mentions(about, word string) bool {
	const long = 6
	if len(word) >= long {
		return strings.Contains(strings.ReplaceAll(about, "-", ""), strings.ReplaceAll(word, "-", ""))
	}
	return word != "" && slices.Contains(separator.Split(about, -1), word)
}

// score is 0 for a workload that is not the project's controller.
func (c clues) score(w candidate) int {
	const exact, name = 100, 10
	score := 0
	if w.Name == c.manager || (strings.Contains(c.manager, "-") && controllerName.MatchString(c.manager) && mentions(w.about, c.manager)) {
		score = exact
	}
	// A database is often named after its operator, and is then a StatefulSet or has an owner.
	plainlyNamed := slices.Contains(c.names, w.Name) && w.Kind.Is(cluster.Deployments) && len(w.Owners) == 0
	for i, word := range c.names {
		if mentions(w.about, word) && (plainlyNamed || c.looksRight.MatchString(w.names)) {
			score += name * max(1, 2-i)
		}
	}
	if score == 0 {
		return 0
	}
	if plainlyNamed || controllerName.MatchString(w.Name) {
		score += name / 2
	}
	for _, word := range slices.Compact(slices.Sorted(slices.Values(c.extras))) {
		if mentions(w.Name, word) {
			score++
		}
	}
	return score
}

// match returns the likeliest workloads, and those of the same project that have another role.
func (c clues) match(candidates []candidate) (best, related []candidate) {
	top := 1
	for _, w := range candidates {
		switch score := c.score(w); {
		case score > 0 && c.role != "" && !mentions(w.about, c.role):
			related = append(related, w)
		case score > top:
			best, top = []candidate{w}, score
		case score == top:
			best = append(best, w)
		}
	}
	// Of equals, one that is down explains more than one that runs.
	slices.SortStableFunc(best, func(a, b candidate) int { return cmp.Compare(min(a.ready, 1), min(b.ready, 1)) })
	return best, related
}
