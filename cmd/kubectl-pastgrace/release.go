package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pastgrace/pastgrace/internal/release"
	"github.com/pastgrace/pastgrace/internal/render/view"
	"github.com/pastgrace/pastgrace/internal/text"
)

// releaseAttempts allows for an agent that renews its condition, and so changes the pod, just as it is released.
const releaseAttempts = 3

type releaseOptions struct {
	*options
	finalizer       string
	consent         release.Consent
	all, apply, yes bool
	uid             string
	backupFolder    string
}

func newReleaseCommand(shared *options) *cobra.Command {
	o := &releaseOptions{options: shared}
	command := &cobra.Command{
		Use: "release TYPE/NAME... | TYPE --all | TYPE -l SELECTOR", Short: "Force-delete a pod or remove a finalizer, if that is safe",
		Long: `Plan to force-delete a pod, or to remove one finalizer from an object of any
kind. Nothing is changed without --apply. A pod is released only if its node's
agent, or a probe, has just seen that nothing of it runs or writes. No flag
overrides that. Of several objects, each has its own guards, backup and Event.

Exit code: 1 if a guard refuses, 2 on an error, otherwise 0.`,
		Example: `  # Show the plan
  kubectl pastgrace release pod/db-0 -n shop
  # Carry it out, after a confirmation
  kubectl pastgrace release pod/db-0 -n shop --apply
  # Remove the finalizers of an operator that was uninstalled
  kubectl pastgrace release topics --all --finalizer example.com/drain \
    --owner-is-gone --apply`,
		Args: cobra.MinimumNArgs(1), PreRunE: o.refuseWatch,
		RunE: func(cmd *cobra.Command, args []string) error { return o.release(cmd.Context(), args) },
	}
	flags := command.Flags()
	flags.BoolVar(&o.all, "all", false, "Release every object of the type that is being deleted")
	flags.StringVarP(&o.selector, "selector", "l", "", "The same, for those that match this label selector")
	flags.BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "With --all or -l, in every namespace")
	flags.BoolVar(&o.apply, "apply", false, "Carry out the plan")
	flags.BoolVar(&o.yes, "yes", false, "Do not ask for a confirmation")
	flags.StringVar(&o.uid, "uid", "", "Refuse any object but the one with this UID, as a plan prints it")
	flags.StringVar(&o.finalizer, "finalizer", "", "Remove this finalizer, instead of force-deleting a pod")
	flags.BoolVar(&o.consent.AllowLeaks, "allow-leaks", false,
		"Allow a pod that would leave an IP, a mount, a folder or a device on its node")
	flags.BoolVar(&o.consent.OwnerIsGone, "owner-is-gone", false,
		"Confirm that the finalizer's owner, which was not found, is gone for good; refused on any sign of life since the delete")
	flags.BoolVar(&o.consent.OwnerMayBeAlive, "owner-may-be-alive", false, "Allow a finalizer whose owner is or may be alive")
	flags.BoolVar(&o.consent.AllowDataLoss, "allow-data-loss", false,
		"Allow a release after which Kubernetes would delete a PersistentVolumeClaim or a volume's data")
	flags.StringVar(&o.backupFolder, "backup-dir", "", "Where to save the object first (default: ~/.kube/pastgrace)")
	return command
}

func (o *releaseOptions) release(ctx context.Context, args []string) error {
	if o.yes && !o.apply {
		return errors.New("--yes confirms --apply, so it needs that")
	}
	scopes, err := o.scopes(args)
	if err != nil {
		return err
	}
	// Whether the object counts as stuck is no guard, and the refresh is not optional.
	o.fresh, o.stuckAfter = len(o.dumps) == 0, 0
	var questions []release.Question
	for _, scope := range scopes {
		if scope, err = o.completeScope(scope); err != nil {
			return err
		}
		questions = append(questions, release.Question{Scope: scope, Finalizer: o.finalizer})
	}
	switch {
	case o.dump != nil && (o.apply || o.dump.Origin == nil || o.dump.Origin.FromDump):
		return errors.New("release needs a live cluster, so it cannot be used with -f, except to show a plan from a file of --save")
	case len(questions) > 1 || questions[0].Name == "":
		return o.releaseMany(ctx, questions)
	}
	return o.releaseOne(ctx, questions[0])
}

func (o *releaseOptions) releaseOne(ctx context.Context, question release.Question) error {
	plan, err := o.plan(ctx, question)
	if err != nil {
		return err
	}
	if err := view.WritePlan(o.streams.Out, plan, o.style()); err != nil {
		return err
	}
	switch {
	case !plan.Allowed:
		return errBlocked
	case o.dump != nil:
		return nil
	case !o.apply:
		o.say("Nothing was changed. To carry this out, add: --apply --uid " + text.ShellQuote(string(plan.Object.UID)))
		return nil
	case !o.yes:
		if err := o.confirm(plan.Action); err != nil {
			return err
		}
	}
	return o.carryOut(ctx, plan, !o.yes)
}

func (o *releaseOptions) plan(ctx context.Context, question release.Question) (*release.Plan, error) {
	facts, err := ask(ctx, o.options, question)
	if err != nil {
		return nil, err
	}
	if o.uid != "" && o.uid != string(facts.UID) {
		return nil, fmt.Errorf("%s has the UID %s, so it is not the object of --uid", facts.Object.Located(), facts.UID)
	}
	return release.NewPlan(facts, o.consent)
}

// carryOut never writes on a scan that is older than the confirmation: a person may take minutes to give that.
func (o *releaseOptions) carryOut(ctx context.Context, confirmed *release.Plan, outdated bool) error {
	writer, err := o.writer()
	if err != nil {
		return err
	}
	plan := confirmed
	for attempt := range releaseAttempts {
		if attempt > 0 || outdated {
			if plan, err = o.planAgain(ctx, confirmed); err != nil {
				return err
			}
		}
		if err = o.write(ctx, writer, plan); !errors.Is(err, release.ErrChanged) {
			return err
		}
	}
	return fmt.Errorf("%w, %d times in a row; nothing was changed", err, releaseAttempts)
}

func (o *releaseOptions) planAgain(ctx context.Context, confirmed *release.Plan) (*release.Plan, error) {
	plan, err := o.plan(ctx, confirmed.Question())
	if err != nil {
		return nil, err
	}
	if !plan.Allowed && plan.Object.UID == confirmed.Object.UID {
		o.say("The plan has changed since it was confirmed.")
		return nil, errors.Join(view.WritePlan(o.streams.Out, plan, o.style()), errBlocked)
	}
	return plan, plan.Follows(confirmed)
}

func (o *releaseOptions) writer() (release.Writer, error) {
	target, err := o.connect()
	if err != nil {
		return release.Writer{}, err
	}
	writer := release.Writer{BackupFolder: o.backupFolder}
	if writer.BackupFolder == "" {
		writer.BackupFolder = filepath.Join(clientcmd.RecommendedConfigDir, "pastgrace")
	}
	target.Config.QPS = -1 // the writes are sent one at a time
	writer.Client, err = dynamic.NewForConfig(target.Config)
	return writer, err
}

// write names the backup before it changes anything. After a first interrupt it still reports what has happened.
func (o *releaseOptions) write(ctx context.Context, writer release.Writer, plan *release.Plan) error {
	prepared, err := writer.Prepare(ctx, plan)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop)
	o.say("The object is saved in " + prepared.Backup + ".")
	lostReply, err := prepared.Write(ctx)
	switch {
	case errors.Is(err, release.ErrUncertain):
		return fmt.Errorf("%w. Check with: kubectl get %s. The object is saved in %s", err, plan.Located(), prepared.Backup)
	case err != nil:
		return err
	case lostReply != nil:
		o.say(fmt.Sprintf("The write was not confirmed (%v), but reading the object again shows its effect.", lostReply))
	}
	o.say("Done: " + plan.Action + ".")
	event, err := prepared.Record(ctx)
	if err != nil {
		return fmt.Errorf("the object was released, but its Event could not be written: %w", err)
	}
	o.say("Event " + event + " records it.")
	return nil
}

// say keeps standard output to the plan where a program reads that.
func (o *releaseOptions) say(line string) {
	out := o.streams.Out
	if o.format.Structured() {
		out = o.streams.ErrOut
	}
	fmt.Fprintln(out, "\n"+text.Clean(line))
}
