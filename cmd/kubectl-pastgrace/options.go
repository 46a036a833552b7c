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

	sharedrender "github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/triage"
	"github.com/pastgrace/pastgrace/internal/triage/dump"
	"github.com/pastgrace/pastgrace/internal/triage/live"
	"github.com/pastgrace/pastgrace/internal/triage/render"
	"github.com/pastgrace/pastgrace/internal/version"
)

// maxWidth keeps prose readable on a wide terminal.
const maxWidth = 120

type options struct {
	streams genericiooptions.IOStreams
	kube    *genericclioptions.ConfigFlags

	allNamespaces bool
	selector      string
	node          string
	moving        bool
	dumps         []string
	takenAt       string
	stuckAfter    time.Duration
	format        sharedrender.Format
}

func (o *options) run(ctx context.Context, view triage.View, name string) error {
	scope, err := o.scope(view, name)
	if err != nil {
		return err
	}
	progress := render.NewProgress(o.streams.ErrOut, terminalWidth(o.streams.ErrOut) > 0, time.Now)
	var snapshot *triage.Snapshot
	if len(o.dumps) > 0 {
		snapshot, err = o.readDump(scope, progress)
	} else {
		snapshot, err = o.readCluster(ctx, scope, progress)
	}
	progress.Done()
	if err != nil {
		return err
	}
	report, err := triage.Judge(snapshot, scope)
	if err != nil {
		return err
	}
	style := render.Options{Format: o.format, Color: printers.AllowsColorOutput(o.streams.Out), Width: min(terminalWidth(o.streams.Out), maxWidth)}
	if err := render.Write(o.streams.Out, report, style); err != nil {
		return err
	}
	if report.Blocked() {
		return errBlocked
	}
	return nil
}

func (o *options) scope(view triage.View, name string) (scope triage.Scope, err error) {
	scope = triage.Scope{View: view, Namespace: *o.kube.Namespace, Node: o.node, StuckAfter: o.stuckAfter, Moving: o.moving}
	if o.stuckAfter < 0 {
		return scope, errors.New("--stuck-after cannot be negative")
	}
	if o.takenAt != "" && len(o.dumps) == 0 {
		return scope, errors.New("--at says when a dump was taken, so it needs -f")
	}
	if o.selector != "" {
		if scope.Selector, err = labels.Parse(o.selector); err != nil {
			return scope, fmt.Errorf("invalid --selector: %w", err)
		}
	}
	switch {
	case view == triage.NamespaceView:
		scope.Namespace = cmp.Or(name, scope.Namespace)
		return scope, nil
	case view == triage.PodView && name == "":
		return scope, errors.New("the pod's name is empty")
	case o.allNamespaces:
		scope.Namespace = ""
	case len(o.dumps) == 0 && o.node == "":
		// The current context says nothing of a dump, and a drain spans namespaces.
		scope.Namespace, _, err = o.kube.ToRawKubeConfigLoader().Namespace()
	}
	scope.Pod = name
	return scope, err
}

func (o *options) readDump(scope triage.Scope, progress *render.Progress) (_ *triage.Snapshot, err error) {
	source := dump.Dump{Paths: o.dumps, Stdin: o.streams.In, Now: time.Now(), Progress: progress.Update}
	if o.takenAt != "" {
		if source.TakenAt, err = time.Parse(time.RFC3339, o.takenAt); err != nil {
			return nil, fmt.Errorf("invalid --at %q: want a time with its zone, such as 2025-03-01T10:05:00Z", o.takenAt)
		}
	}
	return source.Read(scope)
}

func (o *options) readCluster(ctx context.Context, scope triage.Scope, progress *render.Progress) (*triage.Snapshot, error) {
	cluster, err := o.cluster()
	if err != nil {
		return nil, err
	}
	cluster.Progress = progress.Update
	return cluster.Read(ctx, scope)
}

func (o *options) cluster() (cluster live.Cluster, err error) {
	if cluster.Config, err = o.kube.ToRESTConfig(); err != nil {
		return cluster, err
	}
	cluster.Config.UserAgent = "kubectl-pastgrace/" + version.Version()
	cluster.OwnNamespace, _, err = o.kube.ToRawKubeConfigLoader().Namespace()
	return cluster, err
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
