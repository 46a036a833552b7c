package view

import (
	"fmt"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
	"github.com/pastgrace/pastgrace/internal/cluster/words"
)

// blindSpots says of which nodes "nothing is stuck" says less than it seems to.
func (p *page) blindSpots(spots explain.BlindSpots) {
	say := func(t tone, format string, nodes []string) {
		if len(nodes) > 0 {
			p.paragraph(indent(0), t, fmt.Sprintf(format, words.Count(len(nodes), "node"), p.names(nodes)))
		}
	}
	p.blank()
	say(yellow, "Not Ready: %s (%s). A pod that is deleted there may stick.", spots.NotReady)
	say(yellow, "No working agent: %s (%s). Containers that outlive their pod go unseen there; kubectl pastgrace doctor says why.",
		spots.WithoutAgent)
	say(faint, "Not known to have a working agent: %s (%s).", spots.Unconfirmed)
}

// looks says which agents answered a request for a fresh look, and what the silence of the others means.
func (p *page) looks(looks []explain.Look, meaning string) {
	var answered, reasons []string
	silent := map[string][]string{}
	for _, look := range looks {
		if look.Answered {
			answered = append(answered, look.Node)
			continue
		}
		if silent[look.Why] == nil {
			reasons = append(reasons, look.Why)
		}
		silent[look.Why] = append(silent[look.Why], look.Node)
	}
	for i, why := range reasons {
		reasons[i] = p.names(silent[why]) + ": " + sentence(why)
	}
	if len(answered) > 0 {
		p.blank()
		p.paragraph(indent(0), faint, fmt.Sprintf("Freshly seen by %s (%s).", words.Count(len(answered), "agent"), p.names(answered)))
	}
	p.bullets(indent(0), "No fresh look, so "+meaning+":", reasons)
}

func (p *page) unseen(unseen []api.Unseen) {
	var lines []string
	for _, u := range unseen {
		lines = append(lines, string(u.Source)+": "+u.Why)
	}
	p.bullets(indent(0), "Could not be read:", lines)
}

func (p *page) judgedAt(clock cluster.Clock) {
	p.paragraph(indent(0), faint, fmt.Sprintf("Judged at %s, by %s.", words.Timestamp(clock.Now), clock.Basis))
}
