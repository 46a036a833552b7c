package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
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
	if err := o.load(); err != nil {
		return answer, err
	}
	progress := o.progress()
	defer progress.Done()
	snapshot := o.dump
	if snapshot == nil {
		session, err := o.open(ctx, progress)
		if err != nil {
			return answer, err
		}
		defer session.Close()
		if snapshot = session.Snapshot; o.fresh {
			// Everything else is read first, so that the agents' answers are the newest evidence.
			_, _ = cluster.Ask(ctx, snapshot, q.Answer) // the last Ask returns any error again
			if err := o.refresh(ctx, session, q.AgentNodes, progress); err != nil {
				return answer, err
			}
		}
	}
	if o.saveTo != "" {
		snapshot.Asked = map[cluster.Query]cluster.Coverage{}
	}
	if answer, err = cluster.Ask(ctx, snapshot, q.Answer); err != nil || o.saveTo == "" {
		return answer, err
	}
	return answer, o.save(snapshot)
}

func (o *options) progress() *view.Progress {
	return view.NewProgress(o.streams.ErrOut, terminalWidth(o.streams.ErrOut) > 0, time.Now)
}

// load reads the files that the flags name, once.
func (o *options) load() (err error) {
	if o.loaded {
		return nil
	}
	if err := o.validateSource(); err != nil {
		return err
	}
	if o.known, err = o.profiles(); err == nil && len(o.dumps) > 0 {
		o.dump, err = o.readDump()
	}
	o.loaded = err == nil
	return err
}

func (o *options) open(ctx context.Context, progress *view.Progress) (*live.Session, error) {
	target, err := o.connect()
	if err != nil {
		return nil, err
	}
	target.Progress = progress.Update
	session, err := target.Open(ctx, o.stuckAfter)
	if err != nil {
		return nil, err
	}
	if session.Profiles = o.known; o.fresh {
		session.AllowDryRuns()
	}
	return session, nil
}

func (o *options) refresh(ctx context.Context, session *live.Session, agentNodes func(cluster.Reader) ([]string, error), progress *view.Progress) error {
	nodes, err := cluster.Ask(ctx, session.Snapshot, agentNodes)
	if err != nil {
		return err
	}
	if session.Refresh(ctx, nodes, o.freshTimeout); !o.probe.enabled {
		return nil
	}
	defer session.UpdateClock()
	return o.probeNodes(ctx, session.Snapshot, nodes, progress)
}

// save writes the first answer of a command. release asks again before each write.
func (o *options) save(snapshot *cluster.Snapshot) error {
	path, origin := o.saveTo, cluster.Origin{Namespace: *o.kube.Namespace, FromDump: true}
	switch o.saveTo = ""; {
	case snapshot.Origin != nil:
		origin = *snapshot.Origin
	case o.dump == nil:
		origin.FromDump = false
		origin.Namespace, _, _ = o.kube.ToRawKubeConfigLoader().Namespace() // connect has checked it
	}
	data, err := dump.Save(snapshot, origin)
	if err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot save the answer: %w", err)
	}
	return nil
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
	case o.saveTo == dump.Stdin:
		return errors.New("--save takes the name of a file")
	case o.saveTo != "" && slices.Contains(o.dumps, o.saveTo):
		return errors.New("--save would overwrite the dump that -f reads")
	case o.watching && (o.saveTo != "" || o.probe.enabled):
		return errors.New("--save and --probe are for one answer, so they cannot be used with --watch")
	case o.probe.Timeout <= 0:
		return errors.New("--probe-timeout must be above zero")
	case o.probe.enabled && offline:
		return errors.New("--probe needs a live cluster, so it cannot be used with -f")
	case o.fresh && offline:
		return errors.New("--fresh asks the agents of a live cluster, so it cannot be used with -f")
	}
	return nil
}

func (o *options) readDump() (_ *cluster.Snapshot, err error) {
	progress := o.progress()
	defer progress.Done()
	source := dump.Dump{Paths: o.dumps, Stdin: o.streams.In, Kinds: rules.TypedKinds(), Now: time.Now(), Progress: progress.Update}
	if o.takenAt != "" {
		if source.TakenAt, err = time.Parse(time.RFC3339, o.takenAt); err != nil {
			return nil, fmt.Errorf("invalid --at %q: want a time with its zone, such as 2025-03-01T10:05:00Z", o.takenAt)
		}
	}
	snapshot, err := source.Read(o.stuckAfter)
	if err != nil {
		return nil, err
	}
	if snapshot.Profiles = o.known; o.stuckAfterGiven {
		snapshot.Clock.StuckAfter = o.stuckAfter
	}
	return snapshot, nil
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
