//go:build integration

package plugin

import (
	"net/http"
	"testing"

	"github.com/pastgrace/pastgrace/test/controlplane"
)

func TestOwnersAndDryRuns(t *testing.T) {
	t.Parallel()
	c := cluster.Another(t, controlplane.Options{ControllerManager: true})
	workspace{admin(t, c), c, "default"}.create(definitions, "bucket", "Bucket", "Namespaced")
	for name, test := range map[string]func(workspace){
		"an owner by its roles":  testOwnerByRoles,
		"a refused removal":      testRefusedRemoval,
		"a refused eviction":     testRefusedEviction,
		"an autoscaler's orphan": testOrphanOfAutoscaler,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(workspace{admin(t, c), c, c.NewNamespace(t)})
		})
	}
}

func testOwnerByRoles(w workspace) {
	w.held("Bucket", "logs")
	w.run("delete --wait=false bucket/logs")
	w.run("create role writer --verb=update --resource=buckets.guards.example.com,buckets.guards.example.com/status")
	w.run("create rolebinding writer --role=writer --serviceaccount=" + w.namespace + ":blue")
	w.create(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: blue}, spec: {replicas: 0, selector: {matchLabels: {app: blue}},
		template: {metadata: {labels: {app: blue}}, spec: {serviceAccountName: blue, containers: [{name: app, image: app}]}}}}`)
	ask := "bucket/logs --stuck-after 0s -n " + w.namespace
	w.expect(ask, 1, "its owner, deployment.apps/blue", "pastgrace release", "--owner-may-be-alive", "!/metadata/finalizers")
	w.expect(ask+" -o wide", 1, "/metadata/finalizers")
	w.expect(ask+" -o json", 1, `"state": "down"`, `"basis": "seen"`)
	w.release("bucket/logs", "--owner-is-gone", 1, "deployment.apps/blue")

	blind := workspace{w.intercepted(w.cluster, listsAnswer("rolebindings", http.StatusForbidden)), w.cluster, w.namespace}
	blind.expect(ask, 1, "was not found", "!Could not be read")
	blind.release("bucket/logs", "--owner-is-gone", 1, "bindings could not be listed")
}

// deny installs a policy that refuses a request in the workspace.
func (w workspace) deny(operation, resource string) {
	w.create(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %[1]s}, spec: {
		matchConstraints: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
			resourceRules: [{operations: [%[2]s], apiGroups: ["*"], apiVersions: ["*"], resources: [%[3]s]}]},
		validations: [{expression: "false", message: change freeze}]}}`, w.namespace, operation, resource)
	w.create(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s},
		spec: {policyName: %[1]s, validationActions: [Deny]}}`, w.namespace)
}

func testRefusedRemoval(w workspace) {
	w.held("Bucket", "logs")
	w.run("delete --wait=false bucket/logs")
	ask := "bucket/logs --stuck-after 0s -n " + w.namespace
	w.expect(ask+" --fresh", 1, "!dry run")
	w.wantPresent("bucket/logs")

	w.deny("UPDATE", "buckets")
	w.await(ask+" --fresh", "change freeze")
	w.expect(ask, 1, "!change freeze")
}

func (w workspace) runningPod(owner string) (node string) {
	node = w.readyNode()
	w.create(podManifest, owner, node)
	w.run(`patch pod db-0 --subresource=status -p {"status":{"phase":"Running"}}`)
	return node
}

func testRefusedEviction(w workspace) {
	drain := "drain --force " + w.runningPod("")
	w.expect(drain, 0, "!dry runs")
	if deadline := w.run("get pod db-0 -o jsonpath={.metadata.deletionTimestamp}"); deadline != "" {
		w.Fatal("the dry run has evicted the pod")
	}

	w.deny("CREATE", "pods/eviction")
	w.await(drain, "EvictionRefused")
	w.expect(drain, 1, "change freeze", "validatingadmissionpolicy/"+w.namespace)
	w.expect(drain+" --fresh=false", 0, "AdmissionMayRefuse")
	withRole(w, w.cluster, "reader", "pastgrace-triage").expect(drain, 0, "AdmissionMayRefuse", "dry runs: ", "cannot create")
}

func testOrphanOfAutoscaler(w workspace) {
	// A second owner keeps the garbage collector from deleting the pod.
	node := w.runningPod(w.held("Bucket", "keeper") + ", {apiVersion: apps/v1, kind: ReplicaSet, name: gone, uid: gone, controller: true}")
	w.expect("drain --fresh=false --by cluster-autoscaler "+node, 1, "DrainRefusesPod")
}
