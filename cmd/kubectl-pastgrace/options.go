package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/profiles"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/render/view"
	"github.com/pastgrace/pastgrace/internal/text"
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
	stuckAfterGiven bool
	saveTo          string
	probe           probeOptions

	// load sets these. dump stays nil for a live cluster.
	loaded bool
	known  profiles.Set
	dump   *cluster.Snapshot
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
	return cmp.Or(view.Write(o.streams.Out, answer, o.style()), answer.Missing, outcome(answer.Blocked(), answer.Partial))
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
	scope.Namespace, scope.Node, scope.Progressing = *o.kube.Namespace, o.node, o.progressing || o.fresh
	if o.selector != "" {
		if scope.Selector, err = labels.Parse(o.selector); err != nil {
			return scope, fmt.Errorf("invalid --selector: %w", err)
		}
	}
	// The current context says nothing about a dump.
	switch err = o.load(); {
	case err != nil:
	case o.dump == nil:
		scope.OwnNamespace, _, err = o.kube.ToRawKubeConfigLoader().Namespace()
	case o.dump.Origin != nil:
		scope.OwnNamespace, scope.Dump = o.dump.Origin.Namespace, o.dump.Origin.FromDump
	default:
		scope.Dump = true
	}
	switch {
	case o.allNamespaces:
		scope.Namespace = ""
	case o.node == "" && scope.Subjects != triage.Namespaces:
		scope.Namespace = cmp.Or(scope.Namespace, scope.OwnNamespace)
	}
	return scope, err
}

// confirm asks a question on the terminal.
func (o *options) confirm(action string) error {
	fmt.Fprintf(o.streams.ErrOut, "\n%s? Type yes to confirm: ", text.Clean(action))
	answer, err := bufio.NewReader(o.streams.In).ReadString('\n')
	if strings.TrimSpace(answer) == "yes" {
		return nil
	}
	if errors.Is(err, io.EOF) {
		return errors.New("standard input ended without a confirmation, which release takes as --yes; nothing was changed")
	}
	return errors.New("not confirmed; nothing was changed")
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
