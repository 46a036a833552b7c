package live

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/pastgrace/pastgrace/internal/triage"
)

// readPodsThenNamespaces serves the views that are about pods first of all.
func (r *reader) readPodsThenNamespaces(ctx context.Context) error {
	if err := r.readPods(ctx, r.scope.Namespace); err != nil {
		return err
	}
	if r.scope.CoversNamespaces() {
		if err := r.readNamespaces(ctx); isMissing(err, r.scope.Namespace) {
			// Its pods may have been stranded, or their containers may run on.
			r.snapshot.Gap = err
		} else {
			r.saw(triage.SourceNamespaces, err)
		}
	}
	return nil
}

// readNamespacesThenPods reads only the pods of terminating namespaces.
func (r *reader) readNamespacesThenPods(ctx context.Context) error {
	err := r.readNamespaces(ctx)
	if apierrors.IsForbidden(err) && r.scope.Namespace != "" {
		// Its stuck pods are then the best answer that can be had.
		r.saw(triage.SourceNamespaces, err)
		r.snapshot.Gap = err
		return r.readPods(ctx, r.scope.Namespace)
	}
	if err != nil {
		return err
	}
	var terminating []string
	for _, namespace := range r.snapshot.Namespaces {
		if namespace.DeletionTimestamp != nil {
			terminating = append(terminating, namespace.Name)
		}
	}
	inParallel(r, "namespaces", terminating, func(namespace string) {
		if err := r.readPods(ctx, namespace); !r.saw(triage.SourcePods, err) {
			r.update(func(s *triage.Snapshot) { s.Gap = cmp.Or(s.Gap, err) })
		}
	})
	return nil
}

func (r *reader) readNamespaces(ctx context.Context) error {
	keep := func(namespace *corev1.Namespace) {
		r.snapshot.Namespaces = append(r.snapshot.Namespaces, namespace.DeepCopy())
	}
	if r.scope.Namespace != "" {
		var namespace corev1.Namespace
		if err := r.client.get(ctx, namespaces, "", r.scope.Namespace, &namespace); err != nil {
			return fmt.Errorf("cannot read the namespace: %w", err)
		}
		keep(&namespace)
		return nil
	}
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("status.phase", string(corev1.NamespaceTerminating)).String()}
	if err := list(ctx, r.client, namespaces, "", options, keep); err != nil {
		return fmt.Errorf("cannot list namespaces: %w", err)
	}
	r.snapshot.AllNamespaces = true
	return nil
}
