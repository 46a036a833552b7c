package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/pastgrace/pastgrace/internal/cluster/drain"
	"github.com/pastgrace/pastgrace/internal/cluster/live"
	"github.com/pastgrace/pastgrace/internal/render/view"
	"github.com/pastgrace/pastgrace/internal/triage"
)

func newDrainCommand(o *options) *cobra.Command {
	var drains triage.Drains
	command := &cobra.Command{
		Use: "drain NODE... | -l SELECTOR", Short: "Show what blocks a drain, or would block one",
		Long: `Show what blocks the drain of these nodes, or would block it. Nothing is
cordoned or evicted. Each node's agent is asked for a new scan, and the API
server for a dry run of each eviction, unless you pass --fresh=false.

Exit code: 1 if a drain is or would be blocked, otherwise 2 if not everything
could be read, otherwise 0.`,
		Example: `  # Why the drain hangs, or whether it would
  kubectl pastgrace drain worker-1
  # A gate before an upgrade
  kubectl pastgrace drain -l pool=web --delete-emptydir-data
  # Why the node is not scaled down
  kubectl pastgrace drain worker-1 --by cluster-autoscaler`,
		ValidArgsFunction: o.complete(live.Nodes),
		PreRunE:           o.refuseProbe,
		RunE:              func(cmd *cobra.Command, args []string) error { return o.drain(cmd, drains, args) },
	}
	flags := command.Flags()
	flags.StringVarP(&o.selector, "selector", "l", "", "Select the nodes that match this label selector")
	flags.StringVar((*string)(&drains.By), "by", "",
		"Who drains: kubectl, karpenter, cluster-autoscaler, cluster-api, openshift-machine-api or openshift-machine-config "+
			"(default: whichever is draining the node, or else kubectl)")
	flags.BoolVar(&drains.Force, "force", false, "Assume kubectl drain --force")
	flags.BoolVar(&drains.DeleteEmptyDirData, "delete-emptydir-data", false, "Assume kubectl drain --delete-emptydir-data")
	flags.BoolVar(&drains.IgnoreDaemonSets, "ignore-daemonsets", true, "Assume kubectl drain --ignore-daemonsets")
	flags.DurationVar(&drains.Timeout, "timeout", 10*time.Minute,
		"How long the drain may take, which a grace period can outlast; 0 is no limit")
	return command
}

func (o *options) drain(cmd *cobra.Command, drains triage.Drains, nodes []string) (err error) {
	switch {
	case (len(nodes) == 0) == (o.selector == ""):
		return errors.New("name the nodes, or select them with -l, but not both")
	case drains.By != "" && !slices.Contains(drain.Drainers(), drains.By):
		return fmt.Errorf("invalid --by %q: want one of %v", drains.By, drain.Drainers())
	case drains.Timeout < 0:
		return errors.New("--timeout cannot be negative")
	case o.selector != "":
		if drains.Selector, err = labels.Parse(o.selector); err != nil {
			return fmt.Errorf("invalid --selector: %w", err)
		}
	}
	for _, node := range nodes {
		drains.Names = append(drains.Names, strings.TrimPrefix(node, "node/"))
	}
	if !cmd.Flags().Changed("fresh") {
		o.fresh = len(o.dumps) == 0
	}
	forecast, err := ask(cmd.Context(), o, drains)
	if err != nil {
		return err
	}
	blocked := slices.ContainsFunc(forecast.Nodes, triage.NodeForecast.Blocked)
	return cmp.Or(view.WriteDrains(o.streams.Out, forecast, o.style()), outcome(blocked, forecast.Partial))
}
