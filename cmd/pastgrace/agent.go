package main

import (
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/pastgrace/pastgrace/agent"
	"github.com/pastgrace/pastgrace/internal/telemetry"
)

func agentCommand() *cobra.Command {
	var (
		node      nodeFlags
		options   agent.Options
		allowFrom []string
		logFormat string
		verbosity uint8
	)
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Watch this node's pods, and report why each stuck pod is stuck",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err = node.validate(); err != nil {
				return err
			}
			if options.Log, err = telemetry.NewLogger(cmd.ErrOrStderr(), logFormat, verbosity); err != nil {
				return err
			}
			if _, _, err = net.SplitHostPort(options.ListenAddress); err != nil && options.ListenAddress != "" {
				return fmt.Errorf("--listen-address: %w", err)
			}
			for _, written := range allowFrom {
				cidr, err := netip.ParsePrefix(strings.TrimSpace(written))
				if err != nil {
					return fmt.Errorf("--metrics-allow-from: %q is not a CIDR such as 203.0.113.0/24, 203.0.113.7/32 or 2001:db8::/32", written)
				}
				options.MetricsAllowFrom = append(options.MetricsAllowFrom, cidr)
			}
			if options.API, err = node.restConfig(); err != nil {
				return err
			}
			options.NodeName, options.StuckAfter, options.HostRoot = node.Node, node.StuckAfter, node.HostRoot
			options.CRIEndpoint, options.KubeletRoot = node.Layout.CRIEndpoint, node.Layout.KubeletRoot
			options.KubeletUnit, options.RuntimeUnit = node.Layout.KubeletUnit, node.Layout.RuntimeUnit
			options.Log = options.Log.With("node", node.Node)
			klog.SetSlogLogger(options.Log)
			return agent.Run(cmd.Context(), options)
		},
	}
	node.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&options.ListenAddress, "listen-address", ":9757", "address for /metrics, /healthz and /readyz; empty disables the server")
	flags.StringSliceVar(&allowFrom, "metrics-allow-from", nil,
		"CIDRs that may read /metrics, besides loopback, private and 100.64.0.0/10 addresses and the node's pod CIDRs")
	flags.BoolVar(&options.DryRun, "dry-run", false, "write logs and metrics only, and nothing to the cluster")
	flags.BoolVar(&options.NodeCondition, "node-condition", false, "keep the Node condition PodTeardownBlocked, for tools that reboot or replace nodes")
	flags.StringVar(&logFormat, "log-format", "json", "log format: json or text")
	flags.Uint8VarP(&verbosity, "verbosity", "v", 0, "log level; 1 or more also logs each scan")
	return cmd
}
