package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/render/view"
	"github.com/pastgrace/pastgrace/internal/triage"
)

// maxWidth keeps prose readable on a wide terminal.
const maxWidth = 120

type options struct {
	streams genericiooptions.IOStreams
	kube    *genericclioptions.ConfigFlags

	allNamespaces   bool
	selector        string
	watching        bool
	requestTimeout  string
	node            string
	progressing     bool
	dumps           []string
	takenAt         string
	stuckAfter      time.Duration
	format          render.Format
	fresh           bool
	freshTimeout    time.Duration
	profilePaths    []string
	builtInProfiles bool
}

// run answers a scope, of which only the subjects are set.
func (o *options) run(ctx context.Context, scope triage.Scope) error {
	scope, err := o.completeScope(scope)
	if err != nil {
		return err
	}
	if o.watching {
		return o.watch(ctx, scope)
	}
	answer, err := ask(ctx, o, scope)
	if err != nil {
		return err
	}
	return cmp.Or(view.Write(o.streams.Out, answer, o.style()), outcome(answer.Blocked(), answer.Partial))
}

// outcome carries the exit code of an answer that has been printed.
func outcome(blocked, partial bool) error {
	switch {
	case blocked:
		return errBlocked
	case partial:
		return errors.New("nothing is blocked in what was read, but not everything could be read")
	}
	return nil
}

func (o *options) completeScope(scope triage.Scope) (_ triage.Scope, err error) {
	scope.Namespace, scope.Node, scope.Progressing, scope.Dump = *o.kube.Namespace, o.node, o.progressing || o.fresh, len(o.dumps) > 0
	if o.selector != "" {
		if scope.Selector, err = labels.Parse(o.selector); err != nil {
			return scope, fmt.Errorf("invalid --selector: %w", err)
		}
	}
	// The current context says nothing about a dump.
	if !scope.Dump {
		scope.OwnNamespace, _, err = o.kube.ToRawKubeConfigLoader().Namespace()
	}
	switch {
	case o.allNamespaces:
		scope.Namespace = ""
	case o.node == "" && scope.Subjects != triage.Namespaces:
		scope.Namespace = cmp.Or(scope.Namespace, scope.OwnNamespace)
	}
	return scope, err
}

func (o *options) style() render.Options {
	return render.Options{
		Format: o.format, Color: printers.AllowsColorOutput(o.streams.Out), Width: min(terminalWidth(o.streams.Out), maxWidth),
	}
}

// terminalWidth is 0 for anything but a terminal.
func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok {
		return 0
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return max(width, 0)
}
