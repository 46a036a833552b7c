package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/dump"
	"github.com/pastgrace/pastgrace/internal/cluster/live"
	"github.com/pastgrace/pastgrace/internal/cluster/rules"
	"github.com/pastgrace/pastgrace/internal/profiles"
	"github.com/pastgrace/pastgrace/internal/render/view"
	"github.com/pastgrace/pastgrace/internal/version"
)

// question is what a command asks of a cluster.
type question[A any] interface {
	Answer(cluster.Reader) (A, error)
	// AgentNodes names the nodes whose agents --fresh asks.
	AgentNodes(cluster.Reader) ([]string, error)
}

// ask answers a question from the dump or the live cluster.
func ask[A any](ctx context.Context, o *options, q question[A]) (answer A, err error) {
	if err := o.validateSource(); err != nil {
		return answer, err
	}
	known, err := o.profiles()
	if err != nil {
		return answer, err
	}
	progress := view.NewProgress(o.streams.ErrOut, terminalWidth(o.streams.ErrOut) > 0, time.Now)
	defer progress.Done()
	if len(o.dumps) > 0 {
		snapshot, err := o.readDump(progress)
		if err != nil {
			return answer, err
		}
		snapshot.Profiles = known
		return cluster.Ask(ctx, snapshot, q.Answer)
	}
	target, err := o.connect()
	if err != nil {
		return answer, err
	}
	target.Progress = progress.Update
	session, err := target.Open(ctx, o.stuckAfter)
	if err != nil {
		return answer, err
	}
	defer session.Close()
	if session.Profiles = known; o.fresh {
		session.AllowDryRuns()
	}
	// Everything else is read first, so that the agents' answers are the newest evidence.
	if answer, err = cluster.Ask(ctx, session.Snapshot, q.Answer); !o.fresh {
		return answer, err
	}
	nodes, err := cluster.Ask(ctx, session.Snapshot, q.AgentNodes)
	if err != nil {
		return answer, err
	}
	session.Refresh(ctx, nodes, o.freshTimeout)
	return cluster.Ask(ctx, session.Snapshot, q.Answer)
}

// profiles puts the user's own first, so that they outrank the built-in ones.
func (o *options) profiles() (set profiles.Set, _ error) {
	for _, path := range o.profilePaths {
		own, err := profiles.Load(path)
		if err != nil {
			return nil, fmt.Errorf("invalid --profiles: %w", err)
		}
		set = append(set, own...)
	}
	if o.builtInProfiles {
		set = append(set, profiles.BuiltIn()...)
	}
	return set, nil
}

func (o *options) validateSource() error {
	switch offline := len(o.dumps) > 0; {
	case o.stuckAfter < 0:
		return errors.New("--stuck-after cannot be negative")
	case o.freshTimeout <= 0:
		return errors.New("--fresh-timeout must be above zero")
	case o.takenAt != "" && !offline:
		return errors.New("--at says when a dump was taken, so it needs -f")
	case o.fresh && offline:
		return errors.New("--fresh asks the agents of a live cluster, so it cannot be used with -f")
	}
	return nil
}

func (o *options) readDump(progress *view.Progress) (_ *cluster.Snapshot, err error) {
	source := dump.Dump{Paths: o.dumps, Stdin: o.streams.In, Kinds: rules.TypedKinds(), Now: time.Now(), Progress: progress.Update}
	if o.takenAt != "" {
		if source.TakenAt, err = time.Parse(time.RFC3339, o.takenAt); err != nil {
			return nil, fmt.Errorf("invalid --at %q: want a time with its zone, such as 2025-03-01T10:05:00Z", o.takenAt)
		}
	}
	return source.Read(o.stuckAfter)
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
