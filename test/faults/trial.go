package faults

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/pastgrace/pastgrace/test/lab"
)

const (
	// SharedNamespace holds the pods whose findings are written on the pod alone.
	SharedNamespace = "faults"
	// faultLabel is on every namespace of a trial's own, and on every pod.
	faultLabel = "pastgrace.test/fault"

	// Generous, for an emulated node on a busy machine. Nothing waits this long when all goes well.
	patience = 10 * time.Minute
)

// Trial is one run of a fault.
type Trial struct {
	Fault     Fault
	Namespace string
	// Pod is the victim as it was when it had started.
	Pod v1.Pod
	// Deleted is when the first delete was sent.
	Deleted time.Time
	// Relieved is when the fault's Relief began.
	Relieved time.Time
	// Fixed is when the fault's fix began.
	Fixed time.Time
	// Restored is when dead storage came back.
	Restored time.Time

	lab     *lab.Lab
	armOnly bool
	// storageIsDead holds from killStorage until restoreStorage.
	storageIsDead bool
	// readings are the heartbeats that RecordHeartbeat has read, oldest first.
	readings []Heartbeat
}

// NewTrial prepares to run fault on l.
func NewTrial(l *lab.Lab, fault Fault) *Trial {
	t := &Trial{Fault: fault, Namespace: SharedNamespace, lab: l}
	// Events on the Node are grouped by namespace, and silence is judged by it.
	if fault.Silent() || fault.Want.Outlet != OnPod || fault.Afterwards != nil {
		t.Namespace = fault.Name + "-" + rand.String(5)
	}
	return t
}

// Make creates the namespace and starts the pod.
func (t *Trial) Make(ctx context.Context) error {
	return t.run(ctx, "make", append(Steps{createNamespace}, t.Fault.Make...))
}

// Break makes the pod stick.
func (t *Trial) Break(ctx context.Context) error { return t.run(ctx, "break", t.Fault.Break) }

// Relieve removes the danger, and leaves the pod held.
func (t *Trial) Relieve(ctx context.Context) error {
	t.Relieved = time.Now()
	return t.run(ctx, "relieve", t.Fault.Relief)
}

// Fix applies the fix, and waits for the pod to be deleted by itself.
func (t *Trial) Fix(ctx context.Context) error {
	t.Fixed = time.Now()
	if err := t.run(ctx, "fix", t.Fault.Fix); err != nil {
		return err
	}
	if err := awaitGone(ctx, t); err != nil {
		return fmt.Errorf("%s: the fix did not free the pod: %w", t.Fault.Name, err)
	}
	return t.run(ctx, "follow up", t.Fault.Afterwards)
}

// Place is where a finding says to run a command.
type Place string

// The places.
const (
	TheNode     Place = "on the node"
	Workstation Place = "from a workstation"
)

// Follow runs a command of a finding as a person would paste it, and waits until the pod is deleted.
func (t *Trial) Follow(ctx context.Context, place Place, command string) error {
	run := t.lab.Run
	if place == Workstation {
		run = t.lab.RunOnWorkstation
	}
	if err := run(ctx, command); err != nil {
		return fmt.Errorf("%s: %w", command, err)
	}
	if err := awaitGone(ctx, t); err != nil {
		return fmt.Errorf("%s did not free the pod: %w", command, err)
	}
	return nil
}

// Held reports whether the pod's object, or failing that its process, is still there.
func (t *Trial) Held(ctx context.Context) (bool, error) {
	if t.Fault.Want.Outlet == OnNode {
		alive, err := t.output(ctx, `if [ -d "/proc/$PID" ]; then echo yes; fi`)
		return alive != "", err
	}
	pod, err := t.pods().Get(ctx, t.Pod.Name, metav1.GetOptions{})
	return err == nil && pod.UID == t.Pod.UID, ignoreNotFound(err)
}

// Expand fills in the shell variables that the fault has remembered on the node.
func (t *Trial) Expand(ctx context.Context, texts []string) ([]string, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	expanded, err := t.output(ctx, "cat <<TEXTS\n"+strings.Join(texts, "\n")+"\nTEXTS")
	return strings.Split(expanded, "\n"), err
}

// Close returns the lab to health from any point of a trial, even after ctx is cancelled.
func (t *Trial) Close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	// A fix may find nothing to do; whether it sufficed shows below.
	for _, step := range t.Fault.Fix {
		_ = step(ctx, t)
	}
	return errors.Join(t.run(ctx, "clear away", Steps{clearAway}), t.run(ctx, "tidy", t.Fault.Tidy), t.run(ctx, "forget", Steps{onNode(`rm -f "$MEMORY"`)}))
}

// Sweep closes the trials that a crashed run has left behind.
func Sweep(ctx context.Context, l *lab.Lab) error {
	pods, err := l.Core.Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{LabelSelector: faultLabel})
	if err != nil {
		return err
	}
	left := map[string]v1.Pod{}
	for _, pod := range pods.Items {
		// Where a fault has several pods, the one of its own name is the victim.
		if name := pod.Labels[faultLabel]; left[name].Name != name {
			left[name] = pod
		}
	}
	// Side by side, since one pod may wait for the fix of another's node-wide fault.
	var trials []*Trial
	for name, pod := range left {
		fault, err := Named(name)
		if err != nil {
			// Every generated case has the same fix.
			fault = Fault{Name: name, Fix: fixCase, Tidy: tidyCase}
		}
		trials = append(trials, &Trial{Fault: fault, Namespace: pod.Namespace, Pod: pod, lab: l})
	}
	return Together(ctx, trials, (*Trial).Close)
}

// Together runs one stage, such as (*Trial).Make, of several trials at once.
func Together(ctx context.Context, trials []*Trial, stage func(*Trial, context.Context) error) error {
	results := make(chan error)
	for _, trial := range trials {
		go func() { results <- stage(trial, ctx) }()
	}
	var err error
	for range trials {
		err = errors.Join(err, <-results)
	}
	return err
}

func (t *Trial) run(ctx context.Context, stage string, steps Steps) error {
	for i, step := range steps {
		if err := step(ctx, t); err != nil {
			return fmt.Errorf("%s %s, step %d: %w", stage, t.Fault.Name, i+1, err)
		}
	}
	return nil
}

func (t *Trial) pods() corev1.PodInterface { return t.lab.Core.Pods(t.Namespace) }

func (t *Trial) ownPods() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: faultLabel + "=" + t.Fault.Name}
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
