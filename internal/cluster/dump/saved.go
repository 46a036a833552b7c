package dump

import (
	"encoding/json"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/cluster"
)

// This file is the format of --save, which every later release must read. It has the form of a Kubernetes object, so
// it can be compressed, archived or converted like any dump.

const (
	savedKind = "SavedAnswer"
	// savedVersion rises only when older releases would misread a file.
	savedVersion = 1
)

type savedAnswer struct {
	metav1.TypeMeta
	Version int `json:"version"`
	cluster.Origin

	Time       time.Time       `json:"time"`
	TimeBasis  string          `json:"timeBasis"`
	ReadUntil  time.Time       `json:"readUntil,omitzero"`
	LeasesRead time.Time       `json:"leasesRead,omitzero"`
	StuckAfter metav1.Duration `json:"stuckAfter"`

	Queries      []savedResult           `json:"queries"`
	Objects      []savedObject           `json:"objects"`
	Discovery    []savedGroup            `json:"discovery,omitempty"`
	Refreshes    map[string]savedRefresh `json:"refreshes,omitempty"`
	DryRuns      []savedDryRun           `json:"dryRuns,omitempty"`
	SkippedFiles []api.Unseen            `json:"skippedFiles,omitempty"`
}

type savedQuery struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	InFull    bool   `json:"inFull,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Labels    string `json:"labels,omitempty"`
	Fields    string `json:"fields,omitempty"`
	Index     string `json:"index,omitempty"`
	Key       string `json:"key,omitempty"`
}

func savedQueryOf(q cluster.Query) savedQuery {
	saved := savedQuery{q.Kind.Group, q.Kind.Kind, !q.Kind.MetadataOnly(), q.Namespace, q.Name, q.Labels, q.Fields, "", q.Key}
	if q.By != nil {
		saved.Index = q.By.Name
	}
	return saved
}

type savedResult struct {
	savedQuery
	Outcome    savedOutcome   `json:"outcome"`
	Error      string         `json:"error,omitempty"`
	PodsByNode map[string]int `json:"podsByNode,omitempty"`
}

type savedOutcome string

var (
	savedOutcomes = map[cluster.Outcome]savedOutcome{
		cluster.Seen: "seen", cluster.Absent: "absent", cluster.Forbidden: "forbidden", cluster.NotServed: "notServed", cluster.Unlistable: "unlistable",
		cluster.Broken: "broken", cluster.Failed: "failed", cluster.PartlySaved: "partlySaved", cluster.NotSaved: "notSaved",
	}
	savedDryRunOutcomes = map[cluster.DryRunOutcome]savedOutcome{
		cluster.NotSent: "notSent", cluster.Admitted: "admitted", cluster.Refused: "refused", cluster.RefusedByBudget: "refusedByBudget",
		cluster.Inconclusive: "inconclusive",
	}
	savedRefreshErrors = map[error]savedOutcome{cluster.ErrNoReport: "noReport", cluster.ErrNoAnswer: "noAnswer"}
)

type savedResource struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Resource   string `json:"resource"`
}

func savedResourceOf(kind cluster.Kind) savedResource {
	return savedResource{kind.GroupVersion().String(), kind.Kind, kind.Resource}
}

func (r savedResource) kind() cluster.Kind {
	return cluster.Kind{GroupVersionKind: schema.FromAPIVersionAndKind(r.APIVersion, r.Kind), Resource: r.Resource}
}

type savedObject struct {
	savedResource
	Namespace  string                  `json:"namespace,omitempty"`
	Name       string                  `json:"name"`
	UID        types.UID               `json:"uid,omitempty"`
	Labels     map[string]string       `json:"labels,omitempty"`
	Owners     []metav1.OwnerReference `json:"owners,omitempty"`
	Deadline   time.Time               `json:"deadline,omitzero"`
	Finalizers []evidence.Finalizer    `json:"finalizers,omitempty"`
	Writes     []cluster.Write         `json:"writes,omitempty"`
	// Body is the redacted object, unless only its metadata was read.
	Body  json.RawMessage `json:"body,omitempty"`
	Error string          `json:"error,omitempty"`
}

type savedGroup struct {
	Name      string         `json:"name"`
	Resources []savedOffered `json:"resources,omitempty"`
	Error     string         `json:"error,omitempty"`
	Forbidden bool           `json:"forbidden,omitempty"`
}

type savedOffered struct {
	savedResource
	Namespaced bool     `json:"namespaced,omitempty"`
	ShortNames []string `json:"shortNames,omitempty"`
}

type savedRefresh struct {
	Probe     bool              `json:"probe,omitempty"`
	Error     string            `json:"error,omitempty"`
	Outcome   savedOutcome      `json:"outcome,omitempty"`
	StoppedBy cluster.ProbeStop `json:"stoppedBy,omitempty"`
}

type savedDryRun struct {
	savedWrite
	Outcome savedOutcome `json:"outcome"`
	Message string       `json:"message,omitempty"`
}

type savedWrite struct {
	Verb  cluster.Verb `json:"verb"`
	UID   types.UID    `json:"uid"`
	Patch string       `json:"patch,omitempty"`
}

// savedError is an error's text, with the known error that it wrapped.
type savedError struct {
	message string
	wrapped error
}

func (e savedError) Error() string { return e.message }
func (e savedError) Unwrap() error { return e.wrapped }

func errorOf(message string) error {
	if message == "" {
		return nil
	}
	return errors.New(message)
}

func messageOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
