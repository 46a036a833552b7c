package catalogue

// The steps for anywhere that has kubectl.
var (
	showLease = withKubectl("show-lease",
		"See when the kubelet last renewed its Lease",
		"kubectl -n kube-node-lease get lease <node> -o jsonpath='{.spec.renewTime}'")
	showPod = withKubectl("show-pod",
		"See the pod as the API server has it",
		"kubectl -n <namespace> get pod <pod> -o yaml")
	readDenyingPolicy = withKubectl("read-denying-policy",
		"Read the policy to see what it requires of the pod, and meet that if you can",
		"kubectl get validatingadmissionpolicy <policy> -o yaml")
	exemptFromPolicy = withKubectl("exempt-from-policy",
		"If it was not meant for kubelets, exempt the group system:nodes from the policy",
		"kubectl edit validatingadmissionpolicy <policy>").risking("the policy no longer checks any kubelet's requests")
	restoreWebhook = withKubectl("restore-webhook",
		"Find the webhook's configuration, and restore its backend or meet its demand",
		"kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations "+
			"-o custom-columns='NAME:.metadata.name,WEBHOOKS:.webhooks[*].name' | grep -F <webhook>")
	mendRefusal = withKubectl("mend-refusal",
		"Mend what the quoted error names; the kubelet retries every 10 seconds",
		"")
	restoreDRADriver = withKubectl("restore-dra-driver",
		"Bring the driver's node plugin back on this node",
		"kubectl get pods -A -o wide --field-selector spec.nodeName=<node>")
	restoreCSIDriver = withKubectl("restore-csi-driver",
		"Bring the CSI driver's node plugin back on this node",
		"kubectl get csinode <node> -o yaml | grep -F <driver>")
	describeNode = withKubectl("describe-node", "See the node's conditions", "kubectl describe node <node>")
	cordonNode   = withKubectl("cordon-node",
		"If it cannot be released, cordon the node, then reboot it",
		"kubectl cordon <node>")
	restoreCNI = withKubectl("restore-cni",
		"Mend the CNI plugin, or its agent on this node; the kubelet retries by itself",
		"kubectl get pods -A -o wide --field-selector spec.nodeName=<node>")
	restoreFinalizerOwner = withKubectl("restore-finalizer-owner",
		"Bring back the controller that owns the finalizer, or let it finish",
		"kubectl -n <namespace> get pod <pod> -o jsonpath='{.metadata.finalizers}'")
	removeFinalizer = withKubectl("remove-finalizer",
		"Only if you have confirmed that its owner is gone for good, remove the finalizer",
		"kubectl -n <namespace> patch pod <pod> --type=json -p <finalizer-patch>").risking("its cleanup is skipped")
	deleteAgain = withKubectl("delete-again",
		"Once nothing of the pod runs on its node, delete it again",
		"kubectl -n <namespace> delete pod <pod> --grace-period=0 --force")
	askDiscovery = withKubectl("ask-discovery",
		"Ask discovery itself",
		"kubectl api-resources --namespaced")
	restoreAPIService = withKubectl("restore-api-service",
		"Restore the APIService's backend",
		"kubectl get apiservices")
	listPods    = withKubectl("list-pods", "List the pods", "kubectl -n <namespace> get pods -o wide")
	explainPods = withKubectl("explain-pods", "Free each pod", "kubectl pastgrace -n <namespace>")
)
