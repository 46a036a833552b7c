package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
	"github.com/pastgrace/pastgrace/internal/cluster/live"
	"github.com/pastgrace/pastgrace/internal/render/view"
)

func newDrainCommand(o *options) *cobra.Command {
	var drain explain.Drain
	command := &cobra.Command{
		Use: "drain NODE... | -l SELECTOR", Short: "Say what holds a drain or, before one, what would",
		Long: `Say what holds the drain of these nodes or, before one, what would. It cordons and evicts nothing.

It asks each node's agent for a fresh look, unless given --fresh=false.
It exits 1 if anything holds a drain or would, otherwise 2 if it could not look, otherwise 0.`,
		Example: `  kubectl pastgrace drain worker-1                            # why it hangs, or whether it would
  kubectl pastgrace drain -l pool=web --delete-emptydir-data   # a gate before an upgrade
  kubectl pastgrace drain worker-1 --by cluster-autoscaler     # why it is not scaled down`,
		ValidArgsFunction: o.complete(live.Nodes),
		PreRunE:           o.refuseWatch,
		RunE:              func(cmd *cobra.Command, args []string) error { return o.drain(cmd, drain, args) },
	}
	flags := command.Flags()
	flags.StringVarP(&o.selector, "selector", "l", "", "Take the nodes that match this label selector")
	flags.StringVar((*string)(&drain.By), "by", "",
		"Who drains: kubectl, karpenter, cluster-autoscaler or cluster-api (default: whoever is at it, or else kubectl)")
	flags.BoolVar(&drain.Force, "force", false, "Assume kubectl drain --force")
	flags.BoolVar(&drain.DeleteEmptyDirData, "delete-emptydir-data", false, "Assume kubectl drain --delete-emptydir-data")
	flags.BoolVar(&drain.IgnoreDaemonSets, "ignore-daemonsets", true, "Assume kubectl drain --ignore-daemonsets")
	flags.DurationVar(&drain.Timeout, "timeout", 10*time.Minute,
		"How long the drain may take, which a grace period can outlast; 0 is no limit")
	return command
}

func (o *options) drain(cmd *cobra.Command, drain explain.Drain, nodes []string) (err error) {
	switch {
	case (len(nodes) == 0) == (o.selector == ""):
		return errors.New("name the nodes, or select them with -l, but not both")
	case drain.By != "" && !slices.Contains(explain.Drainers(), drain.By):
		return fmt.Errorf("invalid --by %q: want one of %v", drain.By, explain.Drainers())
	case drain.Timeout < 0:
		return errors.New("--timeout cannot be negative")
	case o.selector != "":
		if drain.Selector, err = labels.Parse(o.selector); err != nil {
			return fmt.Errorf("invalid --selector: %w", err)
		}
	}
	for _, node := range nodes {
		drain.Names = append(drain.Names, strings.TrimPrefix(node, "node/"))
	}
	if !cmd.Flags().Changed("fresh") {
		o.fresh = len(o.dumps) == 0
	}
	snapshot, err := o.read(cmd.Context(), question{cluster.Scope{StuckAfter: o.stuckAfter}, drain.Needs, drain.Concerned})
	if err != nil {
		return err
	}
	forecast, err := drain.Forecast(snapshot)
	if err != nil {
		return err
	}
	switch err := view.WriteForecast(o.streams.Out, forecast, o.style()); {
	case err != nil:
		return err
	case forecast.Held():
		return errBlocked
	case forecast.Partial:
		return errors.New("no obstacle is in what was read, but not everything could be read")
	}
	return nil
}
