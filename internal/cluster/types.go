package cluster

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// APIService holds what the rules read of one. client-go does not carry the type.
type APIService struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Service *admissionv1.ServiceReference `json:"service"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// Definition holds what the rules read of a CustomResourceDefinition.
type Definition struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Group string `json:"group"`
		Names struct {
			Kind   string `json:"kind"`
			Plural string `json:"plural"`
		} `json:"names"`
		Conversion struct {
			Webhook struct {
				ClientConfig admissionv1.WebhookClientConfig `json:"clientConfig"`
			} `json:"webhook"`
		} `json:"conversion"`
	} `json:"spec"`
}

// APIGroup is what discovery says of the group version after which it is named.
type APIGroup struct {
	metav1.ObjectMeta

	// Kinds lists those that the namespace controller deletes, if this is the version that it uses.
	Kinds []Kind
	// Err says why discovery of the group failed. Forbidden marks a failure that is the reader's, and not the group's.
	Err       error
	Forbidden bool
}
