package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pastgrace/pastgrace/internal/cluster/dump"
	"github.com/pastgrace/pastgrace/internal/forecast"
	"github.com/pastgrace/pastgrace/internal/render/view"
	"github.com/pastgrace/pastgrace/internal/triage"
)

func newForecastCommand(o *options) *cobra.Command {
	var manifest string
	command := &cobra.Command{
		Use: "forecast TYPE/NAME | --manifest FILE", Short: "Show what would hang, and what would be lost, if this were deleted",
		Long: `Show what would hang and what would be lost if an object, or the objects of a
manifest, were deleted, and an order of commands that works. Nothing is changed.
The agents are asked for a new scan, and the API server for dry runs, unless you
pass --fresh=false.

Exit code: 1 if anything would hang or risks a hang, otherwise 2 if not
everything could be read, otherwise 0.`,
		Example: `  kubectl pastgrace forecast ns/shop
  kubectl pastgrace forecast crd/topics.example.com
  helm get manifest kafka | kubectl pastgrace forecast --manifest -`,
		Args: cobra.MaximumNArgs(2), PreRunE: o.refuseProbe,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("fresh") {
				o.fresh = len(o.dumps) == 0
			}
			question, err := o.forecastQuestion(args, manifest)
			if err != nil {
				return err
			}
			answer, err := ask(cmd.Context(), o, question)
			if err != nil {
				return err
			}
			return cmp.Or(view.WriteForecast(o.streams.Out, answer, o.style()), outcome(len(answer.Hangs) > 0, answer.Partial))
		},
	}
	command.Flags().StringVar(&manifest, "manifest", "", "Forecast the deletion of the objects in this file, or in standard input for -")
	return command
}

func (o *options) forecastQuestion(args []string, manifest string) (q forecast.Question, err error) {
	scope := triage.Scope{Subjects: triage.OneObject}
	switch {
	case (len(args) == 0) == (manifest == ""):
		return q, errors.New("name an object as TYPE/NAME, or a file with --manifest, but not both")
	case manifest == dump.Stdin && slices.Contains(o.dumps, dump.Stdin):
		return q, errors.New("--manifest and -f cannot both read standard input")
	case manifest == "":
		if scope, err = objectScope(args); err != nil {
			return q, err
		}
	}
	if scope, err = o.completeScope(scope); err != nil || manifest == "" {
		return forecast.Question{Subjects: []triage.Scope{scope}}, err
	}
	input := o.streams.In
	if manifest != dump.Stdin {
		file, err := os.Open(manifest)
		if err != nil {
			return q, err
		}
		defer file.Close()
		input = file
	}
	if q, err = forecast.FromManifest(input, scope); err != nil {
		return q, fmt.Errorf("--manifest %s: %w", manifest, err)
	}
	return q, nil
}
