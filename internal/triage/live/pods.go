package live

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/triage"
)

const progressEvery = 500

// readPods lists whole pods, in protobuf. The API cannot select on
// deletionTimestamp, and a list of metadata would cost a request for each pod
// that it finds, at a later moment than the list.
func (r *reader) readPods(ctx context.Context, namespace string) error {
	var options metav1.ListOptions
	if r.scope.Selector != nil {
		options.LabelSelector = r.scope.Selector.String()
	}
	if r.scope.Node != "" {
		options.FieldSelector = fields.OneTermEqualSelector("spec.nodeName", r.scope.Node).String()
	}
	if r.scope.Pod != "" {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, r.scope.Pod).String()
	}
	err := list(ctx, r.client, pods, namespace, options, func(pod *corev1.Pod) {
		r.update(func(s *triage.Snapshot) {
			if r.scope.Keeps(pod) {
				s.Pods = append(s.Pods, pod.DeepCopy())
			}
			if s.PodsSeen++; s.PodsSeen%progressEvery == 0 {
				r.progress(fmt.Sprintf("Reading pods: %d so far", s.PodsSeen))
			}
		})
	})
	if err != nil {
		return fmt.Errorf("cannot list pods: %w", err)
	}
	return nil
}

// readNodes asks once for each node that has a terminating pod, and for its Lease.
func (r *reader) readNodes(ctx context.Context) {
	names := map[string]bool{r.scope.Node: true}
	for _, pod := range r.snapshot.Pods {
		if pod.DeletionTimestamp != nil {
			names[pod.Spec.NodeName] = true
		}
	}
	delete(names, "")
	inParallel(r, "nodes", slices.Sorted(maps.Keys(names)), func(name string) {
		var node triage.Node
		object := &corev1.Node{}
		if err := r.client.get(ctx, nodes, "", name, object); isMissing(err, name) {
			node.Gone = true
		} else if r.saw(triage.SourceNodes, err) {
			object.ManagedFields, object.Status.Images = nil, nil
			node.Object = object
			node.LeaseRenewed, node.LeaseExpires = r.readLease(ctx, name)
		}
		r.update(func(s *triage.Snapshot) { s.Nodes[name] = node })
	})
}

// isMissing is true of the API server's own word that an object does not exist,
// and false of a proxy's 404.
func isMissing(err error, name string) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == name
}

func (r *reader) readLease(ctx context.Context, node string) (renewed, expires time.Time) {
	var lease coordinationv1.Lease
	err := r.client.get(ctx, leases, corev1.NamespaceNodeLease, node, &lease)
	if apierrors.IsNotFound(err) || !r.saw(triage.SourceLeases, err) || lease.Spec.RenewTime == nil || lease.Spec.LeaseDurationSeconds == nil {
		return time.Time{}, time.Time{}
	}
	// renewTime is on the node's clock, which may be wrong. managedFields has
	// the same write on the API server's.
	for _, entry := range lease.ManagedFields {
		if entry.Time != nil && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:renewTime"`)) {
			renewed = triage.Latest(renewed, entry.Time.Time)
		}
	}
	renewed = cmp.Or(renewed, lease.Spec.RenewTime.Time)
	return renewed, renewed.Add(time.Duration(*lease.Spec.LeaseDurationSeconds) * time.Second)
}

// readEvents reads the agents' Events, and others only where a pod needs them.
func (r *reader) readEvents(ctx context.Context) {
	type query struct{ namespace, field, value string }
	fromAgents := func(namespace string) query { return query{namespace, "reportingComponent", api.EventController} }
	queries := []query{fromAgents(r.scope.Namespace)}
	if r.scope.Namespace != "" && r.scope.Namespace != api.NodeEventNamespace {
		queries = append(queries, fromAgents(api.NodeEventNamespace))
	}
	terminating := map[types.UID]bool{}
	for _, pod := range r.snapshot.Pods {
		if pod.DeletionTimestamp != nil {
			terminating[pod.UID] = true
		}
	}
	if len(terminating) > 0 {
		queries = append(queries, query{r.scope.Namespace, "type", corev1.EventTypeWarning}, query{r.scope.Namespace, "reason", triage.KillingReason})
	}
	inParallel(r, "events", queries, func(q query) {
		options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(q.field, q.value).String()}
		r.saw(triage.SourceEvents, list(ctx, r.client, events, q.namespace, options, func(e *corev1.Event) {
			if event, ok := triage.NewEvent(e); ok && (event.FromAgent || terminating[event.Pod.UID]) {
				r.update(func(s *triage.Snapshot) { s.Events = append(s.Events, event) })
			}
		}))
	})
}

func (r *reader) readBudgets(ctx context.Context) {
	if !r.snapshot.Nodes[r.scope.Node].Cordoned() {
		return
	}
	r.saw(triage.SourceBudgets, list(ctx, r.client, budgets, r.scope.Namespace, metav1.ListOptions{}, func(budget *policyv1.PodDisruptionBudget) {
		r.snapshot.Budgets = append(r.snapshot.Budgets, budget.DeepCopy())
	}))
}
