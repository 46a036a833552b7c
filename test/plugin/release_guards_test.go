//go:build integration

package plugin

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/simnode"
)

const (
	bucketFinalizer = " --finalizer finalizers.s3.example.com/bucket"
	everyFlag       = everyOverride + " --owner-is-gone --allow-data-loss"
)

const definitions = `
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.guards.example.com},
 spec: {group: guards.example.com, scope: %[3]s, names: {kind: %[2]s, plural: %[1]ss}, versions: [{name: v1, served: true, storage: true,
  subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

// workspace is one test's namespace on a control plane with a garbage collector.
type workspace struct {
	user
	cluster   *simnode.Cluster
	namespace string
}

// create retries, since a new definition or a namespace's ServiceAccount takes a moment to work.
func (w workspace) create(manifest string, values ...any) {
	w.Helper()
	simnode.Await(w, "a manifest to apply", func() bool {
		command := w.kubectlCommand("-n", w.namespace, "apply", "--server-side", "--validate=false", "--field-manager=bucket-syncer", "-f", "-")
		command.Stdin = strings.NewReader("---\n" + fmt.Sprintf(manifest, values...))
		output, err := command.CombinedOutput()
		if err != nil {
			w.Logf("%s", output)
		}
		return err == nil
	})
}

func (w workspace) run(line string) string {
	w.Helper()
	return w.kubectl(strings.Fields(line + " -n " + w.namespace)...)
}

// held creates an object of a custom kind with a finalizer, and returns an owner reference to it.
func (w workspace) held(kind, name string) string {
	w.create(`{apiVersion: guards.example.com/v1, kind: %s, metadata: {name: %s, finalizers: [finalizers.s3.example.com/bucket]}}`, kind, name)
	return w.ownerReference("guards.example.com/v1", kind, name)
}

func (w workspace) file(content string) string {
	path := filepath.Join(w.TempDir(), "manifest.yaml")
	simnode.Must(w, os.WriteFile(path, []byte("---\n"+content), 0o600))
	return path
}

func (w workspace) ownerReference(apiVersion, kind, name string) string {
	uid := w.run("get " + kind + " " + name + " -o jsonpath={.metadata.uid}")
	return fmt.Sprintf("{apiVersion: %s, kind: %s, name: %s, uid: %s, blockOwnerDeletion: true}", apiVersion, kind, name, uid)
}

func (w workspace) release(object, flags string, exit int, texts ...string) {
	w.Helper()
	w.expect("release "+object+" -n "+w.namespace+bucketFinalizer+" "+flags, exit, texts...)
}

func (w workspace) wantPresent(objects string) {
	w.Helper()
	w.run("get " + objects)
}

func (w workspace) unreachableNode(finalizers string) string { return w.node("Unknown", finalizers) }

func (w workspace) readyNode() string { return w.node("True", "") }

func (w workspace) node(ready, finalizers string) string {
	name := "node-" + w.namespace
	w.create(`{apiVersion: v1, kind: Node, metadata: {name: %s, finalizers: [%s]}}`, name, finalizers)
	w.run(`patch node ` + name + ` --subresource=status -p {"status":{"conditions":[{"type":"Ready","status":"` + ready + `"}]}}`)
	return name
}

func (w workspace) keepRenewing(node string) {
	w.create(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: %s}, spec: {leaseDurationSeconds: 40, renewTime: %q}}`,
		node, time.Now().Format(metav1.RFC3339Micro))
	go wait.UntilWithContext(w.Context(), func(context.Context) {
		renewal := `{"spec":{"renewTime":"` + time.Now().Format(metav1.RFC3339Micro) + `"}}`
		_ = w.kubectlCommand("-n", w.namespace, "patch", "lease", node, "-p", renewal).Run()
	}, 5*time.Second)
}

const (
	podManifest = `{apiVersion: v1, kind: Pod, metadata: {name: db-0, ownerReferences: [%s]},
		spec: {nodeName: %s, tolerations: [{operator: Exists}], terminationGracePeriodSeconds: 1, containers: [{name: app, image: app}]}}`
	claimManifest = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s-%[2]s}, spec: {capacity: {storage: 1Gi},
		accessModes: [ReadWriteOnce], persistentVolumeReclaimPolicy: Delete, nfs: {server: filer.invalid, path: /data}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %[2]s, ownerReferences: [%[3]s]},
		spec: {volumeName: %[1]s-%[2]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
)

func TestReleaseGuards(t *testing.T) {
	t.Parallel()
	c := cluster.Another(t, controlplane.Options{ControllerManager: true})
	setup := workspace{admin(t, c), c, "default"}
	setup.create(definitions, "bucket", "Bucket", "Namespaced")
	setup.create(definitions, "tenant", "Tenant", "Cluster")
	setup.create(definitions, "machine", "Machine", "Namespaced")
	for name, test := range map[string]func(workspace){
		"an owner that was not found":   testOwnerNotFound,
		"signs of life":                 testSignsOfLife,
		"a Node or a Machine with pods": testNodeWithPods,
		"an owner of pods":              testOwnerOfPods,
		"an owner of claims":            testOwnerOfClaims,
		"an owner of a namespace":       testOwnerOfNamespace,
		"a reserved device":             testReservedDevice,
		"lists that answer 404 or 405":  testUnlistableKinds,
		"a lost reply":                  testLostReply,
		"an interrupt":                  testInterrupt,
		"a stalled drain":               testStalledDrain,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(workspace{admin(t, c), c, c.NewNamespace(t)})
		})
	}
}

func testOwnerNotFound(w workspace) {
	w.held("Bucket", "logs")
	w.run("delete --wait=false bucket/logs")
	w.expect("bucket/logs --stuck-after 0s -n "+w.namespace, 1, "was not found", "!uninstalled")
	w.release("bucket/logs", "--apply --yes", 1, "refused     owner", "--owner-is-gone overrides this")
	for _, resource := range []string{"deployments", "events", "leases"} {
		blind := workspace{w.intercepted(w.cluster, listsAnswer(resource, http.StatusNotFound)), w.cluster, w.namespace}
		blind.release("bucket/logs", "--apply --yes --owner-is-gone", 1, "refused     owner", "could not be listed")
	}
	w.wantPresent("bucket/logs")
	w.release("bucket/logs", "--apply --yes --owner-is-gone", 0, "overridden  owner", "Done")
}

func testSignsOfLife(w workspace) {
	for name, act := range map[string]func(){
		"status": func() {
			w.run(`patch bucket/status --subresource=status --type=merge --field-manager=backup -p {"status":{"progress":"40%"}}`)
		},
		"event": func() {
			w.create(`{apiVersion: v1, kind: Event, metadata: {name: backup}, type: Normal, reason: Backup, message: final backup 40%% done,
				source: {component: kopf}, lastTimestamp: %q, involvedObject: {kind: Bucket, namespace: %s, name: event, uid: %s}}`,
				time.Now().Format(time.RFC3339), w.namespace, w.run("get bucket/event -o jsonpath={.metadata.uid}"))
		},
	} {
		w.held("Bucket", name)
		w.run("delete --wait=false bucket/" + name)
		act()
		w.release("bucket/"+name, "--apply --yes --owner-is-gone", 1, "refused     owner", "active since the delete")
		w.wantPresent("bucket/" + name)
	}
	w.run(`annotate bucket/event --field-manager=kubectl-annotate retry=1`)
	w.release("bucket/event", "--owner-may-be-alive", 0, "!kubectl-annotate")

	// The finalizer and the Lease have a field manager of their own, since Leases count from any namespace.
	w.run("create configmap leased --from-literal=key=value")
	w.run(`patch configmap leased --field-manager=archiver -p {"metadata":{"finalizers":["vault.invalid/seal"]}}`)
	w.run("delete --wait=false configmap/leased")
	w.run(`create --field-manager=archiver -f ` + w.file(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: leader},
		spec: {holderIdentity: host-1}}`))
	time.Sleep(time.Second) // timestamps are in whole seconds
	w.run(`patch lease leader --field-manager=archiver -p {"spec":{"renewTime":"` + time.Now().Format(metav1.RFC3339Micro) + `"}}`)
	w.expect("release cm/leased --finalizer vault.invalid/seal --owner-is-gone -n "+w.namespace, 1, "/leader was renewed")
}

func testNodeWithPods(w workspace) {
	node := w.unreachableNode("finalizers.s3.example.com/bucket")
	w.create(podManifest, "", node)
	w.held("Machine", "m")
	w.run(`patch machine/m --subresource=status --type=merge -p {"status":{"nodeRef":{"name":"` + node + `"}}}`)
	w.run("delete --wait=false machine/m node/" + node)
	for _, object := range []string{"node/" + node, "machine/m"} {
		w.release(object, everyFlag, 1, "refused     pods", "pod/db-0", "out-of-service")
	}
	w.wantPresent("pod/db-0 node/" + node)
	w.run("taint node " + node + " node.kubernetes.io/out-of-service=nodeshutdown:NoExecute")
	w.release("node/"+node, everyFlag, 0, "passed      pods", "Done")
}

func testOwnerOfPods(w workspace) {
	w.create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: middle, ownerReferences: [%s]}}`, w.held("Bucket", "top"))
	w.create(podManifest, w.ownerReference("v1", "ConfigMap", "middle"), w.unreachableNode(""))
	w.run("delete --wait=false bucket/top")
	w.release("bucket/top", everyFlag, 1, "refused     pods", "pod/db-0", "ConfigMap: "+w.namespace+"/middle")
	blind := workspace{w.intercepted(w.cluster, listsAnswer("configmaps", http.StatusForbidden)), w.cluster, w.namespace}
	blind.release("bucket/top", everyFlag, 1, "refused     pods", "pod/db-0")
	w.wantPresent("bucket/top")
}

func testOwnerOfClaims(w workspace) {
	owner, other := w.held("Bucket", "db"), w.held("Bucket", "stays")
	w.create(claimManifest, w.namespace, "own", owner)
	w.create(claimManifest, w.namespace, "shared", owner+", "+other)
	w.run("delete --wait=false bucket/db")
	w.release("bucket/db", "--apply --yes --owner-is-gone", 1,
		"refused     dataLoss", "persistentvolumeclaim/own", "reclaim policy Delete", "--allow-data-loss overrides this", "!shared")
	blind := workspace{w.intercepted(w.cluster, listsAnswer("persistentvolumeclaims", http.StatusMethodNotAllowed)), w.cluster, w.namespace}
	blind.release("bucket/db", "--apply --yes --owner-is-gone", 1, "refused     dataLoss")
	w.wantPresent("bucket/db pvc/own")

	w.release("bucket/db", "--apply --yes --owner-is-gone --allow-data-loss", 0, "Done")
	w.run("wait --for=delete --timeout=3m pvc/own")
	w.wantPresent("pvc/shared")
}

func testOwnerOfNamespace(w workspace) {
	w.create(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, ownerReferences: [%s]}}`, w.namespace, w.held("Tenant", "acme"))
	w.create(claimManifest, w.namespace, "data", "")
	w.run("delete --wait=false tenant/acme")
	w.release("tenant/acme", "--apply --yes --owner-is-gone", 1, "refused     dataLoss", "persistentvolumeclaim/data", "Namespace: "+w.namespace)
	w.create(podManifest, "", w.unreachableNode(""))
	w.release("tenant/acme", everyFlag, 1, "refused     pods")
	w.wantPresent("tenant/acme")
}

func testReservedDevice(w workspace) {
	if !strings.Contains(w.kubectl("api-versions"), "resource.k8s.io/v1\n") {
		w.Skip("this API server has no ResourceClaims")
	}
	const finalizer = "resource.kubernetes.io/delete-protection"
	w.create(podManifest, "", w.readyNode())
	w.create(`{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: gpu, finalizers: [%s]}, spec: {}}`, finalizer)
	w.run(`patch resourceclaim gpu --subresource=status --type=merge -p {"status":{"allocation":{},"reservedFor":` +
		`[{"resource":"pods","name":"db-0","uid":"` + w.run("get pod db-0 -o jsonpath={.metadata.uid}") + `"}]}}`)
	w.run("delete --wait=false resourceclaim/gpu")
	w.expect("release resourceclaim/gpu -n "+w.namespace+" --finalizer "+finalizer+everyFlag, 1, "refused     protection", "pod/db-0")
}

func testUnlistableKinds(w workspace) {
	node := w.readyNode()
	w.create(podManifest, "", node)
	w.run(`patch pod db-0 --subresource=status -p {"status":{"phase":"Running"}}`)
	all, drain := "all -n "+w.namespace, "drain --force --fresh=false "+node
	w.expect(all, 0)
	w.expect(drain, 0)
	for _, status := range []int{http.StatusNotFound, http.StatusMethodNotAllowed} {
		for resource, line := range map[string]string{"pods": all, "deployments": all, "buckets": all, "poddisruptionbudgets": drain} {
			w.intercepted(w.cluster, listsAnswer(resource, status)).expect(line, 2, resource)
		}
	}
}

func testStalledDrain(w workspace) {
	node := w.readyNode()
	w.create(podManifest, "", node)
	w.run("cordon " + node)
	drain := "drain --fresh=false --force " + node
	w.expect(drain, 0)
	w.run(`patch pod db-0 --subresource=status -p {"status":{"phase":"Running"}}`)
	var got result
	simnode.Await(w, "the drain to stall", func() bool {
		got = w.try(drain + " --timeout 2s")
		return got.exit == 1
	})
	w.check(got, 1, "DrainStalled: "+w.namespace+"/db-0")

	_, command, _ := strings.Cut(got.stdout, "echo ")
	command, _, _ = strings.Cut(command, "\n")
	eviction, request, _ := strings.Cut(strings.ReplaceAll(command, "'", ""), " | kubectl ")
	dryRun := w.kubectlCommand(strings.Fields(request)...)
	dryRun.Stdin = strings.NewReader(eviction)
	if output, err := dryRun.CombinedOutput(); err != nil || w.run("get pod db-0 -o jsonpath={.metadata.deletionTimestamp}") != "" {
		w.Errorf("want step 1 to succeed and evict nothing, got %v: %s", err, output)
	}
}
