package kube

import (
	"context"
	"encoding/json"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// Permission is something that the agent needs to be allowed.
type Permission struct {
	authorizationv1.ResourceAttributes
	// Purpose says what is lost without it.
	Purpose string
	// Optional marks one without which the agent still reports stuck pods.
	Optional bool
}

func (p Permission) String() string {
	resource := strings.Trim(p.Resource+"."+p.Group, ".")
	return p.Verb + " " + strings.Trim(resource+"/"+p.Subresource, "/")
}

// Permissions lists all that the agent asks of the API server.
func (c *Client) Permissions() []Permission {
	type on = authorizationv1.ResourceAttributes
	needed := func(what on, purpose string) Permission { return Permission{what, purpose, false} }
	optional := func(what on, purpose string) Permission { return Permission{what, purpose, true} }
	lease := on{Verb: "get", Resource: "leases", Group: "coordination.k8s.io", Namespace: corev1.NamespaceNodeLease, Name: c.node}
	report := func(verb, subresource, name string) on {
		return on{Verb: verb, Group: api.Group, Resource: api.NodeReportResource, Subresource: subresource, Name: name}
	}
	return []Permission{
		needed(on{Verb: "list", Resource: "pods"}, "find terminating pods"),
		needed(on{Verb: "watch", Resource: "pods"}, "watch for deletions"),
		needed(on{Verb: "get", Resource: "pods"}, "confirm that a pod is gone"),
		needed(on{Verb: "patch", Resource: "pods", Subresource: "status"}, "write the condition"),
		needed(on{Verb: "create", Resource: "events", Group: "events.k8s.io"}, "write the Event"),
		needed(on{Verb: "patch", Resource: "events", Group: "events.k8s.io"}, "renew the Event"),
		needed(on{Verb: "list", Resource: "events"}, "read the kubelet's Events"),
		needed(on{Verb: "get", Resource: "nodes", Name: c.node}, "read the Node's Ready condition"),
		needed(lease, "read the kubelet's heartbeat"),
		optional(on{Verb: "get", Resource: "persistentvolumeclaims"}, "find a stuck pod's volumes"),
		optional(on{Verb: "get", Resource: "persistentvolumes"}, "locate those volumes on the node"),
		optional(report("list", "", c.node), "read its NodeReport"),
		optional(report("watch", "", c.node), "see refresh requests"),
		optional(report("create", "", ""), "create its NodeReport"),
		optional(report("patch", "status", c.node), "write its NodeReport"),
	}
}

// Allowed asks the API server whether the caller has a permission. It stores nothing.
func (c *Client) Allowed(ctx context.Context, permission Permission) (bool, error) {
	var review authorizationv1.SelfSubjectAccessReview
	review.Spec.ResourceAttributes = &permission.ResourceAttributes
	body, err := json.Marshal(review)
	if err != nil {
		return false, err
	}
	err = c.rest.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").MaxRetries(0).
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Into(&review)
	return review.Status.Allowed, err
}
