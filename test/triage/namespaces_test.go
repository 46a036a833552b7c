//go:build integration

package triage

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

func testNamespaceHeldByPod(c cluster) {
	c.createNamespace("by-pod")
	c.runPod("by-pod", "worker", unreachableNode)
	check(c, c.admin.CoreV1().Namespaces().Delete(c.Context(), "by-pod", metav1.DeleteOptions{}))

	finding := c.await("namespace by-pod", "by-pod", api.NamespaceWaitingForPods)
	if finding.Blocker != api.BlockerKubelet {
		c.Errorf("want the pod's blocker, got %+v", finding)
	}
	c.await("namespace by-pod", "worker", api.KubeletUnreachable)
	c.expect(pastgrace+"namespace by-pod", 1, "pod/worker (KubeletUnreachable", "strand in etcd", "pods (1)")
	c.follow(finding, "--force")
	c.awaitNamespaceGone("by-pod")
}

const definition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
`

func testNamespaceHeldByFinalizer(c cluster) {
	c.apply(definition, "shop.example.com")
	c.createNamespace("by-finalizer")
	c.apply(`{apiVersion: shop.example.com/v1, kind: Widget, metadata: {namespace: by-finalizer, name: gear, ` +
		`finalizers: [shop.example.com/release]}}`)
	c.deleteNamespace("by-finalizer")

	finding := c.await("namespace by-finalizer", "by-finalizer", api.APIServerFinalizerPending)
	c.expect(pastgrace+"namespace by-finalizer", 1,
		"Finalizer shop.example.com/release remains on widget.shop.example.com/gear", "added by widget-operator",
		"strand in etcd widgets.shop.example.com (1).")
	c.follow(finding, "release")
	c.awaitNamespaceGone("by-finalizer")
}

const webhook = `
apiVersion: admissionregistration.k8s.io/v1
kind: %[1]sWebhookConfiguration
metadata: {name: %[2]s}
webhooks:
- name: %[2]s.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[2]s}}
  rules: [{operations: [%[3]s], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
  clientConfig: %[4]s
`

const (
	configMap = `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: settings, finalizers: [%s]}}`
	// idleService has no endpoints, and no cluster IP for the API server to dial.
	idleService = `{apiVersion: v1, kind: Service, metadata: {namespace: default, name: %s}, ` +
		`spec: {clusterIP: None, selector: {app: absent}, ports: [{port: 443}]}}`
)

// awaitRefusal waits until new admission configuration has taken effect.
func (c cluster) awaitRefusal(namespace, verb string) {
	c.Helper()
	eventually(c, patience, func() error {
		if got := c.try("kubectl -n "+namespace+" "+verb+" --dry-run=server", ""); got.exit == 0 {
			return fmt.Errorf("%s is still allowed", verb)
		}
		return nil
	})
}

func testWebhookDenies(c cluster) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err == nil {
			review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID,
				Result: &metav1.Status{Message: "settings are \x1b[31mprotected"}}
			_ = json.NewEncoder(w).Encode(review)
		}
	}))
	c.closeWithCluster(server.Close)
	authority := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))

	c.createNamespace("denied")
	c.apply(configMap, "denied", "")
	c.apply(webhook, "Validating", "denied", "DELETE", fmt.Sprintf("{url: %q, caBundle: %s}", server.URL, authority))
	c.awaitRefusal("denied", "delete configmap settings")
	c.deleteNamespace("denied")

	if got := c.await("namespace denied", "denied", api.APIServerRejectedDelete); got.Culprit.Name != "denied.example.com" {
		c.Errorf("want the webhook as culprit, got %+v", got)
	}
	got := c.expect(pastgrace+"namespace denied", 1, "configmap/settings", "protected", "validatingwebhookconfiguration/denied", server.URL)
	if strings.Contains(got.stdout, "\x1b") {
		c.Errorf("the webhook's escape sequence got through: %q", got.stdout)
	}
}

func testWebhookDown(c cluster) {
	c.apply(idleService, "guard")
	c.createNamespace("frozen")
	c.apply(configMap, "frozen", "example.com/keep")
	c.apply(webhook, "Mutating", "frozen", "UPDATE", "{service: {namespace: default, name: guard}}")
	c.createNamespace("guarded")
	c.apply(configMap, "guarded", "")
	c.apply(webhook, "Validating", "guarded", "DELETE", "{service: {namespace: default, name: guard}}")
	c.awaitRefusal("guarded", "delete configmap settings")
	c.expect("kubectl delete namespace frozen guarded --wait=false", 0)

	if got := c.await("namespace frozen", "frozen", api.APIServerFinalizerPending); got.Culprit.Name != "frozen.example.com" {
		c.Errorf("want the webhook as culprit, got %+v", got)
	}
	c.expect(pastgrace+"namespace frozen", 1, "matches the update that would remove the finalizer, so that update fails",
		"Service default/guard, which has no ready endpoints")
	c.expect(`kubectl -n frozen patch configmap settings -p '{"metadata":{"finalizers":null}}'`, 1, "failed calling webhook")

	c.await("namespace guarded", "guarded", api.APIServerRejectedDelete)
	c.expect(pastgrace+"namespace guarded", 1, "Admission webhook guarded.example.com refuses",
		"Service default/guard, which has no ready endpoints")
}

func testPolicyDenies(c cluster) {
	c.createNamespace("ruled")
	c.apply(configMap, "ruled", "")
	c.apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: keep-settings}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ruled}}
    resourceRules: [{operations: [DELETE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
  validations: [{expression: "false", message: settings stay}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: keep-settings}
spec: {policyName: keep-settings, validationActions: [Deny]}
`)
	c.awaitRefusal("ruled", "delete configmap settings")
	c.deleteNamespace("ruled")
	got := c.await("namespace ruled", "ruled", api.APIServerRejectedDelete)
	if got.Culprit != (api.Culprit{Kind: api.CulpritPolicy, Name: "keep-settings"}) {
		c.Errorf("want the policy as culprit, got %+v", got)
	}
}

const apiService = `
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.%[1]s.example.com}
spec:
  group: %[1]s.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {namespace: default, name: %[1]s, port: %[2]s}
`

func testBrokenAPIServices(c cluster) {
	// Any 200 satisfies the availability check; discovery needs more.
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "not discovery") }))
	c.closeWithCluster(server.Close)
	address, err := url.Parse(server.URL)
	check(c, err)
	c.apply(`{apiVersion: v1, kind: Service, metadata: {namespace: default, name: liar}, spec: {type: ExternalName, externalName: localhost}}`)
	c.apply(apiService, "liar", address.Port())
	c.apply(idleService, "metrics")
	c.apply(apiService, "metrics", "443")
	c.expect("kubectl wait apiservice/v1.liar.example.com --for=condition=Available --timeout="+patience.String(), 0)
	c.createNamespace("by-discovery")
	c.deleteNamespace("by-discovery")

	finding := c.await("namespace by-discovery", "by-discovery", api.APIServerDiscoveryFailed)
	c.expect(pastgrace+"namespace by-discovery", 1,
		"API group liar.example.com/v1 fails discovery", "APIService v1.liar.example.com is Available", "Service default/liar\n",
		"unable to handle the request", "APIService v1.metrics.example.com is not Available",
		"Service default/metrics, which has no ready endpoints")
	c.expect("kubectl get namespace/by-discovery apiservice/v1.metrics.example.com -o yaml | "+pastgrace+"-f -", 1,
		"API group liar.example.com/v1 fails discovery", "its APIService points at Service default/metrics")

	c.follow(finding, "delete apiservice v1.liar")
	c.follow(finding, "delete apiservice v1.metrics")
	c.awaitNamespaceGone("by-discovery")
}

func testBrokenConversion(c cluster) {
	c.apply(idleService, "converter")
	c.apply(definition, "old.example.com")
	c.createNamespace("by-conversion")
	c.apply(`{apiVersion: old.example.com/v1, kind: Widget, metadata: {namespace: by-conversion, name: gear}}`)
	c.apply(definition+`  - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: default, name: converter}}}
`, "old.example.com")
	c.deleteNamespace("by-conversion")

	c.await("namespace by-conversion", "by-conversion", api.APIServerDiscoveryFailed)
	const cause = "widgets.old.example.com cannot be listed: its conversion webhook fails at Service default/converter"
	c.expect(pastgrace+"namespace by-conversion", 1, cause+", which has no ready endpoints")
	c.expect("kubectl get namespace/by-conversion crd/widgets.old.example.com -o yaml | "+pastgrace+"-f -", 1, cause)
}
