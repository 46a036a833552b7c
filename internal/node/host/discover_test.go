package host

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pastgrace/pastgrace/evidence"
)

const containerdSocket = "/run/containerd/containerd.sock"

func layout(socket, kubeletUnit, runtimeUnit, root string) evidence.Layout {
	return evidence.Layout{CRIEndpoint: "unix://" + socket, KubeletUnit: kubeletUnit, RuntimeUnit: runtimeUnit, KubeletRoot: root}
}

func guessed(l evidence.Layout) evidence.Layout {
	l.EndpointGuessed = true
	return l
}

func loggingTo(kubelet, runtime string, l evidence.Layout) evidence.Layout {
	l.KubeletLog, l.RuntimeLog = kubelet, runtime
	return l
}

func installed(unit, text string) tree {
	return tree{"/usr/lib/systemd/system/" + unit: "[Service]\n" + text, "/etc/systemd/system/multi-user.target.wants/" + unit: "-> /usr/lib/systemd/system/" + unit}
}

func TestDiscover(t *testing.T) {
	const microk8s, rke2Logs = "/var/snap/microk8s/common", "/var/lib/rancher/rke2/agent/"
	var (
		kubeadm = layout(containerdSocket, "kubelet.service", "containerd.service", defaultRoot)
		crio    = layout("/var/run/crio/crio.sock", "kubelet.service", "crio.service", defaultRoot)
		k3s     = layout(k3sSocket, "k3s.service", "k3s.service", defaultRoot)
		rke2    = layout(k3sSocket, "rke2-agent.service", "rke2-agent.service", defaultRoot)
		k0s     = layout("/run/k0s/containerd.sock", "k0sworker.service", "k0sworker.service", "/var/lib/k0s/kubelet")
		snap    = layout(microk8s+"/run/containerd.sock", "snap.microk8s.daemon-kubelite.service", "snap.microk8s.daemon-containerd.service", microk8s+"/var/lib/kubelet")
		talos   = layout(containerdSocket, "", "", defaultRoot)
		k3sUp   = process(900, 1, "k3s-server", "/system.slice/k3s.service").with(tree{k3sSocket: ""})
		k3sArgs = func(arguments ...string) tree {
			return installed("k3s.service", "ExecStart=/usr/local/bin/k3s \\\n    server \\\n\t'"+strings.Join(arguments, "' \\\n\t'")+"' \\\n")
		}
		docker = process(500, 1, "containerd", "/system.slice/containerd.service").with(tree{containerdSocket: ""}, installed("containerd.service", ""))
	)
	for name, c := range map[string]struct {
		files tree
		want  evidence.Layout
	}{
		"kubeadm": {kubelet("kubelet.service", "--config=/var/lib/kubelet/config.yaml").with(tree{"/var/lib/kubelet/config.yaml": "containerRuntimeEndpoint: unix://" + containerdSocket}), kubeadm},
		"kubeadm, kubelet down": {installed("kubelet.service", "ExecStart=/usr/bin/kubelet").with(tree{
			"/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf": "Environment=\"A=--config=/var/lib/kubelet/config.yaml\"\nEnvironmentFile=-/etc/default/kubelet\n",
			"/etc/default/kubelet":         "# --root-dir=/commented/out\nKUBELET_EXTRA_ARGS=\"--root-dir /data/kubelet\"",
			"/var/lib/kubelet/config.yaml": "containerRuntimeEndpoint: unix://" + containerdSocket,
		}), layout(containerdSocket, "kubelet.service", "containerd.service", "/data/kubelet")},
		"the kubelet's own default": {kubelet("kubelet.service").with(tree{"/run/crio/crio.sock": ""}), kubeadm},
		"EKS: JSON and a drop-in, in runtime.slice": {process(900, 1, "kubelet", "/runtime.slice/kubelet.service", "--config", "/etc/kubelet/config.json", "--config-dir=/etc/kubelet/d").with(tree{
			"/etc/kubelet/config.json": `{"containerRuntimeEndpoint": "unix:///overridden.sock"}`,
			"/etc/kubelet/d/40.conf":   `{"containerRuntimeEndpoint": "unix://` + containerdSocket + `"}`,
		}), kubeadm},
		"a flag beats the configuration": {kubelet("kubelet.service", "--config=/c.yaml", "--container-runtime-endpoint="+containerdSocket).with(tree{"/c.yaml": "containerRuntimeEndpoint: /other.sock"}), kubeadm},
		"cgroup v1":                      {kubelet("").with(tree{"/proc/900/cgroup": "4:memory:/podruntime\n1:name=systemd:/system.slice/kubelet.service\n"}), kubeadm},
		"OpenShift":                      {kubelet("kubelet.service", "--container-runtime-endpoint=/var/run/crio/crio.sock"), crio},
		"OpenShift, kubelet down":        {installed("kubelet.service", "ExecStart=/usr/local/bin/kubenswrapper \\\n /usr/bin/kubelet \\\n --container-runtime-endpoint=/var/run/crio/crio.sock \\\n"), crio},
		"cri-dockerd":                    {kubelet("kubelet.service", "--container-runtime-endpoint=unix:///run/cri-dockerd.sock").with(docker), layout("/run/cri-dockerd.sock", "kubelet.service", "cri-docker.service", defaultRoot)},
		"k3s beside Docker":              {k3sUp.with(docker), k3s},
		"k3s with --docker": {k3sUp.with(docker, k3sArgs("--docker"), tree{"/run/k3s/cri-dockerd/cri-dockerd.sock": ""}),
			layout("/run/k3s/cri-dockerd/cri-dockerd.sock", "k3s.service", "k3s.service", defaultRoot)},
		"k3s with an endpoint, as its installer writes it": {k3sUp.with(k3sArgs("--container-runtime-endpoint", "/run/crio/crio.sock")),
			layout("/run/crio/crio.sock", "k3s.service", "crio.service", defaultRoot)},
		"k3s without its own socket": {process(900, 1, "k3s-server", "/system.slice/k3s.service"), guessed(k3s)},
		"k3s with --log, and its idle parent": {
			process(899, 1, "k3s-server", "/system.slice/k3s.service").with(k3sArgs("--log", "/var/log/k3s.log"), tree{k3sSocket: ""},
				process(900, 899, "k3s-server", "/system.slice/k3s.service")), loggingTo("/var/log/k3s.log", "", k3s)},
		"k0s, whose kubelet moves to containerd's cgroup": {
			process(800, 1, "k0s", "/system.slice/k0sworker.service").with(tree{"/run/k0s/containerd.sock": ""},
				process(900, 800, "kubelet", "/system.slice/containerd.service")), k0s},
		"kubeletCgroups without a supervisor": {kubelet("containerd.service").with(installed("kubelet.service", "")), kubeadm},
		"standard error is a file": {kubelet("kubelet.service").with(tree{"/proc/900/fd/2": "-> /var/log/k.log"}),
			loggingTo("/var/log/k.log", "", kubeadm)},
		"standard error is a file that was deleted": {kubelet("kubelet.service").with(tree{"/proc/900/fd/2": "-> /k.log (deleted)"}),
			loggingTo("/proc/900/fd/2", "", kubeadm)},
		"a drop-in that is not in force yet": {
			kubelet("kubelet.service").with(installed("kubelet.service", "StandardError=file:/k.log"), tree{"/proc/900/fd/2": "-> socket:[7]"}),
			kubeadm},
		"units that log to files, kubelet down": {
			installed("kubelet.service", "ExecStart=kubelet --container-runtime-endpoint="+containerdSocket+"\nStandardOutput=append:/k.log").with(
				installed("containerd.service", "StandardOutput=null\nStandardError=truncate:/c.log")), loggingTo("/k.log", "/c.log", kubeadm)},
		"RKE2 with another data folder": {
			process(800, 1, "rke2", "/system.slice/rke2-agent.service").with(process(900, 800, "kubelet", "/system.slice/rke2-agent.service"),
				tree{k3sSocket: "", "/proc/900/fd/2": "-> pipe:[7]", "/proc/800/fd/9": "-> /data/agent/logs/kubelet.log"}),
			loggingTo("/data/agent/logs/kubelet.log", "", rke2)},
		"RKE2 between two runs of its kubelet": {
			installed("rke2-agent.service", "ExecStart=rke2 agent").with(tree{rke2Logs + "logs/kubelet.log": "", rke2Logs + "containerd/containerd.log": ""}),
			loggingTo(rke2Logs+"logs/kubelet.log", rke2Logs+"containerd/containerd.log", rke2)},
		"a drop-in that cannot be read": {kubelet("kubelet.service", "--config-dir=/d").with(tree{"/d/10.conf/is-a-folder": ""}), guessed(kubeadm)},
		"k3s down, beside Docker":       {installed("k3s.service", "ExecStart=/usr/local/bin/k3s server").with(docker), k3s},
		"k3s with its own root": {process(900, 1, "k3s-agent", "/system.slice/k3s-agent.service").with(tree{k3sSocket: "", "/etc/rancher/k3s/config.yaml": "kubelet-arg:\n  - \"root-dir=/data/kubelet\"\n"}),
			layout(k3sSocket, "k3s-agent.service", "k3s-agent.service", "/data/kubelet")},
		"RKE2":                {kubelet("rke2-agent.service", "--container-runtime-endpoint=unix://"+k3sSocket), rke2},
		"RKE2 down":           {installed("rke2-agent.service", "ExecStart=/usr/bin/rke2 agent").with(tree{"/usr/lib/systemd/system/rke2-server.service": "[Service]"}), rke2},
		"k0s":                 {kubelet("k0sworker.service", "--root-dir=/var/lib/k0s/kubelet").with(tree{"/run/k0s/containerd.sock": ""}), k0s},
		"k0s down":            {installed("k0sworker.service", "ExecStart=/usr/local/bin/k0s worker"), k0s},
		"MicroK8s":            {process(900, 1, "kubelite", "/system.slice/"+snap.KubeletUnit).with(tree{"/var/snap/microk8s/current/args/kubelet": "--root-dir=${SNAP_COMMON}/var/lib/kubelet\n"}), snap},
		"MicroK8s down":       {installed(snap.KubeletUnit, "ExecStart=/usr/bin/snap run"), snap},
		"Talos":               {process(900, 1, "kubelet", "/podruntime/kubelet").with(tree{"/system/run/containerd/containerd.sock": ""}), talos},
		"Talos, kubelet down": {tree{defaultRoot + "/pods/x": "", containerdSocket: "", "/system/run/containerd/containerd.sock": ""}, guessed(talos)},
		"unreadable configuration": {kubelet("kubelet.service", "--config=/lost.yaml").with(docker, tree{"/run/crio/crio.sock": ""}),
			guessed(layout("/run/crio/crio.sock", "kubelet.service", "crio.service", defaultRoot))},
		"a kind cluster on the node": {kubelet("kubelet.service").with(process(100, 1, "kubelet", "/docker/x/kubelet.service", "--root-dir=/wrong"),
			tree{"/proc/100/status": "Name:\tkubelet\nState:\tS\nNSpid:\t100\t7\n"}), kubeadm},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := c.files.host(t).Discover(t.Context(), evidence.Layout{}, Discovery{})
			if diff := cmp.Diff(c.want, got.Layout); err != nil || diff != "" {
				t.Errorf("%v\n%s", err, diff)
			}
			if _, runs := c.files["/proc/900/status"]; runs != (got.Kubelet == 900) {
				t.Errorf("kubelet PID %d", got.Kubelet)
			}
		})
	}
}

func TestDiscoverKeepsTheLayoutWhileTheKubeletIsDown(t *testing.T) {
	h := kubelet("kubelet.service", "--root-dir=/data").host(t)
	first, _ := h.Discover(t.Context(), evidence.Layout{}, Discovery{})
	if err := os.RemoveAll(h.direct("proc", "900")); err != nil {
		t.Fatal(err)
	}
	h.DropSnapshot()
	if second, err := h.Discover(t.Context(), evidence.Layout{}, first); err != nil || second.Kubelet != 0 || second.KubeletRoot != "/data" {
		t.Errorf("got %+v, %v", second, err)
	}
}

func TestFlagsOverrideDiscovery(t *testing.T) {
	want := layout("/my.sock", "a.service", "b.service", "/my/root")
	if got, err := kubelet("kubelet.service", "--root-dir=/data").host(t).Discover(t.Context(), want, Discovery{}); err != nil || got.Layout != want {
		t.Errorf("got %+v, %v", got.Layout, err)
	}
}

func TestNoSignOfAKubeletIsNotAKubeletThatIsDown(t *testing.T) {
	if got, err := (tree{}).host(t).Discover(t.Context(), evidence.Layout{}, Discovery{}); err == nil {
		t.Errorf("got %+v and no error", got)
	}
}

func TestAbsoluteSymlinksResolveInsideTheHost(t *testing.T) {
	h := tree{"/var/run": "-> /run", "/run/crio/crio.sock": ""}.host(t)
	if got, err := h.Socket(t.Context(), "unix:///var/run/crio/crio.sock"); err != nil || got != filepath.Join(h.root, "run/crio/crio.sock") {
		t.Errorf("got %s, %v", got, err)
	}
}

func FuzzReadFlags(f *testing.F) {
	f.Add("kubelet --root-dir /a --config=/b --container-runtime-endpoint=unix:///c")
	f.Add(`ExecStart=k3s '--kubelet-arg' 'root-dir=/x/${Y}'`)
	f.Fuzz(func(t *testing.T, text string) {
		var s settings
		s.readFlags(text)
		for _, value := range []string{s.root, s.config, s.configDir, strings.TrimPrefix(s.endpoint, "unix://")} {
			if value != "" && (!filepath.IsAbs(value) || strings.ContainsAny(value, "$\n ")) {
				t.Errorf("took %q for a path", value)
			}
		}
	})
}
