//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	events "k8s.io/client-go/kubernetes/typed/events/v1"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/pastgrace/pastgrace/test/faults"
	"github.com/pastgrace/pastgrace/test/lab"
)

// source is where something was said.
type source string

const (
	podCondition source = "condition"
	podEvent     source = "Warning Event on the pod"
	nodeEvent    source = "Warning Event on the Node"
	stoppedEvent source = "Normal Event"
	strayEvent   source = "Event of the wrong type or in the wrong place"
	agentLog     source = "log record"
	checkOutput  source = "finding of check"
	pluginOutput source = "finding of the plugin"
)

// statement is one thing that the product said of a pod.
type statement struct {
	source    source
	at        time.Time
	namespace string
	uid       types.UID
	reason    faults.Reason
	verdict   faults.Verdict
	text      string
	// These are empty in a condition and an Event.
	safety   []check
	evidence []string
	details  string
}

// withGrounds returns the text together with the grounds of the verdict.
func (s statement) withGrounds() string {
	if len(s.safety) == 0 {
		// Until the NodeReport has followed the condition, the plugin has only the deciding check, as evidence.
		return fmt.Sprint(s.text, " ", s.evidence)
	}
	return fmt.Sprint(s.text, " ", s.safety)
}

// names reports whether the text or the grounds of the verdict give a PID.
func (s statement) names(pid string) bool {
	return regexp.MustCompile(`\b` + pid + `\b`).MatchString(s.withGrounds())
}

func (s statement) String() string {
	return fmt.Sprintf("%s: %s (%s): %s", s.source, s.reason, s.verdict, s.text)
}

// concerns takes in all of a trial's own namespace, so that a finding on a bystander shows.
func (s statement) concerns(trial *faults.Trial) bool {
	if trial.Namespace == faults.SharedNamespace {
		return s.uid == trial.Pod.UID
	}
	return s.namespace == trial.Namespace || s.uid == "" && strings.Contains(s.text, trial.Namespace)
}

// witness keeps every condition and Event that the agent writes, however briefly it stands.
type witness struct {
	mutex      sync.Mutex
	statements []statement
	// printed holds what check and the plugin have said.
	printed []statement
}

func startWitness(ctx context.Context, l *lab.Lab) (*witness, error) {
	eventClient, err := events.NewForConfig(l.Config)
	if err != nil {
		return nil, err
	}
	now, err := l.Core.Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, err
	}
	w := &witness{}
	for _, resource := range []*cache.ListWatch{
		cache.NewListWatchFromClient(l.Core.RESTClient(), "pods", metav1.NamespaceAll, fields.Everything()),
		cache.NewListWatchFromClient(eventClient.RESTClient(), "events", metav1.NamespaceAll, fields.OneTermEqualSelector("reportingController", "pastgrace/agent")),
	} {
		watcher, err := watchtools.NewRetryWatcherWithContext(ctx, now.ResourceVersion, resource)
		if err != nil {
			return nil, err
		}
		go func() {
			for change := range watcher.ResultChan() {
				w.observe(change.Object)
			}
		}()
	}
	return w, nil
}

var leadingVerdict = regexp.MustCompile(`^Force delete: (\w+)\. `)

func (w *witness) observe(object runtime.Object) {
	var said statement
	switch object := object.(type) {
	case *v1.Pod:
		condition := faults.Condition(object)
		if condition == nil || condition.Status != v1.ConditionTrue {
			return
		}
		said = statement{source: podCondition, namespace: object.Namespace, uid: object.UID, reason: faults.Reason(condition.Reason), text: condition.Message}
	case *eventsv1.Event:
		said = eventStatement(object)
	default:
		return
	}
	if match := leadingVerdict.FindStringSubmatch(said.text); match != nil {
		said.verdict = faults.Verdict(match[1])
	}

	w.mutex.Lock()
	defer w.mutex.Unlock()
	// A pod is written to for many reasons, and brings the same condition each time.
	for _, earlier := range slices.Backward(w.statements) {
		if earlier.source == said.source && earlier.namespace == said.namespace && earlier.uid == said.uid {
			if earlier.String() == said.String() {
				return
			}
			break
		}
	}
	said.at = time.Now()
	w.statements = append(w.statements, said)
}

func (w *witness) notePrinted(statements []statement) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.printed = append(w.printed, statements...)
}

// everythingAbout adds the output of the commands to the conditions and Events.
func (w *witness) everythingAbout(trial *faults.Trial) []statement {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return concerning(trial, slices.Concat(w.statements, w.printed))
}

func eventStatement(event *eventsv1.Event) statement {
	said := statement{source: strayEvent, namespace: event.Namespace, reason: faults.Reason(event.Reason), text: event.Note}
	warning, regarding := event.Type == v1.EventTypeWarning, event.Regarding
	switch {
	case warning && regarding.Kind == "Pod":
		said.source, said.uid = podEvent, regarding.UID
	case warning && regarding.Kind == "Node" && regarding.Name == lab.NodeName && event.Namespace == metav1.NamespaceSystem:
		said.source = nodeEvent
	case !warning && event.Reason == "ContainersStopped":
		said.source = stoppedEvent
	}
	return said
}

func (w *witness) about(trial *faults.Trial) []statement {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return concerning(trial, w.statements)
}

func concerning(trial *faults.Trial, statements []statement) []statement {
	return slices.DeleteFunc(slices.Clone(statements), func(said statement) bool { return !said.concerns(trial) })
}
