package catalogue

import (
	"maps"
	"slices"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/text"
)

// The placeholders that only the plugin fills, from objects that it has read itself.
const (
	Object           api.StepParam = "object"
	Resource         api.StepParam = "resource"
	APIService       api.StepParam = "api-service"
	Configuration    api.StepParam = "configuration"
	Backend          api.StepParam = "backend"
	BackendNamespace api.StepParam = "backend-namespace"
)

// Step is Fill for a step that the plugin has chosen. Its action may have placeholders too.
func (t Template) Step(params api.StepParams) api.Step {
	step, _ := t.Fill(params)
	step.Action = placeholder.ReplaceAllStringFunc(t.Action, func(match string) string { return text.Clean(params[paramOf(match)]) })
	if t.Raw != "" {
		raw, _ := Template{Command: t.Raw}.Fill(params)
		step.RawCommand = raw.Command
		maps.Copy(step.Params, raw.Params)
	}
	return step
}

// StaysInNamespace reports whether someone with rights to only one namespace can take a step.
func StaysInNamespace(step api.Step, namespace string) bool {
	elsewhere := func(param api.StepParam) bool { return step.Params[param] != "" && step.Params[param] != namespace }
	namesIt := slices.ContainsFunc([]api.StepParam{Namespace, ControllerNamespace, BackendNamespace}, func(p api.StepParam) bool { return step.Params[p] == namespace })
	// The plugin's own commands would fail for the same lack of rights.
	return step.Where == api.OnWorkstation && namesIt && !elsewhere(ControllerNamespace) && !elsewhere(BackendNamespace) &&
		!strings.HasPrefix(step.Command, "kubectl pastgrace") && !RemovesObject(step.ID) && step.ID != DeleteFencedPod.ID
}

// RemovesObject reports whether a step takes a pod out of the API, whatever is left on its node.
func RemovesObject(id api.StepID) bool {
	return id == deleteAgain.ID || id == forceDeleteUnverified.ID || RemovesFinalizer(id)
}

// RestoresFinalizerOwner reports whether a step is the general advice, for which knowing the owner gives better.
func RestoresFinalizerOwner(id api.StepID) bool { return id == restoreFinalizerOwner.ID }

// RemovesFinalizer reports whether a step removes a finalizer from a pod.
func RemovesFinalizer(id api.StepID) bool { return id == removeFinalizer.ID }

const (
	stillRunning = "if the machine still runs, the old pod and its replacement can both write to a volume"

	// listProcesses needs neither crictl nor a runtime that answers.
	listProcesses = "grep -ls <cgroup-pattern> /proc/[0-9]*/cgroup | cut -d/ -f3 | xargs -r ps -o pid,stat,wchan:32,comm -p"
	showManager   = "kubectl -n kube-system get lease kube-controller-manager -o yaml"
	showObject    = "kubectl -n <namespace> describe <object>"
)

// The steps for a pod of which only the API is known.
var (
	ReadPodLog = readPodLog
	ListMounts = listMounts

	CheckKubelet = onNode("check-kubelet", "The machine is up, so do not fence it: check why its kubelet does not run or connect",
		"systemctl status kubelet")

	RestoreNode = onNode("restore-node",
		"If the machine is up, restore its network and its kubelet; the pods are then deleted by themselves",
		"systemctl status kubelet")
	TaintOutOfService = withKubectl("taint-out-of-service",
		"Otherwise fence it, and only then set the out-of-service taint: pod garbage collection removes its pods and their "+
			"volumes are detached. Remove the taint when the node is back",
		"kubectl taint node <node> node.kubernetes.io/out-of-service=nodeshutdown:NoExecute").risking(stillRunning)
	DeleteFencedPod = withKubectl("delete-fenced-pod",
		"Or, once it is fenced, remove one pod. Without --force, kubectl turns --grace-period=0 into 1 second and still waits "+
			"for the kubelet; with --force, the API server drops the object without asking the node",
		deleteAgain.Command).risking(stillRunning)
	CheckPodGC = withKubectl("check-pod-gc",
		"Pod garbage collection runs in kube-controller-manager and takes about a minute. Check that it has a leader, and read "+
			"its log for refused deletes",
		showManager)
	KeepFinalizersUntilFenced = withKubectl("keep-finalizers-until-fenced",
		"Leave the finalizers until the machine is back or fenced: a grace period of 0 does not prove that the pod has stopped",
		"")
	KeepFinalizersUntilClean = onNode("keep-finalizers-until-clean",
		"Leave the finalizers until the node is seen clean: a force delete also sets the grace period to 0",
		listProcesses)
	CheckNothingRuns = onNode("check-nothing-runs", "Check that nothing of the pod still runs", listProcesses)
	SeeWhatRuns      = onNode("see-what-runs", "See which of its processes still run", listProcesses)
	FindStart        = onNode("find-start", "Look for a container that is still starting", listProcesses)
	CheckRuntime     = onNode("check-runtime",
		"Look at the container runtime first, since the kubelet stops working when that is down",
		"systemctl list-units --all --no-pager 'containerd*' 'crio*' 'k3s*' 'rke2*'")
	CheckNodeReady    = withKubectl("check-node-ready", "See whether the node is Ready, or ask someone who may", "kubectl get node <node>")
	DeleteUnscheduled = withKubectl("delete-unscheduled", "Delete it again", "kubectl -n <namespace> delete pod <pod>")
	ProbeNode         = withKubectl("probe-node",
		"Only the node can name the cause: scan it with a one-shot pod",
		"kubectl pastgrace -n <namespace> pod <pod> --probe")
	CheckOnNode = onNode("check-on-node",
		"If you can log in to the node, the pastgrace program names the cause there, also while the kubelet is down",
		"pastgrace check --node-name <node>")
	InstallAgent = withKubectl("install-agent",
		"To have such pods explained as they stick, install the pastgrace agent, or see why it does not report",
		"kubectl pastgrace doctor")
	AskAgent = withKubectl("ask-agent",
		"Only the node can name the cause: ask its agent for a new scan",
		"kubectl pastgrace -n <namespace> pod <pod> --fresh")
	SeeWholeFinding = withKubectl("see-whole-finding",
		"Find the node's agent, whose log has all of the evidence and the further steps",
		"kubectl get pods -A -l app.kubernetes.io/name=pastgrace --field-selector spec.nodeName=<node>")
)

// DeleteUndecodable is for an object that the API server cannot decrypt or decode.
var DeleteUndecodable = withKubectl("delete-undecodable",
	"If the error is about one object that cannot be decrypted or decoded, restore its encryption key. Otherwise, on Kubernetes 1.37 or "+
		"later, delete it with the option ignoreStoreReadErrorWithClusterBreakingPotential",
	"").risking("the object is lost, and its finalizers are skipped")

// The steps for a release that is refused because of other pods.
var (
	DrainNode = withKubectl("drain-node", "Drain the node first; this shows what would block that", "kubectl pastgrace drain <node>")
)

// The steps for a namespace and its content.
var (
	AskLiveCluster = withKubectl("ask-live-cluster",
		"Ask the live cluster, as someone who may list everything in the namespace",
		"kubectl pastgrace namespace <namespace>")
	CheckNamespaceController = withKubectl("check-namespace-controller",
		"Check that kube-controller-manager has a leader, and search its log for the namespace's name",
		showManager)

	RemoveObjectFinalizer = release("remove-object-finalizer",
		"Only if you have confirmed that its owner is gone for good, remove the finalizer").risking(finalizerSkipped)

	AskDiscovery     = askDiscovery
	ShowAPIService   = withKubectl("show-api-service", "See what serves the group", "kubectl get apiservice <api-service> -o yaml")
	DeleteAPIService = withKubectl("delete-api-service",
		"If the API was uninstalled for good, delete its APIService; the namespace is then deleted without it",
		"kubectl delete apiservice <api-service>").risking("the API is gone for the whole cluster, and its objects are not cleaned up")
	FixListing     = withKubectl("mend-listing", "List the resource yourself, to see the whole error", "kubectl -n <namespace> get <resource>")
	FindConversion = withKubectl("find-conversion",
		"Find the webhook's backend, and restore it",
		"kubectl get crd -o custom-columns=NAME:.metadata.name,BACKEND:.spec.conversion.webhook.clientConfig.service")
	DropConversion = withKubectl("drop-conversion",
		"If it was uninstalled for good, set spec.conversion to {strategy: None}",
		"kubectl edit crd <resource>").risking("objects in every namespace are served unconverted, and can lose fields on their next write")

	FindWebhook = withKubectl("find-webhook",
		"Find the webhook's configuration, and restore its backend or meet its requirement. If there is none, the API server may load it from a file",
		"kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations "+
			"-o custom-columns='NAME:.metadata.name,WEBHOOKS:.webhooks[*].name' | grep -F -e <webhook>")
	SatisfyWebhook  = withKubectl("satisfy-webhook", "Meet the requirement that the webhook states in its refusal", "")
	OpenNetworkPath = withKubectl("open-network-path",
		"The pods behind <backend> are ready, so allow traffic from the control plane to <subject> on them. Check firewalls, security "+
			"groups and NetworkPolicies",
		"kubectl -n <backend-namespace> get networkpolicies,endpointslices")
	RenewCertificate = withKubectl("renew-certificate", "Renew the certificate of <backend>, or correct the caBundle that the API server checks it with", "")
	ReadBackendLog   = withKubectl("read-backend-log", "The pods behind <backend> are ready: see in their logs why the API server's calls fail",
		"kubectl -n <backend-namespace> get pods -o wide")
	CorrectObject     = withKubectl("correct-object", "Correct the field that the error names; the API server accepts no other update until then", "")
	ExemptFromWebhook = withKubectl("exempt-from-webhook",
		"Or exempt this namespace in the webhook's namespaceSelector; remove the webhook only if it was uninstalled for good",
		"kubectl edit <configuration>").risking("the webhook no longer checks these requests")
	SatisfyPolicy = withKubectl("satisfy-policy",
		"Read the policy, and meet its requirement",
		"kubectl get validatingadmissionpolicy/<policy> -o yaml")

	ReachBackend = withKubectl("reach-backend", "Check that the API server can reach <backend> and trusts its certificate", "")
	MoveBackend  = withKubectl("move-backend",
		"Its backend, <backend>, is being deleted with its namespace and cannot come back there: serve it from another one",
		"")
	RestoreBackend = withKubectl("restore-backend",
		"Restore the pods behind <backend>",
		"kubectl -n <backend-namespace> get services,endpointslices,pods -o wide")
)
