package catalogue

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

var ownObject = api.StepParams{Namespace: "shop", Pod: "db-0", UID: "3f1c", Node: "rack-1", FinalizerPatch: `[{"op":"test"}]`}

// sound holds a value of each type, as an agent would give it.
var sound = api.StepParams{
	KubeletUnit: "k3s-agent.service", RuntimeUnit: "containerd.service", CRIEndpoint: "unix:///run/containerd/containerd.sock",
	APIServer: "https://[fd00::1]:6443", ContainerID: "0123456789ab", PID: "812", StoppedPID: "813", HolderPID: "814", BlockedTID: "815",
	Cgroup: "/sys/fs/cgroup/kubepods.slice/kubepods-pod3f1c.slice", Freezer: "/sys/fs/cgroup/freezer/kubepods/pod3f1c/freezer.state",
	VolumePath: "/var/lib/kubelet/pods/3f1c/volumes/kubernetes.io~empty-dir/scratch",
	Driver:     "disk.csi.example.com", Policy: "no-deletes", Webhook: "guard.example.com",
	SandboxID: "ba9876543210", LeftoverMount: "/var/lib/kubelet/pods/3f1c/volumes/kubernetes.io~csi/data/mount",
	ContainerPID: "816", CgroupPattern: "pod3f1c",
	StartOf(PID): "4711", StartOf(StoppedPID): "4712", StartOf(HolderPID): "4713", StartOf(ContainerPID): "4714",
}

// onOddPlatform holds the values with which other steps take the place of the usual ones.
var onOddPlatform = api.StepParams{
	KubeletLog: "/var/log/kubelet.log", RuntimeLog: "/var/log/containerd.log",
	KubeletServer: "k3s.service", RuntimeServer: "k3s.service", Supervisor: "rke2-agent.service",
}

func merged(sets ...api.StepParams) api.StepParams {
	all := api.StepParams{}
	for _, set := range sets {
		for name, value := range set {
			all[name] = value
		}
	}
	return all
}

func TestAnAgentsStepsAreRebuiltUnchanged(t *testing.T) {
	for _, entry := range Entries() {
		if entry.PluginOnly {
			continue
		}
		for _, step := range slices.Concat(entry.Steps(merged(sound, ownObject)), entry.Steps(merged(sound, onOddPlatform, ownObject))) {
			fromMessage := api.Step{Where: step.Where, Action: step.Action, Command: step.Command}
			for _, claimed := range []api.Step{step, fromMessage} {
				got, known := entry.Rebuild(claimed, ownObject)
				if diff := cmp.Diff(step, got); !known || diff != "" {
					t.Errorf("%s, claimed as %+v (-written +rebuilt):\n%s", entry.Reason, claimed, diff)
				}
			}
		}
	}
}

func TestOnlyAReasonsOwnStepsAreKnown(t *testing.T) {
	for name, claimed := range map[string]api.Step{
		"of another reason":            {ID: deleteAgain.ID},
		"of another reason, by action": {Action: deleteAgain.Action},
		"of a later release":           {ID: "reinstall-kubelet", Action: startKubelet.Action},
		"empty":                        {},
	} {
		if got, known := Lookup(api.KubeletDown).Rebuild(claimed, ownObject); known {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAStepIsBoundToItsOwnObject(t *testing.T) {
	claimed := api.Step{
		ID: deleteAgain.ID, Where: api.OnNode, Action: "Trust me", Command: "reboot",
		Params: api.StepParams{Namespace: "kube-system", Pod: "etcd"},
	}
	got, _ := Lookup(api.APIServerDeleteIncomplete).Rebuild(claimed, ownObject)
	if want := deleteAgain.Step(ownObject); !cmp.Equal(want, got) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	claimed = api.Step{ID: removeFinalizer.ID, Params: ownObject}
	if got, _ := Lookup(api.APIServerFinalizerPending).Rebuild(claimed, api.StepParams{Namespace: "shop", Pod: "db-0"}); got.Command != "" {
		t.Errorf("the writer chose the patch: %s", got.Command)
	}
}

func TestAValueOfTheWrongTypeCostsTheCommand(t *testing.T) {
	for _, test := range []struct {
		reason   api.Reason
		template Template
		param    api.StepParam
		values   []string
	}{
		{api.RuntimeRootfsBusy, endHolder, HolderPID, []string{"1", "0", "-1", "-9 812", "812 813", "812\n", "0812", ""}},
		{api.KubeletDown, startKubelet, KubeletUnit, []string{"reboot.target", "--now", "a.service b.service"}},
		{api.RuntimeCgroupFrozen, thawCgroup, Freezer, []string{"/etc/passwd", "/sys/fs/cgroup/../../../etc/freezer.state"}},
		{api.APIServerUnreachable, reachAPIServer, APIServer, []string{"file:///etc/shadow", "https://a -o /etc/passwd"}},
	} {
		for _, value := range test.values {
			claimed := api.Step{ID: test.template.ID, Params: merged(sound, api.StepParams{test.param: value})}
			got, known := Lookup(test.reason).Rebuild(claimed, ownObject)
			if !known || got.Command != "" || got.Action != test.template.Action {
				t.Errorf("%s=%q: want the advice alone, got %+v", test.param, value, got)
			}
		}
	}
}

func TestNoValueCarriesShellSyntaxIntoACommand(t *testing.T) {
	const marker = "INJECTED"
	syntax := []string{";", " ", "|", "&&", "$(", "`", "'", `"`, "\n", ">", "/../", "*", "\x1b"}
	random := rand.New(rand.NewPCG(11, 6))
	for _, entry := range Entries() {
		for _, step := range entry.Steps(merged(sound, ownObject)) {
			for name, value := range step.Params {
				at := random.IntN(len(value) + 1)
				spoiled := value[:at] + syntax[random.IntN(len(syntax))] + marker + value[at:]
				claimed := api.Step{ID: step.ID, Command: spoiled, Params: merged(step.Params, api.StepParams{name: spoiled})}
				if got, _ := entry.Rebuild(claimed, ownObject); strings.Contains(got.Command, marker) {
					t.Errorf("%s=%q got into %s", name, spoiled, got.Command)
				}
			}
		}
	}
}
