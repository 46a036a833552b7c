//go:build integration

package plugin

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/simnode"
)

const everyOverride = " --apply --yes --allow-leaks --owner-may-be-alive"

func releaseOf(pod *simnode.Pod) string { return "release pod/" + pod.Name + " -n " + pod.Namespace }

// leftAt deletes a pod and takes its teardown as far as a stage.
func leftAt(stage api.Stage, pod *simnode.Pod) *simnode.Pod {
	pod.Delete(longGrace)
	pod.TearDownUntil(stage)
	return pod
}

func wantUnreleased(u user, pod *simnode.Pod) {
	u.Helper()
	if object := pod.Object(); object == nil || *object.DeletionGracePeriodSeconds != longGrace {
		u.Errorf("pod %s was deleted by force: %+v", pod.Name, object)
	}
}

// confirmAfter answers the plugin's question with yes, once something else has happened.
func (u user) confirmAfter(line string, meanwhile func()) result {
	u.Helper()
	var stdout bytes.Buffer
	command := u.command(binary, strings.Fields(line)...)
	command.Stdout = &stdout
	stdin, err := command.StdinPipe()
	simnode.Must(u, err)
	pipe, err := command.StderrPipe()
	simnode.Must(u, err)
	simnode.Must(u, command.Start())
	stderr, asked := bufio.NewReader(pipe), ""
	for !strings.Contains(asked, "to confirm:") && err == nil {
		var more string
		more, err = stderr.ReadString(':')
		asked += more
	}
	if err == nil {
		meanwhile()
		_, err = io.WriteString(stdin, "yes\n")
	}
	rest, _ := io.ReadAll(stderr)
	_ = command.Wait() // the exit code is part of the result
	got := result{stdout.String(), asked + string(rest), command.ProcessState.ExitCode()}
	if u.Logf("$ kubectl pastgrace %s\n%s", line, got); err != nil {
		u.Fatalf("no confirmation was asked for: %v", err)
	}
	return got
}

func TestReleaseRemovesACleanPod(t *testing.T) {
	node, _, u := newNode(t)
	pod, backups := leftAt(api.StageFinalDelete, node.Run("db-0")), filepath.Join(t.TempDir(), "saved")
	u.expect(releaseOf(pod), 0, "Plan: Force-delete", "passed      writers", "--apply --uid "+string(pod.UID))
	u.expect(releaseOf(pod)+" --apply", 2, "without a confirmation")
	u.expect(releaseOf(pod)+" --apply --yes --uid another", 2, "not the object of --uid")
	withRole(t, cluster, "reader", "pastgrace-triage").expect(releaseOf(pod)+" --apply --yes", 2, `cannot delete resource "pods"`)
	wantUnreleased(u, pod)

	u.check(u.confirmAfter(releaseOf(pod)+" --apply --backup-dir "+backups, func() {}), 0, "Done", backups)
	if pod.Object() != nil {
		t.Error("the pod is still there")
	}
	saved, _ := filepath.Glob(backups + "/*")
	if len(saved) != 1 {
		t.Fatalf("want one backup, got %v", saved)
	}
	content, err := os.ReadFile(saved[0])
	info, statErr := os.Stat(saved[0])
	if err != nil || statErr != nil || info.Mode().Perm() != 0o600 || !strings.Contains(string(content), simnode.Secret) {
		t.Errorf("want the whole pod in a private file, got %v (%v, %v)", info, err, statErr)
	}
	record := u.kubectl("-n", pod.Namespace, "get", "events", "--field-selector", "reason=Released", "-o", "jsonpath={.items[*].message}")
	u.check(result{stdout: record}, 0, "Force-delete pod/db-0", ", by ", "The agent of "+node.Name+" saw safe")
}

func TestReleaseRefusesWhatIsNotSafe(t *testing.T) {
	node, agent, u := newNode(t)
	for _, stage := range []api.Stage{api.StageAcknowledge, api.StageContainers, api.StageVolumes} {
		pod := leftAt(stage, node.Run(strings.ToLower(string(stage))))
		u.expect(releaseOf(pod)+everyOverride, 1, "refused     verdict", "unsafe", "Nothing was changed")
		wantUnreleased(u, pod)
	}
	u.expect(releaseOf(node.Run("running")), 2, "is not being deleted")
	u.expect("release pod/absent -n "+node.Namespace, 2, `"absent" not found`)

	clean := leftAt(api.StageFinalDelete, node.Run("clean"))
	u.expect(releaseOf(clean), 0)
	agent.Kill()
	u.expect(releaseOf(clean)+everyOverride+" --fresh-timeout 2s", 1, "refused     freshLook", "did not answer")
	wantUnreleased(u, clean)
}

func TestReleaseChecksAgainAfterTheConfirmation(t *testing.T) {
	node, _, u := newNode(t)
	pod := leftAt(api.StageFinalDelete, node.Run("db-0"))
	mounted := func() { node.Host.Mount(filepath.Dir(pod.VolumeData()) + "/mount") }
	u.check(u.confirmAfter(releaseOf(pod)+" --apply --allow-leaks", mounted), 1, "The plan has changed", "refused     persistentMounts")
	wantUnreleased(u, pod)

	var second *simnode.Pod
	first := leftAt(api.StageFinalDelete, node.Run("db-1"))
	recreated := func() {
		first.TearDown()
		second = leftAt(api.StageFinalDelete, node.Run("db-1"))
	}
	u.check(u.confirmAfter(releaseOf(first)+" --apply", recreated), 2, "has been recreated")
	wantUnreleased(u, second)
}

func TestReleaseRemovesAPodsFinalizerOnlyFromACleanNode(t *testing.T) {
	const finalizer = "backup.acme.io/snapshot"
	node, _, u := newNode(t)
	running, clean := leftAt(api.StageContainers, node.Run("running", finalizer)), leftAt(api.StageFinalizers, node.Run("clean", finalizer))
	u.expect(releaseOf(running)+everyOverride+" --finalizer "+finalizer, 1, "refused     processes")
	u.expect(releaseOf(clean)+everyOverride, 1, "refused     finalizers")
	u.expect(releaseOf(clean)+" --finalizer other", 2, `has no finalizer "other"`)
	u.expect(releaseOf(clean)+" --apply --yes --owner-is-gone --finalizer "+finalizer, 0, "overridden  owner", "Done")
	if clean.Object() != nil || len(running.Object().Finalizers) != 1 {
		t.Errorf("want only the clean pod released, got %+v and %+v", clean.Object(), running.Object())
	}
}

func TestAStoppedKubeletIsNotADeadMachine(t *testing.T) {
	node, _, u := newNode(t, impatient)
	pod := node.Run("db-0")
	pod.Delete(1)
	pod.TearDownUntil(api.StageFinalDelete)
	node.LoseKubelet()
	u.await(about(pod)+" --fresh", string(api.KubeletDown))
	u.expect(about(pod), 1, string(api.KubeletDown), "Force delete: safe", "!fence")
	u.expect(releaseOf(pod)+" --apply --yes", 0, "passed      node", "Done")
}

func TestReleaseOfOtherKinds(t *testing.T) {
	t.Parallel()
	c := cluster.Another(t, controlplane.Options{ControllerManager: true})
	u, node := admin(t, c), c.NewNode(t)
	in := " -n " + node.Namespace
	kubectl := func(line string) string { return u.kubectl(strings.Fields(line + in)...) }
	hold := func(name string, finalizer string) {
		kubectl("create configmap " + name)
		kubectl("patch configmap " + name + ` -p {"metadata":{"finalizers":["` + finalizer + `"]}}`)
		kubectl("delete --wait=false configmap " + name)
	}

	hold("orphan", "backup.acme.io/snapshot")
	u.expect("release configmap/orphan"+in, 2, "name one of", "backup.acme.io/snapshot")
	u.expect("release cm orphan --finalizer backup.acme.io/snapshot --owner-is-gone --apply --yes"+in, 0, "Done")

	kubectl("create deployment vaultwright-operator --image example.com/vaultwright/operator")
	hold("owned", "vaultwright.io/seal")
	u.expect("release cm/owned --finalizer vaultwright.io/seal --apply --yes"+in, 1,
		"vaultwright-operator", "--owner-may-be-alive overrides this")
	u.expect("release cm/owned --finalizer vaultwright.io/seal"+everyOverride+in, 0, "overridden", "Done")
	if left := kubectl("get configmap orphan owned --ignore-not-found -o name"); left != "" {
		t.Errorf("still there: %s", left)
	}

	manifest := filepath.Join(t.TempDir(), "claim.yaml")
	simnode.Must(t, os.WriteFile(manifest, []byte(`{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"},
		"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}`), 0o600))
	kubectl("create --validate=false -f " + manifest)
	kubectl(`run user --image app --overrides {"spec":{"nodeName":"` + node.Name +
		`","volumes":[{"name":"v","persistentVolumeClaim":{"claimName":"data"}}]}}`)
	kubectl("delete --wait=false pvc data")
	u.expect("release pvc/data --finalizer kubernetes.io/pvc-protection"+everyOverride+in, 1, "refused     protection", "pod/user")

	hold("late", "backup.acme.io/snapshot")
	u.kubectl("delete", "--wait=false", "namespace", node.Namespace)
	u.expect("release cm/late --finalizer backup.acme.io/snapshot"+everyOverride+in, 1, "refused     namespacePods")
	u.expect("release namespace/"+node.Namespace+" --finalizer kubernetes"+everyOverride, 1, "Objects in the namespace remain")

	kubectl("delete deployment vaultwright-operator --ignore-not-found")
	simnode.Await(t, "the pods to go", func() bool {
		kubectl("delete pods --all --force --grace-period 0")
		return u.try("release cm/late --owner-is-gone --finalizer backup.acme.io/snapshot"+in).exit == 0
	})
	u.expect("release cm/late --finalizer backup.acme.io/snapshot --owner-is-gone --apply --yes"+in, 0, "Event default/")
}

func TestReleaseOfAnEmptyNamespace(t *testing.T) {
	t.Parallel()
	u := admin(t, cluster) // no namespace controller runs here
	u.kubectl("create", "namespace", "empty")
	u.kubectl("delete", "--wait=false", "namespace", "empty")
	u.expect("release ns/empty --finalizer kubernetes --apply --yes", 1, "passed      protection", "refused     owner")
	u.expect("release ns/empty --finalizer kubernetes"+everyOverride, 0, "Done")
	if left := u.kubectl("get", "namespace", "empty", "--ignore-not-found", "-o", "name"); left != "" {
		t.Errorf("still there: %s", left)
	}
}
