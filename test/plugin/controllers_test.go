//go:build integration && controllers

package plugin

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/simnode"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

// controller is another project's real program, with the manifests that it ships. The control plane has no kubelet, so
// the program runs beside it, under its Deployment's ServiceAccount.
type controller struct {
	binary                         string
	namespace, deployment, account string
	manifests                      func(workspace) string
	flags                          func(workspace) []string
	// stick deletes an object that the controller then keeps, and free undoes that.
	stick, free func(workspace)
	// object is what is stuck, and cause is in the answer while the controller runs.
	object, cause string
}

func TestRealControllers(t *testing.T) {
	programs, err := toolbox.BuildTools(t.Context(), "controllers")
	simnode.Must(t, err)
	c := cluster.Another(t, controlplane.Options{ControllerManager: true})
	for _, real := range []controller{snapshotController, karpenter, clusterAPI} {
		t.Run(real.deployment, func(t *testing.T) {
			t.Parallel()
			w := workspace{admin(t, c), c, c.NewNamespace(t)}
			ask, own := real.object+" --stuck-after 0s -n "+w.namespace, workspace{w.user, c, real.namespace}
			w.kubectl("apply", "--server-side", "-f", w.file(real.manifests(w)))
			w.kubectl("wait", "--for=condition=Established", "crd", "--all")
			own.markReady(real.deployment)

			stop := real.start(w, programs)
			real.stick(w)
			w.await(ask, real.cause)
			w.expect(ask+" --fresh", 1, real.cause, "!pastgrace release")

			stop()
			own.run("scale --replicas=0 deployment/" + real.deployment)
			for _, profiles := range []string{"true", "false"} {
				w.expect(ask+" --builtin-profiles="+profiles, 1, "its owner, deployment.apps/"+real.deployment, "is scaled to zero", "its roles let it update")
			}

			own.run("delete deployment/" + real.deployment)
			w.expect(ask+" -o json", 1, `!"workload"`, `!"state": "down"`)

			// The cause that the plugin has named was the only one.
			real.start(w, programs)
			real.free(w)
			w.run("wait --for=delete --timeout=4m " + real.object)
		})
	}
}

func (c controller) start(w workspace, programs string) (stop func()) {
	config, err := w.cluster.ServiceAccountConfig(w.Context(), c.namespace, c.account, "")
	simnode.Must(w, err)
	kubeconfig, log := filepath.Join(w.TempDir(), "kubeconfig"), &strings.Builder{}
	simnode.Must(w, controlplane.WriteKubeconfig(config, kubeconfig))
	command := exec.CommandContext(w.Context(), filepath.Join(programs, c.binary), c.flags(w)...)
	if c.binary == snapshotController.binary {
		command.Args = append(command.Args, "--kubeconfig="+kubeconfig)
	}
	command.Env, command.Stdout, command.Stderr = []string{"KUBECONFIG=" + kubeconfig}, log, log
	simnode.Must(w, command.Start())
	stop = func() { _ = errors.Join(command.Process.Kill(), command.Wait()) }
	w.Cleanup(func() {
		if stop(); w.Failed() {
			w.Logf("the log of %s ends:\n%s", c.binary, log.String()[max(0, log.Len()-4000):])
		}
	})
	return stop
}

// markReady does the kubelet's part for a Deployment's pod.
func (w workspace) markReady(deployment string) {
	w.run("scale --replicas=1 deployment/" + deployment)
	simnode.Await(w, "a pod of "+deployment, func() bool {
		pods := slices.DeleteFunc(strings.Fields(w.run("get pods -o name")), func(pod string) bool { return !strings.HasPrefix(pod, "pod/"+deployment+"-") })
		return len(pods) == 1 && w.kubectlCommand("-n", w.namespace, "patch", pods[0], "--subresource=status", "-p",
			`{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True","lastTransitionTime":"2020-01-01T00:00:00Z"}]}}`).Run() == nil
	})
}

// shipped returns a path in one of the pinned modules.
func (w workspace) shipped(module, path string) string {
	dir, err := toolbox.Output(exec.CommandContext(w.Context(), "go", "-C", "../tools/controllers", "list", "-m", "-f", "{{.Dir}}", module))
	simnode.Must(w, err)
	return filepath.Join(strings.TrimSpace(dir), path)
}

func (w workspace) render(tool toolbox.Tool, args ...string) string {
	program, err := toolbox.Path(w.Context(), tool)
	simnode.Must(w, err)
	manifests, err := toolbox.Output(exec.CommandContext(w.Context(), program, args...))
	simnode.Must(w, err)
	return manifests + "\n---\n"
}

func (w workspace) awaitFinalizer(object, finalizer string) {
	simnode.Await(w, finalizer, func() bool {
		return strings.Contains(w.run("get "+object+" -o jsonpath={.metadata.finalizers}"), finalizer)
	})
}

func (w workspace) freePort() string {
	port, err := controlplane.FreePort(w.Context())
	simnode.Must(w, err)
	return fmt.Sprint(port)
}

const snapshotter = "github.com/kubernetes-csi/external-snapshotter/"

var snapshotController = controller{
	binary: "snapshot-controller", namespace: "kube-system", deployment: "snapshot-controller", account: "snapshot-controller",
	manifests: func(w workspace) string {
		return w.render(toolbox.Kustomize, "build", w.shipped(snapshotter+"client/v8", "config/crd")) +
			w.render(toolbox.Kustomize, "build", w.shipped(snapshotter+"v8", "deploy/kubernetes/snapshot-controller"))
	},
	flags: func(workspace) []string { return nil },
	// No driver runs, so the snapshot never becomes ready.
	stick: func(w workspace) {
		w.create(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {capacity: {storage: 1Gi},
			accessModes: [ReadWriteOnce], csi: {driver: disk.example.com, volumeHandle: disk}}}`)
		w.create(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
			spec: {volumeName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
		w.run("wait --for=jsonpath={.status.phase}=Bound --timeout=3m pvc/data")
		w.create(`{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshotClass, metadata: {name: disks}, driver: disk.example.com, deletionPolicy: Retain}`)
		w.create(`{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, metadata: {name: nightly},
			spec: {volumeSnapshotClassName: disks, source: {persistentVolumeClaimName: data}}}`)
		w.awaitFinalizer("pvc/data", "pvc-as-source-protection")
		w.run("delete --wait=false pvc/data")
	},
	free:   func(w workspace) { w.run("delete --wait=false volumesnapshot/nightly") },
	object: "pvc/data", cause: "volumesnapshot.snapshot.storage.k8s.io/nightly",
}

var karpenter = controller{
	binary: "kwok", namespace: "kube-system", deployment: "karpenter", account: "karpenter",
	manifests: func(w workspace) string {
		nodeClass, err := os.ReadFile(w.shipped("sigs.k8s.io/karpenter", "kwok/apis/crds/karpenter.kwok.sh_kwoknodeclasses.yaml"))
		simnode.Must(w, err)
		return w.render(toolbox.Helm, "template", "karpenter", w.shipped("sigs.k8s.io/karpenter", "kwok/charts"), "--include-crds",
			"--namespace=kube-system", "--set=controller.image.repository=karpenter,controller.image.tag=test") + string(nodeClass)
	},
	flags: func(w workspace) []string {
		return []string{"--disable-leader-election", "--metrics-port=" + w.freePort(), "--health-probe-port=" + w.freePort()}
	},
	stick: func(w workspace) {
		w.create(`{apiVersion: v1, kind: Node, spec: {providerID: "kwok://pool-1"},
			metadata: {name: pool-1, finalizers: [karpenter.sh/termination], labels: {karpenter.kwok.sh/kwoknodeclass: default}}}`)
		w.run(`patch node pool-1 --subresource=status -p {"status":{"conditions":[{"type":"Ready","status":"True"}]}}`)
		// The Lease keeps the node Ready. Karpenter does not drain one that is not, once its machine is gone.
		workspace{w.user, w.cluster, "kube-node-lease"}.keepRenewing("pool-1")
		w.create(`{apiVersion: v1, kind: Pod, metadata: {name: encode, annotations: {karpenter.sh/do-not-disrupt: 8h}},
			spec: {nodeName: pool-1, terminationGracePeriodSeconds: 1, containers: [{name: app, image: app}]}}`)
		w.run(`patch pod encode --subresource=status -p {"status":{"phase":"Running"}}`)
		w.run("delete --wait=false node/pool-1")
		simnode.Await(w, "Karpenter's taint", func() bool { return strings.Contains(w.run("get node/pool-1 -o yaml"), "karpenter.sh/disrupted") })
	},
	// The evicted pod then stays Terminating, and Karpenter stops waiting for it.
	free:   func(w workspace) { w.run("annotate pod/encode karpenter.sh/do-not-disrupt-") },
	object: "node/pool-1", cause: "karpenter.sh/do-not-disrupt=",
}

// needsNetwork matches the manifests of the webhooks, which the API server could not reach here.
var needsNetwork = regexp.MustCompile(`(?m)^kind: (Certificate|Issuer|\w+WebhookConfiguration)$`)

const preTerminateHook = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/etcd"

var clusterAPI = controller{
	binary: "core", namespace: "capi-system", deployment: "capi-controller-manager", account: "capi-manager",
	manifests: func(w workspace) string {
		all := w.render(toolbox.Kustomize, "build", w.shipped("sigs.k8s.io/cluster-api", "core/config/default"))
		return strings.Join(slices.DeleteFunc(strings.Split(all, "\n---\n"), needsNetwork.MatchString), "\n---\n")
	},
	flags: func(w workspace) []string {
		dir := w.TempDir()
		certificate, key, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
		simnode.Must(w, errors.Join(err, os.WriteFile(dir+"/tls.crt", certificate, 0o600), os.WriteFile(dir+"/tls.key", key, 0o600)))
		return []string{"--webhook-cert-dir=" + dir, "--webhook-port=" + w.freePort(), "--health-addr=0", "--diagnostics-address=0"}
	},
	stick: func(w workspace) {
		w.create(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
			metadata: {name: boxes.infrastructure.cluster.x-k8s.io, labels: {cluster.x-k8s.io/v1beta2: v1}},
			spec: {group: infrastructure.cluster.x-k8s.io, scope: Namespaced, names: {kind: Box, plural: boxes},
			versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
		w.create(`{apiVersion: infrastructure.cluster.x-k8s.io/v1, kind: Box, metadata: {name: m1}}`)
		w.create(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: edge}, spec: {paused: false}}`)
		w.create(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, metadata: {name: m1, annotations: {%s: etcd-manager}},
			spec: {clusterName: edge, bootstrap: {dataSecretName: none}, infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Box, name: m1}}}`,
			preTerminateHook)
		w.awaitFinalizer("machine/m1", "machine.cluster.x-k8s.io")
		w.run("delete --wait=false machine/m1")
		w.run(`wait machine/m1 --timeout=3m --for=condition=Deleting`)
	},
	free:   func(w workspace) { w.run("annotate machine/m1 " + preTerminateHook + "-") },
	object: "machine/m1", cause: "paused on purpose by hook " + preTerminateHook,
}
