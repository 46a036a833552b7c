package cluster

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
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
			Kind       string   `json:"kind"`
			Plural     string   `json:"plural"`
			ShortNames []string `json:"shortNames"`
		} `json:"names"`
		Versions []struct {
			Name    string `json:"name"`
			Served  bool   `json:"served"`
			Storage bool   `json:"storage"`
		} `json:"versions"`
		Conversion struct {
			Webhook struct {
				ClientConfig admissionv1.WebhookClientConfig `json:"clientConfig"`
			} `json:"webhook"`
		} `json:"conversion"`
	} `json:"spec"`
	Status struct {
		Conditions []Condition `json:"conditions"`
	} `json:"status"`
}

// Generic holds what the rules read of a kind that has no Go type of its own: the fields on which most APIs agree.
type Generic struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		ProviderID string `json:"providerID"`
		// CIDRs are the ranges of a ServiceCIDR.
		CIDRs []string `json:"cidrs"`
		// DeletionPolicy says whether the external resource is deleted with the object.
		DeletionPolicy string `json:"deletionPolicy"`
		// LifecycleHooks pause the deletion of an OpenShift Machine. They are listed by when they run.
		LifecycleHooks map[string][]struct {
			Name  string `json:"name"`
			Owner string `json:"owner"`
		} `json:"lifecycleHooks"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64 `json:"observedGeneration"`

		Conditions     []Condition `json:"conditions"`
		Message        string      `json:"message"`
		FailureMessage string      `json:"failureMessage"`
		ErrorMessage   string      `json:"errorMessage"`
		Error          struct {
			Message string `json:"message"`
		} `json:"error"`

		ProviderID string `json:"providerID"`
		NodeName   string `json:"nodeName"`
		NodeRef    struct {
			Name string `json:"name"`
		} `json:"nodeRef"`
		LoadBalancer corev1.LoadBalancerStatus `json:"loadBalancer"`
	} `json:"status"`
}

// Condition is a condition of any API.
type Condition struct {
	metav1.Condition

	LastHeartbeatTime metav1.Time `json:"lastHeartbeatTime"`
	LastUpdateTime    metav1.Time `json:"lastUpdateTime"`
}
