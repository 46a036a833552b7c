package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/diagnosis"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/text"
)

const exitCodes = "Exits 1 if a pod is blocked, otherwise 2 if the pods could not be listed, otherwise 0."

// reportFlags are shared by check and replay, which print the same report.
type reportFlags struct {
	format render.Format
	all    bool
}

func (f *reportFlags) register(cmd *cobra.Command) {
	registerFormat(cmd, &f.format)
	cmd.Flags().BoolVar(&f.all, "all", false, "also show pods that are terminating but not stuck")
}

type nodeDocument struct {
	api.Document
	NodeProblem string `json:"nodeProblem,omitempty"`
}

// print diagnoses the evidence and prints the report. Its error is the command's outcome.
func (f *reportFlags) print(w io.Writer, seen evidence.Evidence) error {
	report := diagnosis.Diagnose(seen)
	blocked := slices.DeleteFunc(slices.Clone(report.Findings), func(f api.Finding) bool { return !f.Blocked() })
	shown := blocked
	if f.all {
		shown = report.Findings
	}
	document := nodeDocument{api.NewDocument(shown, diagnosis.Unseen(seen.Current)), report.NodeProblem}
	var err error
	if f.format.Structured() {
		err = render.Encode(w, f.format, document)
	} else {
		err = f.printText(w, document, headline(seen, len(blocked), len(report.Findings)-len(blocked)))
	}
	switch {
	case err != nil:
		return err
	case len(blocked) > 0:
		return errFound
	case seen.Current.PodsListed:
		return nil
	}
	for _, unseen := range document.Unseen {
		if unseen.Source == api.SourceAPIServer {
			return errors.New("could not list the node's pods: " + unseen.Why)
		}
	}
	return errors.New("could not list the node's pods")
}

func headline(seen evidence.Evidence, blocked, moving int) string {
	node := text.Clean(seen.Node)
	if !seen.Current.PodsListed {
		return fmt.Sprintf("Node %s: could not list the terminating pods. The runtime shows %d that cannot be stopped.", node, blocked)
	}
	return fmt.Sprintf("Node %s: %d stuck, %d terminating normally.", node, blocked, moving)
}

func (f *reportFlags) printText(w io.Writer, document nodeDocument, headline string) error {
	fmt.Fprintln(w, headline)
	if document.NodeProblem != "" {
		fmt.Fprintf(w, "%s.\n", document.NodeProblem)
	}
	if len(document.Findings) == 0 {
		for _, unseen := range document.Unseen {
			fmt.Fprintf(w, "Could not read %s: %s\n", unseen.Source, unseen.Why)
		}
	}
	for _, finding := range document.Findings {
		fmt.Fprintln(w)
		if err := render.WriteFinding(w, finding, f.format == render.Wide); err != nil {
			return err
		}
	}
	return nil
}
