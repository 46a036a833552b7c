package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pastgrace/pastgrace/internal/triage"
)

func newAllCommand(o *options) *cobra.Command {
	command := &cobra.Command{
		Use: "all", Short: "Explain stuck objects of every kind, grouped by root cause", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return o.run(cmd.Context(), triage.Scope{Subjects: triage.AllKinds})
		},
	}
	command.Flags().BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "Check every namespace, and cluster-scoped objects")
	command.Flags().BoolVar(&o.progressing, "all", false, "Also list the deletions that are not stuck")
	return command
}

// objectScope takes an object as kubectl does: TYPE/NAME, or TYPE NAME.
func objectScope(args []string) (triage.Scope, error) {
	typeName, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	if len(args) > 2 || typeName == "" || name == "" || strings.Contains(name, "/") || strings.Contains(typeName, ",") {
		return triage.Scope{}, fmt.Errorf("%q is not one object; write TYPE/NAME or TYPE NAME", strings.Join(args, " "))
	}
	return triage.Scope{Subjects: triage.OneObject, Type: typeName, Name: name}, nil
}

// runRoot gives the overview or, with arguments, explains one object.
func (o *options) runRoot(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return o.run(cmd.Context(), triage.Scope{})
	}
	if len(args) == 1 && !strings.Contains(args[0], "/") {
		return fmt.Errorf("unknown command %q for %q; name an object as TYPE/NAME, or use all", args[0], cmd.CommandPath())
	}
	if o.allNamespaces || o.selector != "" || o.node != "" {
		return errors.New("-A, -l and --node choose among many objects, so they cannot be used with TYPE/NAME")
	}
	return o.runObject(cmd.Context(), args...)
}

func (o *options) runObject(ctx context.Context, args ...string) error {
	scope, err := objectScope(args)
	if err != nil {
		return err
	}
	return o.run(ctx, scope)
}

// runNamespace takes the name from -n if there is no argument, and without either explains every terminating namespace.
func (o *options) runNamespace(cmd *cobra.Command, args []string) error {
	if name := cmp.Or(strings.TrimPrefix(strings.Join(args, ""), "namespace/"), *o.kube.Namespace); name != "" {
		return o.runObject(cmd.Context(), "namespace", name)
	}
	return o.run(cmd.Context(), triage.Scope{Subjects: triage.Namespaces})
}
