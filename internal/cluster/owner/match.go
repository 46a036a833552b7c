package owner

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// This file matches finalizers and workloads by name, as a person would. That is the weakest evidence.

var (
	// genericName matches a name that says nothing of whose the program is.
	genericName    = regexp.MustCompile(`^(?:(?:csi|controller|manager|operator|attacher|provisioner|provider|main|app)-?)+$`)
	controllerName = regexp.MustCompile(`operator|controller|manager`)
	csiController  = regexp.MustCompile(`csi\S*controller|controller\S*csi|attacher|provisioner|snapshotter`)
	csiName        = regexp.MustCompile(`csi`)
	// helperName matches the workloads that a project runs beside its controller.
	helperName = regexp.MustCompile(`(?:^|-)(webhooks?|cainjector|cert-controller|metrics|exporter|monitoring|dashboard|console|ui|rbac)(?:-|$)`)
	// role matches a finalizer that names one of a project's several controllers.
	role = regexp.MustCompile(`/([a-z0-9]+-(?:operator|controller))$`)
)

// commonWords say nothing about whose a finalizer is.
var commonWords = strings.Fields(`api apps app batch cloud cluster co com controller core csi driver github infra infrastructure k8s
kubernetes networking openshift operator operators org policy resources services sigs storage x-k8s`)

// phrase is text that is prepared for repeated searches.
type phrase struct {
	unhyphenated string
	words        []string
}

func unhyphenated(s string) string { return strings.ReplaceAll(strings.ToLower(s), "-", "") }

func newPhrase(s string) phrase { return phrase{unhyphenated(s), wordsOf(s)} }

func wordsOf(s string) []string {
	return strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// mentions finds a short word only whole, and a long one however it is hyphenated.
func (p phrase) mentions(word string) bool {
	const long = 6
	if len(word) >= long {
		return strings.Contains(p.unhyphenated, unhyphenated(word))
	}
	return slices.Contains(p.words, word)
}

func domainOf(finalizer string) string {
	domain, _, _ := strings.Cut(strings.ToLower(finalizer), "/")
	return domain
}

// specificLabels leaves out a domain's top level, and the labels that many projects share.
func specificLabels(domain string) []string {
	labels := strings.Split(strings.ToLower(domain), ".")
	return values.Filter(labels[:len(labels)-1], func(label string) bool {
		return len(label) > 1 && !slices.Contains(commonWords, label) && !strings.Contains(label, "finalizer")
	})
}

// projectOf returns the last specific label of a domain, or "".
func projectOf(domain string) string {
	if parts := specificLabels(domain); len(parts) > 0 {
		return parts[len(parts)-1]
	}
	return ""
}

// SameProject reports whether two API groups belong to one project.
func SameProject(a, b string) bool {
	return a == b || (projectOf(a) != "" && projectOf(a) == projectOf(b))
}

// matchTerms is what a finalizer's name tells of its owner.
type matchTerms struct {
	// A workload must mention one of names, the most specific first. Each of extras makes it likelier.
	names, extras []string
	// group holds the labels of the kind's API group. foreign is set if the finalizer is another project's.
	group   []string
	foreign bool
	// byGroup is set if the owner is known to be named after the group.
	byGroup bool
	// kind is the kind's name, if that is long enough to tell a controller by.
	manager, role, kind string
	isController        *regexp.Regexp
}

func termsOf(q question, byGroup bool) matchTerms {
	if q.driver != "" {
		// Only the first word counts, since one vendor may have several drivers.
		parts := specificLabels(q.driver + ".")
		return matchTerms{names: values.First(parts, 1), extras: parts, isController: csiController}
	}
	t := matchTerms{
		isController: controllerName, manager: strings.ToLower(q.finalizer.Manager), role: text.Submatch(role, q.finalizer.Name), byGroup: byGroup,
		extras: sets.List(sets.New(wordsOf(q.finalizer.Name + " " + q.kind.Group + " " + q.kind.Kind)...)),
	}
	if q.kind.IsCustom() {
		t.group = specificLabels(q.kind.Group)
	}
	labels := values.Filter(specificLabels(domainOf(q.finalizer.Name)), func(label string) bool { return label != strings.ToLower(q.kind.Kind) })
	for _, label := range slices.Backward(labels) {
		// A product is often named like its project.
		const stem = 4
		if len(t.names) == 0 || (len(label) > stem && strings.HasPrefix(t.names[0], label[:stem])) {
			t.names = append(t.names, label)
		}
	}
	t.foreign = len(t.names) > 0 && !slices.Contains(values.Map(t.group, unhyphenated), unhyphenated(t.names[0]))
	if telling := 12; t.group != nil && !t.foreign && len(q.kind.Kind) >= telling {
		t.kind = strings.ToLower(q.kind.Kind)
	}
	for _, label := range slices.Backward(t.group) {
		if !t.foreign && !slices.Contains(t.names, label) {
			t.names = append(t.names, label)
		}
	}
	return t
}

func (t matchTerms) isHelper(w *workload) bool {
	job := text.Submatch(helperName, w.Name)
	return job != "" && !slices.Contains(t.extras, job)
}

// score is 0 for a workload that is not named like the finalizer's controller, and otherwise below 100.
func (t matchTerms) score(w *workload) int {
	const term = 10
	score := 0
	switch {
	case t.role != "" && slices.Contains(w.programs, t.role) && (len(t.names) == 0 || w.vendors.mentions(t.names[0]) || w.about.mentions(t.names[0])):
		score = 4 * term
	case t.isHelper(w), t.role != "" && !w.about.mentions(wordsOf(t.role)[0]):
		return 0
	case t.byGroup || (t.foreign && t.manager != "" && !controllerName.MatchString(t.manager) && w.name.mentions(t.manager)):
		// A library's finalizer, which each program that uses the library removes from its own kinds.
		if score = 2 * term * min(3, len(values.Filter(t.group, w.about.mentions))); t.byGroup && !slices.ContainsFunc(values.First(t.group, 1), w.about.mentions) {
			score /= 4
		}
	}
	if score == 0 && !t.byGroup {
		score = t.scoreProject(w, term)
	}
	if score == 0 {
		return 0
	}
	whole := func(word string) bool { return slices.Contains(w.name.words, word) }
	return score + min(len(values.Filter(t.extras, w.name.mentions))+len(values.Filter(t.extras, whole)), term)
}

// isAnotherProduct reports whether both a workload and its image are named after something that the finalizer does not
// mention. A vendor has many products, and puts its own name on each.
func (t matchTerms) isAnotherProduct(w *workload) bool {
	mentioned := strings.Join(t.extras, "")
	return t.group != nil && slices.ContainsFunc(w.name.words, func(word string) bool {
		known := genericName.MatchString(word) || slices.Contains(commonWords, word) || strings.Contains(mentioned, word[:min(len(word), 6)])
		return !known && len(word) > 3 && slices.Contains(w.images.words, word) && !slices.ContainsFunc(t.names, w.images.mentions)
	})
}

func (t matchTerms) scoreProject(w *workload, term int) (score int) {
	// A database is often named after its operator, and is then a StatefulSet or has an owner.
	plainlyNamed := w.Kind.Is(cluster.Deployments) && len(w.Owners) == 0 && slices.ContainsFunc(t.names, func(name string) bool {
		return slices.ContainsFunc(w.programs, func(program string) bool { return unhyphenated(program) == unhyphenated(name) })
	})
	// "manager" is what most operators call their container, and also a job in some databases.
	programs := values.Filter(w.programs, func(program string) bool { return program != "manager" || w.Kind.Is(cluster.Deployments) })
	if (!plainlyNamed && !t.isController.MatchString(strings.Join(programs, " "))) || t.isAnotherProduct(w) {
		return 0
	}
	if t.kind != "" && w.about.mentions(t.kind) {
		score += term
	}
	for i, word := range values.First(t.names, 3) {
		if w.about.mentions(word) {
			score += term * max(1, 2-i)
		} else if w.Namespace == word || w.Namespace == word+"-system" {
			score += term / 2
		}
	}
	if score == 0 && controllerName.MatchString(w.Name) && !genericName.MatchString(t.manager) && strings.HasPrefix(w.Name, t.manager+"-") {
		score = term / 2
	}
	if score > 0 && (plainlyNamed || controllerName.MatchString(w.Name)) {
		score += term / 2
	}
	return score
}
