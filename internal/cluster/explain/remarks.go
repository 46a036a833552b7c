package explain

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
	"github.com/pastgrace/pastgrace/internal/values"
)

// remark is what some component has said of an object since its delete, in its status or in a Warning Event. It is only
// ever reported: whoever may write the object or an Event can say anything.
type remark struct {
	// label says where, such as "Condition Ready=False".
	label, reason, message string
	// author is the component that an Event names as its writer. It is empty for the object's status, and may be for an Event.
	author string
	// at is zero for a remark without a date.
	at      time.Time
	warning bool
}

// A remark is sorted by its wording only to choose the advice. Taking a failure for a wait merely withholds the removal.
var (
	soundsWaiting = regexp.MustCompile(`(?i)depend[ea]n|wait(ing|s)? ?(for|on|until|to)|blocked|in ?use|being used|used by|referenced|` +
		`\buntil\b|still (has|have|exist|attached|contain|bound)|not empty|protect(ed|ion)|remaining|paused|draining`)
	soundsTimedOut = regexp.MustCompile(`(?i)(timed out|timeout|while) waiting`)
	soundsFailing  = regexp.MustCompile(`(?i)fail|error|unable|cannot|can't|could ?n[o']t|denied|forbidden|refused|timed? ?out|not found`)
	aboutDeletion  = regexp.MustCompile(`(?i)delet|finaliz|clean ?up|terminat|remov|destroy|deprovision|uninstall|paused`)
)

func (r remark) waits() bool {
	return soundsWaiting.MatchString(soundsTimedOut.ReplaceAllString(r.reason+" "+r.message, ""))
}

func (r remark) fails() bool {
	return !r.waits() && (r.warning || soundsFailing.MatchString(r.reason+" "+r.message))
}

func (r remark) quote() string { return words.Quote(cmp.Or(r.message, r.reason)) }

// attributed quotes the remark under the name of whoever wrote it.
func (r remark) attributed() string {
	switch {
	case r.author != "":
		return r.author + " reports " + r.quote()
	case r.warning:
		return "an Event reports " + r.quote()
	}
	return "its status reports " + r.quote()
}

var componentShape = regexp.MustCompile(`^[\w./:-]{1,128}$`)

// authorOf keeps free text in an Event's component from passing for our own words.
func authorOf(event *corev1.Event) string {
	if author := cluster.AuthorOf(event); author != "" && !componentShape.MatchString(author) {
		return words.Quote(author)
	}
	return cluster.AuthorOf(event)
}

func eventLabel(event *corev1.Event) string {
	if author := authorOf(event); author != "" {
		return "Event " + reasonOrQuote(event.Reason) + " from " + author
	}
	return "Event " + reasonOrQuote(event.Reason)
}

func (c objectCase) remarkEdge(r remark, to api.End, withText bool) api.Edge {
	fact := r.label
	if !r.at.IsZero() {
		fact += ", " + c.Clock.Relative(r.at)
	}
	if withText {
		return reported(c.object.End(), to, fact+": "+r.quote())
	}
	return reported(c.object.End(), to, fact+", says so")
}

// remarks lists the waits, then the failures, then the rest, each newest first.
func (c objectCase) remarks() []remark {
	var remarks []remark
	for _, condition := range c.conditions() {
		r := remark{
			label:  "Condition " + reasonOrQuote(condition.Type),
			reason: condition.Reason, message: condition.Message,
			at: values.Latest(condition.LastTransitionTime.Time, condition.LastHeartbeatTime.Time, condition.LastUpdateTime.Time),
		}
		if condition.Status != "" {
			r.label += "=" + reasonOrQuote(string(condition.Status))
		}
		// A condition's message changes without its time, so an older one counts if it speaks of the deletion.
		current := c.sinceDelete(condition.LastTransitionTime.Time) || aboutDeletion.MatchString(condition.Type+r.reason+r.message)
		if current && r.reason+r.message != "" {
			remarks = append(remarks, r)
		}
	}
	if generic := cluster.As[cluster.Generic](c.object); generic != nil {
		status := generic.Status
		r := remark{label: "Its status", message: cmp.Or(status.Error.Message, status.FailureMessage, status.ErrorMessage, status.Message)}
		if aboutDeletion.MatchString(r.message) || r.waits() {
			remarks = append(remarks, r)
		}
	}
	for _, event := range c.warningEvents() {
		remarks = append(remarks, remark{eventLabel(event), event.Reason, event.Message, authorOf(event), cluster.LastSeen(event), true})
	}
	rank := func(r remark) int { return slices.Index([]bool{r.waits(), r.fails(), true}, true) }
	slices.SortStableFunc(remarks, func(a, b remark) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), b.at.Compare(a.at)) })
	var distinct []remark
	for _, r := range remarks {
		if !slices.ContainsFunc(distinct, func(d remark) bool { return strings.Contains(r.quote(), strings.Trim(d.quote(), "“”")) }) {
			distinct = append(distinct, r)
		}
	}
	return distinct
}

func (c objectCase) conditions() []cluster.Condition {
	switch whole := c.object.Whole.(type) {
	case *cluster.Generic:
		return whole.Status.Conditions
	case *cluster.Definition:
		return whole.Status.Conditions
	case *corev1.Service:
		var conditions []cluster.Condition
		for _, condition := range whole.Status.Conditions {
			conditions = append(conditions, cluster.Condition{Condition: condition})
		}
		return conditions
	}
	return nil
}

func (c objectCase) sinceDelete(t time.Time) bool {
	// Controllers date what they write by their own clocks.
	const skew = 5 * time.Second
	return !t.Before(c.object.Deadline.Add(-skew)) && !c.Clock.InFuture(t)
}

// warningEvents lists those since the delete. The Events of a cluster-scoped object are in the default namespace.
func (c objectCase) warningEvents() []*corev1.Event {
	home := cmp.Or(c.object.Namespace, metav1.NamespaceDefault)
	query := eventQuery(home, "type", corev1.EventTypeWarning, cluster.Everything)
	if c.Scope.View == cluster.AllView && c.Scope.Includes(home) {
		query = eventQuery(c.Scope.Namespace, "type", corev1.EventTypeWarning, cluster.AboutDeletions)
	}
	c.read(query)
	events := c.warningsByObject()[objectKey{c.object.Kind.Kind, c.object.Namespace, c.object.Name, ""}]
	return values.Filter(events, func(e *corev1.Event) bool {
		sameObject := e.InvolvedObject.UID == "" || e.InvolvedObject.UID == c.object.UID
		return sameObject && e.Namespace == home && e.ReportingController != api.EventController && c.sinceDelete(cluster.LastSeen(e))
	})
}

func (q *Inquiry) indexWarnings() map[objectKey][]*corev1.Event {
	byObject := map[objectKey][]*corev1.Event{}
	for _, event := range cluster.List[corev1.Event](q.Snapshot, cluster.Events, "") {
		if about := event.InvolvedObject; event.Type == corev1.EventTypeWarning {
			key := objectKey{about.Kind, about.Namespace, about.Name, ""}
			byObject[key] = append(byObject[key], event)
		}
	}
	return byObject
}

var nameOrKind = regexp.MustCompile(`[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?`)

// mentioned finds the objects that a remark names by both kind and name, beside the object or cluster-wide.
func (c objectCase) mentioned(r remark) []cluster.Object {
	said := nameOrKind.FindAllString(strings.ToLower(r.message), -1)
	if !c.Dump {
		c.read(discoveryQuery)
	}
	var objects []cluster.Object
	for _, resource := range c.resources() {
		isKind := func(word string) bool {
			word, _, _ = strings.Cut(word, ".")
			return word == strings.ToLower(resource.Kind.Kind) || word == resource.Resource
		}
		if !slices.ContainsFunc(said, isKind) || (resource.Namespaced && c.object.Namespace == "") || resource.Is(cluster.Namespaces) {
			continue
		}
		query := cluster.Query{Kind: resource.Kind}
		if resource.Namespaced {
			query.Namespace = c.object.Namespace
		}
		c.read(query)
		for _, name := range slices.Compact(slices.Sorted(slices.Values(said))) {
			if object, exists := c.Object(query.Kind, query.Namespace, name); exists && keyOf(object) != keyOf(c.object) {
				objects = append(objects, object)
			}
		}
	}
	return objects
}
