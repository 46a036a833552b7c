package live

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/internal/text"
)

// NameKind is a set of names that a shell can complete.
type NameKind struct {
	resource    resource
	terminating bool
}

// The sets of names. Pods are those of the cluster's OwnNamespace.
var (
	Nodes                 = NameKind{resource: nodes}
	Namespaces            = NameKind{resource: namespaces}
	TerminatingNamespaces = NameKind{resource: namespaces, terminating: true}
	TerminatingPods       = NameKind{resource: pods, terminating: true}
)

// Names lists the names of a kind that begin with prefix.
func (c Cluster) Names(ctx context.Context, kind NameKind, prefix string) ([]string, error) {
	client, err := newClient(c.Config)
	if err != nil {
		return nil, err
	}
	namespace := ""
	if kind.resource == pods {
		namespace = c.OwnNamespace
	}
	var names []string
	keep := func(object *metav1.PartialObjectMetadata) {
		if strings.HasPrefix(object.Name, prefix) && (!kind.terminating || object.DeletionTimestamp != nil) {
			names = append(names, text.Clean(object.Name))
		}
	}
	err = client.listMetadata(ctx, corev1.SchemeGroupVersion.WithResource(kind.resource.name), namespace, keep)
	return names, err
}
