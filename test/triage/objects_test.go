//go:build integration

package triage

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

func (c cluster) uidOf(object string) string {
	c.Helper()
	return c.expect("kubectl get -o jsonpath={.metadata.uid} "+object, 0).stdout
}

func (c cluster) awaitGone(object string) {
	c.Helper()
	c.expect(fmt.Sprintf("kubectl wait --for=delete --timeout=%s %s", patience, object), 0)
}

const claimInUse = `
{apiVersion: v1, kind: PersistentVolume, metadata: {name: archive}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce],
  persistentVolumeReclaimPolicy: Delete, nfs: {server: filer.invalid, path: /archive}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: in-use, name: data},
  spec: {volumeName: archive, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {namespace: in-use, name: export}, spec: {nodeName: %s, restartPolicy: Never,
  containers: [{name: app, image: app}], volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
`

func testClaimInUse(c cluster) {
	c.createNamespace("in-use")
	c.apply(claimInUse, liveNode)
	c.expect(`kubectl -n in-use patch pod export --subresource=status -p '{"status":{"phase":"Succeeded"}}'`, 0)
	c.expect("kubectl wait --for=jsonpath={.status.phase}=Bound --timeout=3m pv/archive", 0)
	c.expect("kubectl -n in-use delete --wait=false pvc/data pv/archive", 0)

	finding := c.await("pv/archive", "archive", api.VolumeInUse)
	c.expect(pastgrace+"pv archive", 1, "persistentvolumeclaim/data -n in-use", "pod/export is Succeeded", "its data can be destroyed")
	c.expect(pastgrace+"all -A", 1, "VolumeInUse: pod export, blocking 2 objects")
	c.expect(pastgrace+"all -n in-use", 1, "Stuck: 1 object")
	c.expect("kubectl-pastgrace __complete -n in-use pvc/", 0, "pvc/data")
	c.expect("kubectl-pastgrace __complete persistentvolumec", 0, "persistentvolumeclaims")

	watch := exec.CommandContext(c.Context(), "sh", "-c", "exec "+pastgrace+"pv/archive -w")
	watch.Env = []string{"PATH=" + c.path, "KUBECONFIG=" + c.kubeconfig}
	pipe, err := watch.StdoutPipe()
	check(c, err)
	check(c, watch.Start())
	output := bufio.NewReader(pipe)
	first, _ := output.ReadString('\n')
	c.follow(finding, "Retain")
	c.follow(finding, "delete pod/export")
	rest, _ := io.ReadAll(output)
	if err := watch.Wait(); err != nil || !strings.Contains(first, "VolumeInUse") || !strings.Contains(string(rest), "is gone") {
		c.Errorf("want the watch to see the volume go, got %v\n%s%s", err, first, rest)
	}
}

const dependent = `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s, finalizers: [%s],
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: %s, uid: %s, blockOwnerDeletion: true}]}}`

func testForegroundDeletion(c cluster) {
	c.createNamespace("foreground")
	c.expect("kubectl -n foreground create configmap parent", 0)
	c.apply(dependent, "foreground", "child", "backups.invalid/copy", "parent", c.uidOf("-n foreground cm/parent"))
	c.expect("kubectl -n foreground delete cm/parent --cascade=foreground --wait=false", 0)
	c.await("all -n foreground", "child", api.APIServerFinalizerPending)

	finding := c.await("cm/parent -n foreground", "parent", api.WaitingForDependents)
	c.expect(pastgrace+"cm/parent -n foreground", 1, "configmap/child", "backups.invalid/copy", "was not found")
	c.follow(finding, "release configmap/child")
	c.awaitGone("-n foreground cm/parent")
}

func testCycle(c cluster) {
	c.createNamespace("cycle")
	// The garbage collector breaks a cycle of live objects itself, so these come to own each other once both are deleted.
	for _, name := range []string{"a", "b"} {
		c.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: cycle, name: %s}}`, name)
		c.apply(dependent, "cycle", name+"-prop", "test.invalid/prop", name, c.uidOf("-n cycle cm/"+name))
	}
	c.expect("kubectl -n cycle delete cm/a cm/b --cascade=foreground --wait=false", 0)
	for name, owner := range map[string]string{"a": "b", "b": "a"} {
		c.expect(fmt.Sprintf(`kubectl -n cycle patch cm/%s -p '{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap",`+
			`"name":%q,"uid":%q,"blockOwnerDeletion":true}]}}'`, name, owner, c.uidOf("-n cycle cm/"+owner)), 0)
	}
	c.await("all -n cycle", "a-prop", api.APIServerFinalizerPending)
	c.await("all -n cycle", "b-prop", api.APIServerFinalizerPending)
	c.expect(`kubectl -n cycle patch cm/a-prop cm/b-prop --type=json -p '[{"op":"remove","path":"/metadata/finalizers"}]'`, 0)

	c.expect(pastgrace+"all -n cycle", 1, "DeletionCycle", "configmap/a, configmap/b")
	c.follow(c.await("cm/a -n cycle", "a", api.DeletionCycle), "blockOwnerDeletion")
	c.awaitGone("-n cycle cm/a cm/b")
}

func testDefinitionWithDeadOperator(c cluster) {
	c.createNamespace("gadgets")
	c.apply(definition, "gadgetry.invalid")
	c.apply(`{apiVersion: gadgetry.invalid/v1, kind: Widget, metadata: {namespace: gadgets, name: cog, finalizers: [gadgetry.io/cleanup]}}`)
	c.expect("kubectl -n gadgets create deployment gadgetry-operator --image=operator --replicas=0", 0)
	c.expect("kubectl delete crd widgets.gadgetry.invalid --wait=false", 0)
	c.await("all -n gadgets", "cog", api.APIServerFinalizerPending)

	const crd = "crd/widgets.gadgetry.invalid"
	finding := c.await(crd, "widgets.gadgetry.invalid", api.WaitingForDependents)
	c.expect(pastgrace+crd, 1, "widget.gadgetry.invalid/cog -n gadgets", "gadgetry-operator -n gadgets, is scaled to zero")
	if !slices.ContainsFunc(finding.WaitsOn, func(e api.Edge) bool { return e.To.Kind == "Deployment" }) {
		c.Errorf("want an edge to the operator, got %+v", finding.WaitsOn)
	}
	c.follow(finding, "scale")
	c.expect(pastgrace+crd, 1, "has no ready pod")
	c.expect("kubectl -n gadgets delete deployment gadgetry-operator", 0)
	c.expect(pastgrace+crd, 1, "was not found")
	c.follow(finding, "release")
	c.awaitGone(crd)
}

func testAllAsARestrictedUser(c cluster) {
	c.createNamespace("narrow")
	c.expect("kubectl -n narrow create role maps --verb=get,list --resource=configmaps", 0)
	c.expect("kubectl -n narrow create rolebinding maps --role=maps --user=mapper", 0)
	c.as("mapper").expect(pastgrace+"all -n narrow", 2, "among what could be read", "you may not list")
	c.expect(pastgrace+"all -n narrow", 0, "Nothing is stuck in namespace narrow")
	c.expect(pastgrace+"gizmo/a", 2, `no resource type "gizmo"`)
	c.expect(pastgrace+"cm/absent -n narrow", 2, "not found")
}
