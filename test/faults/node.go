package faults

import "github.com/pastgrace/pastgrace/test/lab"

const (
	toAPIServer    = `OUTPUT -p tcp -d $CONTROL_PLANE_ADDRESS --dport ${API_SERVER#*:}`
	kubeletTraffic = toAPIServer + ` -m cgroup --path system.slice/kubelet.service`
)

var (
	startPlainPod = Steps{startPod()}
	stopKubelet   = onNode(`systemctl stop kubelet`)
	startKubelet  = onNode(`systemctl start kubelet`)
	stopRuntime   = onNode(`systemctl stop containerd`)
	startRuntime  = onNode(`systemctl start containerd`)
)

// nodeWide is always unsafe: nothing has stopped the pod's container.
func nodeWide(reason Reason, culprit string) Finding {
	return Finding{Reason: reason, Verdict: Unsafe, Culprit: []string{culprit}}
}

func signalUnit(signal, unit string) Step {
	return onNode("systemctl kill --kill-whom=main --signal=" + signal + " " + unit)
}

var nodeFaults = []Fault{
	{
		Name:     "cni-plugin-missing",
		Story:    "The CNI plugin's binary is removed",
		Scope:    WholeNode,
		Invented: true,
		Make:     startPlainPod,
		Break:    Steps{onNode(`rm /opt/cni/bin/bridge`), deletePod},
		Fix:      Steps{onNode(`ln -sf /usr/lib/cni/bridge /opt/cni/bin/`)},
		Want:     networkBlocked(Leaky, "bridge"),
	},
	{
		Name:  "kubelet-stopped",
		Story: "The kubelet's unit is stopped",
		Scope: WholeNode,
		Make:  startPlainPod,
		Break: Steps{stopKubelet, deletePod},
		Fix:   Steps{startKubelet},
		Want:  nodeWide("KubeletDown", "kubelet"),
	},
	{
		Name:  "kubelet-frozen",
		Story: "The kubelet gets SIGSTOP",
		Scope: WholeNode,
		Make:  startPlainPod,
		Break: Steps{signalUnit("STOP", "kubelet"), deletePod},
		Fix:   Steps{signalUnit("CONT", "kubelet")},
		Want:  nodeWide("KubeletUnresponsive", "kubelet"),
	},
	{
		Name:     "kubelet-starved",
		Story:    "A CPU quota leaves the kubelet next to nothing",
		Scope:    WholeNode,
		Invented: true,
		Make:     startPlainPod,
		Break:    Steps{onNode(`systemctl set-property --runtime kubelet CPUQuotaPeriodSec=1s CPUQuota=0.1%`), deletePod},
		Fix:      Steps{onNode(`systemctl set-property --runtime kubelet CPUQuota=`)},
		Want:     nodeWide("KubeletUnresponsive", "starved"),
	},
	{
		Name:  "kubelet-looping",
		Story: "The kubelet is given an unknown flag",
		Scope: WholeNode,
		Make:  startPlainPod,
		Break: Steps{onNode(`add_flag kubelet KUBELET_EXTRA_ARGS --no-such-flag`), deletePod},
		Fix:   Steps{onNode(`drop_flag kubelet`)},
		Want:  nodeWide("KubeletCrashLooping", "no-such-flag"),
	},
	{
		Name:  "kubelet-cut-off",
		Story: "A firewall drops the kubelet's traffic to the API server",
		Scope: WholeNode,
		Make:  startPlainPod,
		// Its open watch would still deliver the delete, so wait until it gives that up.
		Break: Steps{onNode(`
			iptables -I ` + kubeletTraffic + ` -j DROP
			disconnected() { ! ss -Htnp state established dst $API_SERVER | grep -q '"kubelet"'; }
			eventually disconnected`), deletePod},
		Fix:  Steps{onNode(`iptables -D ` + kubeletTraffic + ` -j DROP`)},
		Want: nodeWide("KubeletDisconnected", "API server"),
	},
	{
		Name:     "kubelet-unauthorized",
		Story:    "The API server rejects the kubelet's credentials",
		Scope:    WholeNode,
		Invented: true,
		Make:     startPlainPod,
		Break: Steps{onNode(`
			sed '/client-key-data/d; s/client-certificate-data:.*/token: revoked/' /etc/kubernetes/kubelet.conf >/run/faults/revoked.conf
			add_flag kubelet KUBELET_EXTRA_ARGS --kubeconfig=/run/faults/revoked.conf`), deletePod},
		Fix:  Steps{onNode(`drop_flag kubelet`)},
		Want: nodeWide("KubeletDisconnected", "Unauthorized"),
	},
	{
		Name:     "agent-starts-late",
		Story:    "An agent starts straight on the host, with the kubelet already down",
		Scope:    WholeNode,
		Invented: true,
		Make:     startPlainPod,
		// The DaemonSet's agent is paused, so that only the newcomer can answer.
		Break: Steps{stopKubelet, onNode(`remember AGENT ` + lab.AgentPID + `; kill -STOP $AGENT`), deletePod, onNode(`
			systemd-run --quiet --collect --unit $FAULT pastgrace agent --node-name $NODE_NAME \
				--kubeconfig ` + lab.AdminKubeconfig + ` --listen-address 127.0.0.1:9758`)},
		Fix:  Steps{stopProp, onNode(`kill -CONT $AGENT`), startKubelet},
		Want: nodeWide("KubeletDown", "kubelet"),
	},
	{
		Name:      "runtime-stopped",
		Story:     "containerd's unit is stopped",
		HoldsLogs: true,
		Scope:     WholeNode,
		Make:      startPlainPod,
		Break:     Steps{stopRuntime, deletePod},
		Fix:       Steps{startRuntime},
		Want:      nodeWide("RuntimeDown", "containerd"),
	},
	{
		Name:      "runtime-frozen",
		Story:     "containerd gets SIGSTOP",
		HoldsLogs: true,
		Scope:     WholeNode,
		Make:      startPlainPod,
		Break:     Steps{signalUnit("STOP", "containerd"), deletePod},
		Fix:       Steps{signalUnit("CONT", "containerd")},
		Want:      nodeWide("RuntimeUnresponsive", "containerd"),
	},
	{
		Name:      "both-looping",
		Story:     "containerd crash-loops, and a restarted kubelet loops for want of it",
		HoldsLogs: true,
		Scope:     WholeNode,
		Invented:  true,
		Make:      startPlainPod,
		Break:     Steps{onNode(`add_flag containerd CONTAINERD_EXTRA_ARGS --no-such-flag; systemctl restart --no-block kubelet`), deletePod},
		Fix:       Steps{onNode(`drop_flag containerd`)},
		Want:      nodeWide("RuntimeDown", "containerd"),
	},
	{
		Name:  "node-cut-off",
		Story: "The whole node loses the API server during a delete",
		Scope: WholeNode,
		Make:  Steps{startPatientPod},
		// The node never learns of the second delete: the container runs on, while from outside the pod is overdue.
		Break: Steps{deletePod, awaitStopping, onNode(`iptables -I ` + toAPIServer + ` -j DROP`), deletePodWithGrace(1)},
		Fix:   Steps{onNode(`iptables -D ` + toAPIServer + ` -j DROP`), killContainer},
		Want:  Finding{Reason: "APIServerUnreachable", Verdict: Unsafe, Culprit: []string{"API server"}, Outlet: InLog},
	},
}
