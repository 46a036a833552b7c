package owner

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/cause"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Message is what a component has reported about an object since its delete, in its status or in a Warning Event.
// Whoever may write the object or an Event can say anything, so it is never more than reported.
type Message struct {
	// Label says where it stands, such as "Condition Ready=False".
	Label, Reason, Text string
	// Author is the component that an Event names as its writer. It is empty for the object's status, and may be for an Event.
	Author string
	// At is zero for a message without a date.
	At time.Time
	// Waits and Fails go by the wording, and only choose the advice. Taking a failure for a wait merely withholds the removal.
	Waits, Fails bool
	isEvent      bool
}

var (
	soundsWaiting = regexp.MustCompile(`(?i)depend[ea]n|wait(ing|s)? ?(for|on|until|to)|blocked|in ?use|being used|used by|referenced|` +
		`\buntil\b|still (has|have|exist|attached|contain|bound)|not empty|protect(ed|ion)|remaining|paused|draining`)
	soundsTimedOut = regexp.MustCompile(`(?i)(timed out|timeout|while) waiting`)
	soundsFailing  = regexp.MustCompile(`(?i)fail|error|unable|cannot|can't|could ?n[o']t|denied|forbidden|refused|timed? ?out|not found`)
	aboutDeletion  = regexp.MustCompile(`(?i)delet|finaliz|clean ?up|terminat|remov|destroy|deprovision|uninstall|paused`)
)

func (m Message) classified() Message {
	m.Waits = soundsWaiting.MatchString(soundsTimedOut.ReplaceAllString(m.Reason+" "+m.Text, ""))
	m.Fails = !m.Waits && (m.isEvent || soundsFailing.MatchString(m.Reason+" "+m.Text))
	return m
}

func (m Message) content() string { return cmp.Or(m.Text, m.Reason) }

// Quote returns the message as a quotation.
func (m Message) Quote() string { return text.Quote(m.content()) }

// Attributed quotes the message under the name of whoever wrote it.
func (m Message) Attributed() string {
	switch {
	case m.Author != "":
		return text.NameOrQuote(m.Author) + " reports " + m.Quote()
	case m.isEvent:
		return "an Event reports " + m.Quote()
	}
	return "its status reports " + m.Quote()
}

// Edge cites the message. It is quoted unless the summary already does that.
func (m Message) Edge(clock cluster.Clock, from, to api.End, quoted bool) api.Edge {
	fact := m.Label
	if !m.At.IsZero() {
		fact += ", " + clock.Relative(m.At)
	}
	if quoted {
		return cause.Reported(from, to, fact+": "+m.Quote())
	}
	return cause.Reported(from, to, "Source: "+fact)
}

// Messages lists the waits, then the failures, then the rest, each newest first.
func Messages(r cluster.Reader, object cluster.Object) []Message {
	type key struct{ cluster.Ref }
	return cluster.Memo(r, key{object.Ref()}, func() (distinct []Message) {
		all := statusMessages(r.Clock(), object)
		events, _ := cluster.EventsAbout(r, object, cluster.Warnings)
		for _, e := range events {
			if at := cluster.LastSeen(e); e.ReportingController != api.EventController && sinceDelete(r.Clock(), object, at) {
				m := Message{Label: cluster.EventLabel(e), Reason: e.Reason, Text: e.Message, Author: cluster.AuthorOf(e), At: at, isEvent: true}
				all = append(all, m.classified())
			}
		}
		rank := func(m Message) int { return slices.Index([]bool{m.Waits, m.Fails, true}, true) }
		slices.SortStableFunc(all, func(a, b Message) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), b.At.Compare(a.At)) })
		for _, m := range all {
			if !slices.ContainsFunc(distinct, func(d Message) bool { return strings.Contains(m.content(), d.content()) }) {
				distinct = append(distinct, m)
			}
		}
		return distinct
	})
}

func statusMessages(clock cluster.Clock, object cluster.Object) []Message {
	var messages []Message
	for _, c := range conditionsOf(object) {
		m := Message{
			Label: "Condition " + text.NameOrQuote(c.Type), Reason: c.Reason, Text: c.Message,
			At: values.Latest(c.LastTransitionTime.Time, c.LastHeartbeatTime.Time, c.LastUpdateTime.Time),
		}
		if c.Status != "" {
			m.Label += "=" + text.NameOrQuote(string(c.Status))
		}
		// A condition's message changes without its time, so an older one counts if it is about the deletion.
		if m.content() != "" && (sinceDelete(clock, object, c.LastTransitionTime.Time) || aboutDeletion.MatchString(c.Type+c.Reason+c.Message)) {
			messages = append(messages, m.classified())
		}
	}
	status := values.OrZero(cluster.As[cluster.Generic](object)).Status
	m := Message{Label: "Its status", Text: cmp.Or(status.Error.Message, status.FailureMessage, status.ErrorMessage, status.Message)}
	if m.Text != "" && (aboutDeletion.MatchString(m.Text) || m.classified().Waits || !object.Deleting()) {
		messages = append(messages, m.classified())
	}
	return messages
}

func conditionsOf(object cluster.Object) []cluster.Condition {
	switch typed := object.Typed.(type) {
	case *cluster.Generic:
		return typed.Status.Conditions
	case *cluster.Definition:
		return typed.Status.Conditions
	case *corev1.Service:
		return values.Map(typed.Status.Conditions, func(c metav1.Condition) cluster.Condition { return cluster.Condition{Condition: c} })
	}
	return nil
}

func sinceDelete(clock cluster.Clock, object cluster.Object, t time.Time) bool {
	// Controllers date what they write by their own clocks.
	const skew = 5 * time.Second
	return !t.Before(object.Deadline.Add(-skew)) && !clock.InFuture(t)
}

var nameOrKind = regexp.MustCompile(`[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?`)

// Mentions finds the objects that the message names by both kind and name, in the object's namespace or cluster-scoped.
func (m Message) Mentions(r cluster.Reader, about cluster.Object) []cluster.Object {
	terms := sets.New(nameOrKind.FindAllString(strings.ToLower(m.Text), -1)...)
	kinds := sets.New[string]()
	for term := range terms {
		kind, _, _ := strings.Cut(term, ".")
		kinds.Insert(kind)
	}
	var mentioned []cluster.Object
	for _, resource := range cluster.Discover(r).Resources {
		if !kinds.HasAny(strings.ToLower(resource.Kind.Kind), resource.Resource) || resource.Is(cluster.Namespaces) ||
			(resource.Namespaced && about.Namespace == "") {
			continue
		}
		query := cluster.Query{Kind: resource.Kind}
		if resource.Namespaced {
			query.Namespace = about.Namespace
		}
		// One list serves every term, most of which are not names.
		if _, coverage := r.List(query); !coverage.Presumed() {
			continue
		}
		for _, name := range sets.List(terms) {
			if object, _ := r.Get(resource.Kind, query.Namespace, name); object.Exists() && object.Ref() != about.Ref() {
				mentioned = append(mentioned, object)
			}
		}
	}
	return mentioned
}
