package main

import (
	"context"
	"strings"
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
		return o.completeWith(cmd, func(ctx context.Context, target live.Cluster) ([]string, error) {
			return target.Names(ctx, kind, prefix)
		})
	}
}

// completeObject offers the types, and then the objects of one that are being deleted.
func (o *options) completeObject(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return o.completeWith(cmd, func(ctx context.Context, target live.Cluster) ([]string, error) {
		typeName, name, slashed := strings.Cut(prefix, "/")
		switch {
		case len(args) == 1 && !strings.Contains(args[0], "/"):
			return target.Terminating(ctx, args[0], prefix)
		case len(args) > 0:
			return nil, nil
		case !slashed:
			return target.Types(ctx, prefix)
		}
		names, err := target.Terminating(ctx, typeName, name)
		for i := range names {
			names[i] = typeName + "/" + names[i]
		}
		return names, err
	})
}

type nameLister func(context.Context, live.Cluster) ([]string, error)

func (o *options) completeWith(cmd *cobra.Command, list nameLister) ([]string, cobra.ShellCompDirective) {
	if len(o.dumps) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	target, err := o.connect()
	if err != nil {
		// An error would also take away the subcommands.
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	names, _ := list(ctx, target)
	return names, cobra.ShellCompDirectiveNoFileComp
}

func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, prefix)
	}
}
