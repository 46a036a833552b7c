package kube

import (
	"context"
	"encoding/json"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Permission is something that the agent needs to be allowed.
type Permission struct {
	authorizationv1.ResourceAttributes
	// Purpose says what is lost without it.
	Purpose string
}

func (p Permission) String() string {
	resource := strings.Trim(p.Resource+"."+p.Group, ".")
	return p.Verb + " " + strings.Trim(resource+"/"+p.Subresource, "/")
}

// Permissions lists all that the agent asks of the API server.
func (c *Client) Permissions() []Permission {
	type on = authorizationv1.ResourceAttributes
	return []Permission{
		{on{Verb: "list", Resource: "pods"}, "find terminating pods"},
		{on{Verb: "watch", Resource: "pods"}, "follow deletions"},
		{on{Verb: "get", Resource: "pods"}, "confirm that a pod is gone"},
		{on{Verb: "patch", Resource: "pods", Subresource: "status"}, "write the condition"},
		{on{Verb: "create", Resource: "events", Group: "events.k8s.io"}, "write the Event"},
		{on{Verb: "patch", Resource: "events", Group: "events.k8s.io"}, "renew the Event"},
		{on{Verb: "list", Resource: "events"}, "read the kubelet's Events"},
		{on{Verb: "get", Resource: "nodes", Name: c.node}, "read the Node's Ready condition"},
		{on{Verb: "get", Resource: "leases", Group: "coordination.k8s.io", Namespace: corev1.NamespaceNodeLease, Name: c.node}, "read the kubelet's heartbeat"},
	}
}

// Allowed asks the API server whether the caller has a permission. It stores nothing.
func (c *Client) Allowed(ctx context.Context, permission Permission) (bool, error) {
	review := authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &permission.ResourceAttributes}}
	body, err := json.Marshal(review)
	if err != nil {
		return false, err
	}
	err = c.rest.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Into(&review)
	return review.Status.Allowed, err
}
