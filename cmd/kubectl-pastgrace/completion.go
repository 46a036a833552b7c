package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/pastgrace/pastgrace/internal/cluster/live"
	"github.com/pastgrace/pastgrace/internal/render"
)

// completionTimeout keeps an unreachable cluster from hanging the shell.
const completionTimeout = 5 * time.Second

func (o *options) completeFlags(root *cobra.Command) {
	for flag, complete := range map[string]cobra.CompletionFunc{
		"output":    cobra.FixedCompletions(render.FormatNames(), cobra.ShellCompDirectiveNoFileComp),
		"namespace": o.complete(live.Namespaces),
		"node":      o.complete(live.Nodes),
	} {
		cobra.CheckErr(root.RegisterFlagCompletionFunc(flag, complete))
	}
}

func (o *options) complete(kind live.NameKind) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(o.dumps) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		target, err := o.connect()
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		names, err := target.Names(ctx, kind, prefix)
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, prefix)
	}
}
