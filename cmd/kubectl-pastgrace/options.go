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
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/dump"
	"github.com/pastgrace/pastgrace/internal/cluster/explain"
	"github.com/pastgrace/pastgrace/internal/cluster/live"
	"github.com/pastgrace/pastgrace/internal/render"
	"github.com/pastgrace/pastgrace/internal/render/view"
	"github.com/pastgrace/pastgrace/internal/version"
)

// maxWidth keeps prose readable on a wide terminal.
const maxWidth = 120

type options struct {
	streams genericiooptions.IOStreams
	kube    *genericclioptions.ConfigFlags

	allNamespaces  bool
	selector       string
	typeName       string
	watching       bool
	requestTimeout string
	node           string
	moving         bool
	dumps          []string
	takenAt        string
	stuckAfter     time.Duration
	format         render.Format
	fresh          bool
	freshTimeout   time.Duration
}

func (o *options) run(ctx context.Context, asked cluster.View, name string) error {
	scope, err := o.scope(asked, name)
	if err != nil {
		return err
	}
	if o.watching {
		return o.watch(ctx, scope)
	}
	answer, err := o.answer(ctx, scope)
	if err != nil {
		return err
	}
	if err := view.Write(o.streams.Out, answer, o.style()); err != nil {
		return err
	}
	return outcome(answer)
}

func (o *options) answer(ctx context.Context, scope cluster.Scope) (*explain.Answer, error) {
	snapshot, err := o.read(ctx, question{scope, explain.Needs, explain.Concerned})
	if err != nil {
		return nil, err
	}
	return explain.Explain(snapshot)
}

// outcome carries the exit code of an answer that has been printed.
func outcome(answer *explain.Answer) error {
	if answer.Blocked() {
		return errBlocked
	}
	if answer.Partial {
		return errors.New("nothing is stuck in what was read, but not everything could be read")
	}
	return nil
}

func (o *options) scope(asked cluster.View, name string) (scope cluster.Scope, err error) {
	scope = cluster.Scope{View: asked, Namespace: *o.kube.Namespace, Node: o.node, StuckAfter: o.stuckAfter, Moving: o.moving || o.fresh}
	if o.selector != "" {
		if scope.Selector, err = labels.Parse(o.selector); err != nil {
			return scope, fmt.Errorf("invalid --selector: %w", err)
		}
	}
	switch {
	case asked == cluster.NamespaceView:
		scope.Namespace = cmp.Or(name, scope.Namespace)
		return scope, nil
	case asked == cluster.PodView && name == "":
		return scope, errors.New("the pod's name is empty")
	case o.allNamespaces:
		scope.Namespace = ""
	case len(o.dumps) == 0 && o.node == "":
		// The current context says nothing of a dump, and a drain spans namespaces.
		scope.Namespace, _, err = o.kube.ToRawKubeConfigLoader().Namespace()
	}
	if asked == cluster.ObjectView {
		scope.Type, scope.Name = o.typeName, name
	} else {
		scope.Pod = name
	}
	return scope, err
}

// question is what a command wants read.
type question struct {
	scope cluster.Scope
	needs cluster.Needs
	// concerned names the nodes whose agents --fresh asks.
	concerned func(*cluster.Snapshot) []string
}

func (o *options) read(ctx context.Context, asked question) (*cluster.Snapshot, error) {
	progress := view.NewProgress(o.streams.ErrOut, terminalWidth(o.streams.ErrOut) > 0, time.Now)
	defer progress.Done()
	switch offline := len(o.dumps) > 0; {
	case o.stuckAfter < 0:
		return nil, errors.New("--stuck-after cannot be negative")
	case o.freshTimeout <= 0:
		return nil, errors.New("--fresh-timeout must be above zero")
	case o.takenAt != "" && !offline:
		return nil, errors.New("--at says when a dump was taken, so it needs -f")
	case o.fresh && offline:
		return nil, errors.New("--fresh asks the agents of a live cluster, so it cannot go with -f")
	case offline:
		return o.readDump(asked, progress)
	}
	return o.readCluster(ctx, asked, progress)
}

func (o *options) style() view.Options {
	return view.Options{
		Format: o.format, Color: printers.AllowsColorOutput(o.streams.Out), Width: min(terminalWidth(o.streams.Out), maxWidth),
	}
}

func (o *options) readDump(asked question, progress *view.Progress) (_ *cluster.Snapshot, err error) {
	source := dump.Dump{Paths: o.dumps, Stdin: o.streams.In, Kinds: explain.Kinds(), Now: time.Now(), Progress: progress.Update}
	if o.takenAt != "" {
		if source.TakenAt, err = time.Parse(time.RFC3339, o.takenAt); err != nil {
			return nil, fmt.Errorf("invalid --at %q: want a time with its zone, such as 2025-03-01T10:05:00Z", o.takenAt)
		}
	}
	return source.Read(asked.scope, asked.needs)
}

func (o *options) readCluster(ctx context.Context, asked question, progress *view.Progress) (*cluster.Snapshot, error) {
	target, err := o.connect()
	if err != nil {
		return nil, err
	}
	target.Progress = progress.Update
	if o.fresh {
		target.Fresh = &live.Fresh{Nodes: asked.concerned, Timeout: o.freshTimeout}
	}
	return target.Read(ctx, asked.scope, asked.needs)
}

func (o *options) connect() (target live.Cluster, err error) {
	if target.Config, err = o.kube.ToRESTConfig(); err != nil {
		return target, err
	}
	if target.Config.Timeout, err = clientcmd.ParseTimeout(o.requestTimeout); err != nil || target.Config.Timeout < 0 {
		return target, fmt.Errorf("invalid --request-timeout %q: want 0, a number of seconds, or a duration such as 2m", o.requestTimeout)
	}
	target.Config.UserAgent = "kubectl-pastgrace/" + version.Version()
	target.OwnNamespace, _, err = o.kube.ToRawKubeConfigLoader().Namespace()
	return target, err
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
