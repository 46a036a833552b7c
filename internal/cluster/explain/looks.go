package explain

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/text"
)

// Look is how the request for a fresh look went on one node.
type Look struct {
	Node     string `json:"node"`
	Answered bool   `json:"answered"`
	// Why says why there is no answer.
	Why string `json:"why,omitempty"`
}

// Concerned lists the nodes whose agents know most of what is in scope: those of its terminating pods, and the one that it names.
func Concerned(snapshot *cluster.Snapshot) []string {
	nodes := map[string]bool{snapshot.Scope.Node: true}
	q := newInquiry(snapshot)
	results := q.pods
	if q.Scope.AnyKind() {
		results = func() []Result { return withBeneath(q.followSubjects()) }
	}
	for _, pod := range results() {
		nodes[pod.Node] = true
	}
	delete(nodes, "")
	return slices.Sorted(maps.Keys(nodes))
}

// lookNeeds reads what can tell why an agent has not answered.
func (q *Inquiry) lookNeeds() []cluster.Query {
	for _, err := range q.Looks {
		if agentsFault(err) {
			return q.fleetNeeds()
		}
	}
	return nil
}

func agentsFault(err error) bool {
	return errors.Is(err, cluster.ErrNoAnswer) || errors.Is(err, cluster.ErrNoReport)
}

func (q *Inquiry) looks() []Look {
	var looks []Look
	for _, node := range slices.Sorted(maps.Keys(q.Looks)) {
		looks = append(looks, Look{text.Clean(node), q.Looks.Answered(node), q.whyUnanswered(node)})
	}
	return looks
}

func (q *Inquiry) whyUnanswered(node string) string {
	err := q.Looks[node]
	if err == nil {
		return ""
	}
	if outage := q.agentCase(node).outage(); outage != nil && agentsFault(err) {
		return text.Clean(err.Error() + ". " + outage.summary)
	}
	return text.Clean(err.Error())
}

// askTheNode is the last step for a pod of which no agent speaks.
func (c podCase) askTheNode() catalogue.Template {
	if c.report(c.node.name) != nil && !c.Looks.Asked(c.node.name) {
		return catalogue.AskAgent
	}
	return catalogue.InstallAgent
}

// fresh reports whether a statement comes from the look that was asked for. An answer can repeat an earlier finding
// while a daemon restarts, so its date counts too.
func (c podCase) fresh(s statement) bool {
	const clockSlack = 3 * time.Second
	return s.medium == inReport && c.Looks.Answered(c.node.name) && s.finding.ObservedAt.After(c.Clock.Now.Add(-clockSlack))
}
