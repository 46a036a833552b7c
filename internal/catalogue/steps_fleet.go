package catalogue

import api "github.com/pastgrace/pastgrace/api/v1alpha1"

// The placeholders that name the agents' own objects.
const (
	AgentNamespace api.StepParam = "agent-namespace"
	AgentDaemonSet api.StepParam = "agent-daemonset"
	AgentPod       api.StepParam = "agent-pod"
)

const (
	describeAgent     = "kubectl -n <agent-namespace> describe pod <agent-pod>"
	describeDaemonSet = "kubectl -n <agent-namespace> describe daemonset <agent-daemonset>"
	showReport        = "kubectl get nodereport <node> -o yaml"
)

// The steps that fix a node's agent.
var (
	InstallChart = withKubectl("install-chart", "Install the pastgrace Helm chart, or the release's install.yaml", "")
	InstallCRD   = withKubectl("install-crd",
		"Upgrade the chart, or apply the release's install.yaml: both contain the CRD and the agents' permissions for it",
		"kubectl get crd "+api.NodeReportResource+"."+api.Group)
	WidenPlacement = withKubectl("widen-placement",
		"To cover these nodes, change the chart's nodeSelector, affinity or tolerations",
		describeDaemonSet)
	AdmitPrivileged = withKubectl("admit-privileged",
		"Let the agents' namespace run privileged pods: they need the host's processes and network",
		"kubectl label namespace <agent-namespace> pod-security.kubernetes.io/enforce=privileged --overwrite")
	RaiseQuota = withKubectl("raise-quota",
		"Raise the quota or, where it is about the priority class, add one for that class or clear the chart's priorityClassName",
		"kubectl -n <agent-namespace> describe resourcequota")
	ShowDaemonSet = withKubectl("show-daemonset", "Read the DaemonSet's Events, which say why it creates no pod", describeDaemonSet)
	MakeRoom      = withKubectl("make-room",
		"Make room on the node, or change the chart's resources or metrics.port to suit it",
		describeAgent)
	FixImage = withKubectl("mend-image",
		"Set the chart's image.repository, image.tag or imagePullSecrets to an image that the nodes can pull",
		describeAgent)
	ShowAgent      = withKubectl("show-agent", "Read the pod's last state and Events, which say why it does not run", describeAgent)
	ReachFromAgent = withKubectl("reach-from-agent",
		"Read the agent's log. If it cannot reach the API server, set the chart's apiServer.host and apiServer.port to an address "+
			"that the node itself reaches, such as the one in the kubelet's kubeconfig",
		"kubectl -n <agent-namespace> logs <agent-pod> --tail 20")
	EndDryRun    = withKubectl("end-dry-run", "Set the chart's dryRun to false", "")
	AskAllAgents = withKubectl("ask-all-agents", "See which agents answer now", "kubectl pastgrace doctor --fresh")
	DescribeNode = describeNode
	ShowReport   = withKubectl("show-report", "Upgrade the plugin if it is older than the agent, or else see the report itself", showReport)
	AlignVersion = withKubectl("align-version",
		"Finish the rollout, and use the plugin of the same release: it omits steps that it does not know",
		"kubectl get nodereports")
	GrantRights = withKubectl("grant-rights",
		"Upgrade the chart with rbac.create on, or add these permissions to the agents' own role",
		"")
	FixSource = withKubectl("mend-source",
		"Check on the node that the source is available. If the agent uses the wrong path, which status.platform shows, give it the right one in the "+
			"chart's extraArgs: --cri-endpoint, --kubelet-root, --kubelet-unit or --runtime-unit",
		showReport)
)
