package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

func newAllCommand(o *options) *cobra.Command {
	command := &cobra.Command{
		Use: "all", Short: "Explain everything that will not delete, of any kind, grouped by root cause", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context(), cluster.AllView, "") },
	}
	command.Flags().BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "Look in every namespace, and at cluster-scoped objects")
	command.Flags().BoolVar(&o.moving, "all", false, "Also list the deletions that are not stuck")
	return command
}

// splitObject takes an object as kubectl does: TYPE/NAME, or TYPE NAME.
func splitObject(args []string) (typeName, name string, err error) {
	typeName, name, _ = strings.Cut(strings.Join(args, "/"), "/")
	if len(args) > 2 || typeName == "" || name == "" || strings.Contains(name, "/") || strings.Contains(typeName, ",") {
		return "", "", fmt.Errorf("%q is not one object; write TYPE/NAME or TYPE NAME", strings.Join(args, " "))
	}
	return typeName, name, nil
}

// runRoot gives the overview or, with arguments, explains one object.
func (o *options) runRoot(cmd *cobra.Command, args []string) (err error) {
	if len(args) == 0 {
		return o.run(cmd.Context(), cluster.Overview, "")
	}
	if len(args) == 1 && !strings.Contains(args[0], "/") {
		return fmt.Errorf("unknown command %q for %q; name an object as TYPE/NAME, or use all", args[0], cmd.CommandPath())
	}
	if o.allNamespaces || o.selector != "" || o.node != "" {
		return errors.New("-A, -l and --node choose among many objects, so they cannot go with TYPE/NAME")
	}
	var name string
	if o.typeName, name, err = splitObject(args); err != nil {
		return err
	}
	return o.run(cmd.Context(), cluster.ObjectView, name)
}
