//go:build integration

package plugin

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/simnode"
)

func TestOnCallJobs(t *testing.T) {
	t.Parallel()
	c := cluster.Another(t, controlplane.Options{ControllerManager: true})
	workspace{admin(t, c), c, "default"}.create(definitions, "bucket", "Bucket", "Namespaced")
	for name, test := range map[string]func(workspace){
		"a stuck rollout":           testStuckRollout,
		"many releases":             testManyReleases,
		"two owners of one claim":   testReleasesThatAddUp,
		"a probe that cannot start": testProbeCannotStart,
		"a probe that is abandoned": testProbeAbandoned,
		"a forecast, then a delete": testForecastOfAClaim,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(workspace{admin(t, c), c, c.NewNamespace(t)})
		})
	}
}

func testStuckRollout(w workspace) {
	node := w.unreachableNode("")
	w.create(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3, selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {nodeName: %s, terminationGracePeriodSeconds: 1, containers: [{name: app, image: app}]}}}}`, node)
	ask := "deploy/web --stuck-after 0s -n " + w.namespace
	w.run("wait deploy/web --for=jsonpath={.status.replicas}=3")
	w.expect(ask, 0, "is not being deleted")
	w.run("scale deploy/web --replicas=0")
	w.await(ask, "waits for 3 stuck deletions")
	w.expect(ask, 1, "KubeletUnreachable", "blocking 3 pods")
}

func testManyReleases(w workspace) {
	for i := range 4 {
		w.held("Bucket", fmt.Sprint("b", i))
	}
	w.create(claimManifest, w.namespace, "data", w.held("Bucket", "with-data"))
	w.run("label bucket/b0 bucket/b1 tier=cold")
	w.run("delete --wait=false bucket/b0 bucket/b1 bucket/b2 bucket/with-data")
	backups := w.TempDir()
	flags := "--owner-is-gone --backup-dir " + backups

	w.release("buckets --all", "", 1, "release 0 of 4", "--owner-is-gone overrides this")
	w.release("buckets -l tier=cold", flags, 0, "release 2 of 2", "Nothing was changed")
	w.release("bucket b0 b3 absent", flags, 1, "release 1 of 3", "b3 -n "+w.namespace+" is not being deleted", `"absent" not found`)
	w.release("buckets --all", flags+" --apply", 2, "without a confirmation")
	w.wantPresent("bucket/b0")
	w.release("buckets --all", flags+" --apply --yes", 1, "release 3 of 4", "by guard dataLoss", "Released 3 of 3")
	saved, _ := filepath.Glob(backups + "/*")
	events := strings.Fields(w.run("get events --field-selector reason=Released -o name"))
	if left := strings.Fields(w.run("get buckets -o name")); len(left) != 2 || len(saved) != 3 || len(events) != 3 {
		w.Errorf("left %v, with the backups %v and the Events %v", left, saved, events)
	}

	w.run("delete --wait=false namespace/" + w.namespace)
	w.await("namespace/"+w.namespace+" --stuck-after 0s", "bucket.guards.example.com/b3")
	w.expect("release namespace/"+w.namespace, 2, "kubectl pastgrace release bucket.guards.example.com/", "!kubernetes")
}

// testReleasesThatAddUp has a claim that only the second of two releases would delete.
func testReleasesThatAddUp(w workspace) {
	w.create(claimManifest, w.namespace, "data", w.held("Bucket", "first")+", "+w.held("Bucket", "second"))
	w.run("delete --wait=false bucket/first bucket/second")
	w.release("buckets --all", "--owner-is-gone --apply --yes", 1, "dataLoss")
	if deleted := w.run("get pvc/data -o jsonpath={.metadata.deletionTimestamp}"); deleted != "" {
		w.Error("the claim was deleted")
	}
}

// stuckWithoutKubelet returns the command that probes a pod on a node which looks healthy, and starts nothing.
func (w workspace) stuckWithoutKubelet() string {
	node := w.readyNode()
	workspace{w.user, w.cluster, "kube-node-lease"}.keepRenewing(node)
	w.create(podManifest, "", node)
	w.run("delete --wait=false pod/db-0")
	ask := "pod/db-0 --stuck-after 0s -n " + w.namespace
	w.await(ask, "--probe")
	return ask + " --probe --probe-namespace " + w.namespace
}

func (w workspace) probes() string {
	return w.run("get pods,jobs -l app.kubernetes.io/name=pastgrace-probe -o name")
}

func testProbeCannotStart(w workspace) {
	probe := w.stuckWithoutKubelet()
	w.expect(probe+" --probe-timeout 2s", 1, "the kubelet did not acknowledge the probe", "pastgrace check")
	oneLine := func(u user, line string, texts ...string) {
		got := u.try(line)
		if u.check(got, 2, texts...); got.stdout != "" || strings.Count(got.stderr, "\n") != 1 {
			w.Errorf("want one line, got %s", got)
		}
	}
	oneLine(w.user, probe+" --probe-namespace absent", `"absent" not found`, "--probe-namespace")
	oneLine(withRole(w, w.cluster, "probe-"+w.namespace, "pastgrace-triage"), probe, "you may not create the probe")
	w.run("label namespace " + w.namespace + " pod-security.kubernetes.io/enforce=baseline")
	oneLine(w.user, probe, "admission refused", "PodSecurity", "--probe-namespace")
	if left := w.probes(); left != "" {
		w.Errorf("left behind: %s", left)
	}
}

func testProbeAbandoned(w workspace) {
	probe := w.stuckWithoutKubelet()
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		command := w.command(binary, strings.Fields(probe+" --probe-timeout 20s")...)
		simnode.Must(w, command.Start())
		simnode.Await(w, "the probe", func() bool { return strings.Contains(w.probes(), "pod/") })
		simnode.Must(w, command.Process.Signal(signal))
		if _ = command.Wait(); signal == os.Interrupt && w.probes() != "" {
			w.Errorf("left after an interrupt: %s", w.probes())
		}
	}
	simnode.Await(w, "Kubernetes to remove the probe", func() bool { return w.probes() == "" })
}

func testForecastOfAClaim(w workspace) {
	w.create(claimManifest, w.namespace, "data", "")
	w.run("wait --for=jsonpath={.status.phase}=Bound --timeout=3m pvc/data")
	w.expect("forecast pvc/data -n "+w.namespace, 0, "Nothing that would hang", "reclaim policy Delete")
	w.create(`{apiVersion: v1, kind: Pod, metadata: {name: db}, spec: {nodeName: %s, containers: [{name: app, image: app}],
		volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}`, w.readyNode())
	w.expect("forecast pvc/data -n "+w.namespace, 1, "Would hang: StillInUse", "pod/db")
	w.run("delete --wait=false pvc/data")
	w.expect("pvc/data --stuck-after 0s -n "+w.namespace, 1, "VolumeInUse", "pod/db")
}

func TestEveryCommandAnswersTheSameFromItsSavedFile(t *testing.T) {
	node, _, u := newNode(t, impatient)
	pod, held := node.Run("db").Stick(), node.Run("held", "example.com/backup")
	node.Run("web")
	held.Delete(1)
	held.TearDown()
	u.await(about(pod), "RuntimeProcessUnkillable")
	u.await(about(held), "APIServerFinalizerPending")
	in := " -n " + pod.Namespace
	for _, line := range []string{
		"-A", in, "all" + in, about(pod), "node/" + node.Name, "--node " + node.Name, "namespace", "drain " + node.Name, "doctor",
		"forecast ns/" + pod.Namespace, releaseOf(pod), "release pods --all --finalizer example.com/backup" + in,
	} {
		path := filepath.Join(t.TempDir(), "saved.json")
		live, again := u.try(line+" -o json --save "+path), user{t, os.DevNull}.try(line+" -o json -f "+path)
		if diff := cmp.Diff(live.stdout, again.stdout); diff != "" || live.exit != again.exit || live.stdout == "" {
			t.Errorf("%s: exit %d and %d (-live +saved):\n%s%s%s", line, live.exit, again.exit, diff, live.stderr, again.stderr)
		}
		if saved, _ := os.ReadFile(path); bytes.Contains(saved, []byte(simnode.Secret)) {
			t.Errorf("%s: the file has a pod's environment", line)
		}
	}
}

func TestADeveloperGetsALineForTheAdmin(t *testing.T) {
	node, _, u := newNode(t, impatient)
	pod := node.Run("db").Stick()
	u.kubectl("-n", pod.Namespace, "create", "role", "developer", "--verb=*", "--resource=pods,events,namespaces,deployments")
	u.kubectl("-n", pod.Namespace, "create", "rolebinding", "developer", "--role=developer", "--user=developer")
	developer := withRole(t, cluster, "developer", "system:basic-user")
	developer.await(about(pod), "RuntimeProcessUnkillable")
	for _, line := range []string{about(pod), "-n " + pod.Namespace} {
		developer.expect(line, 1, "Do not force-delete", "Send your cluster's administrator", "!forbidden", "![node]")
	}
	developer.expect(about(pod)+" -o wide", 1, "forbidden", "[node]")
	request := regexp.MustCompile(`Please run: kubectl pastgrace (.*)`).FindStringSubmatch(developer.try(about(pod)).stdout)
	u.expect(request[1], 1, "RuntimeProcessUnkillable", "[node]")
}

func TestAResolvedPodIsRemembered(t *testing.T) {
	node, agent, u := newNode(t, impatient)
	pod := node.Run("held", "example.com/backup")
	pod.Delete(1)
	pod.TearDown()
	awaitAsLogged(u, agent, pod, api.APIServerFinalizerPending, "")
	pod.RemoveFinalizers()
	u.await(about(pod), "Stuck earlier")
	agent.Kill()
	node.StartAgent(impatient)
	u.expect("--fresh --node "+node.Name, 0, "Refreshed by 1 agent", "pod/held", "its deletion finished")
	u.expect(about(pod), 2, "Pod held is gone", "APIServerFinalizerPending", "example.com/backup", "not found")
}
