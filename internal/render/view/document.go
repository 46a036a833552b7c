package view

import (
	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
)

// document adds to the common JSON form what only the plugin knows.
type document struct {
	api.Document
	JudgedAt   cluster.Clock      `json:"judgedAt"`
	Drain      *drain             `json:"drain,omitempty"`
	BlindSpots explain.BlindSpots `json:"blindSpots,omitzero"`
	Looks      []explain.Look     `json:"looks,omitempty"`
}

func newDocument(answer *explain.Answer) document {
	var findings []api.Finding
	for _, result := range answer.Results() {
		findings = append(findings, result.Finding)
	}
	return document{api.NewDocument(findings, answer.Unseen), answer.Clock, newDrain(answer.Drain), answer.BlindSpots, answer.Looks}
}
