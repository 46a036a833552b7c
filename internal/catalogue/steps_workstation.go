package catalogue

// The steps for anywhere that has kubectl.
var (
	showLease = withKubectl("show-lease",
		"See when the kubelet last renewed its Lease",
		"kubectl -n kube-node-lease get lease <node> -o jsonpath='{.spec.renewTime}'")
	showPod = withKubectl("show-pod",
		"Show the pod's object",
		"kubectl -n <namespace> get pod <pod> -o yaml")
	readDenyingPolicy = withKubectl("read-denying-policy",
		"Read the policy to see what it requires of the pod, and meet that if you can",
		"kubectl get validatingadmissionpolicy <policy> -o yaml")
	exemptFromPolicy = withKubectl("exempt-from-policy",
		"If it was not meant for kubelets, exempt the group system:nodes from the policy",
		"kubectl edit validatingadmissionpolicy <policy>").risking("the policy no longer checks any kubelet's requests")
	restoreWebhook = withKubectl("restore-webhook",
		"Find the webhook's configuration, and restore its backend or meet its requirement",
		"kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations "+
			"-o custom-columns='NAME:.metadata.name,WEBHOOKS:.webhooks[*].name' | grep -F <webhook>")
	findRejection = withKubectl("mend-refusal",
		"Look up the rejected request in the API server's log or audit log, to see which check denies it",
		"")
	restoreDRADriver = withKubectl("restore-dra-driver",
		"Restore the DRA driver's node plugin on this node",
		"kubectl get pods -A -o wide --field-selector spec.nodeName=<node>")
	restoreCSIDriver = withKubectl("restore-csi-driver",
		"Restore the CSI driver's node plugin on this node",
		"kubectl get csinode <node> -o yaml | grep -F <driver>")
	describeNode = withKubectl("describe-node", "See the node's conditions", "kubectl describe node <node>")
	cordonNode   = withKubectl("cordon-node", "If that cannot be fixed, cordon the node", "kubectl cordon <node>")
	rebootNode   = withKubectl("reboot-node", "Then drain its other pods, and reboot it", "").
			risking("data that has not reached its storage is lost").given(Node)
	restoreCNI = withKubectl("restore-cni",
		"Fix the CNI plugin, or its pod on this node; the kubelet retries by itself",
		"kubectl get pods -A -o wide --field-selector spec.nodeName=<node>")
	restoreFinalizerOwner = withKubectl("restore-finalizer-owner",
		"Restore the controller that owns the finalizer, or let it finish",
		"kubectl -n <namespace> get pod <pod> -o jsonpath='{.metadata.finalizers}'")
	removeFinalizer = withKubectl("remove-finalizer",
		"Only if you have confirmed that its owner is gone for good, remove the finalizer",
		"kubectl -n <namespace> patch pod <pod> --type=json -p <finalizer-patch>").risking("its cleanup is skipped")
	deleteAgain = withKubectl("delete-again",
		"Once nothing of the pod runs on its node, delete it again",
		"kubectl -n <namespace> delete pod <pod> --grace-period=0 --force")
	forceDeleteUnverified = withKubectl("force-delete-unverified", "Once nothing of the pod runs on its node, force-delete it", deleteAgain.Command).
				risking("what still runs is no longer tracked, and can write to the same volumes as a replacement").given(NotKnownSafe)
	askDiscovery = withKubectl("ask-discovery",
		"Ask discovery itself",
		"kubectl api-resources --namespaced")
	restoreAPIService = withKubectl("restore-api-service",
		"Restore the APIService's backend",
		"kubectl get apiservices")
	listPods    = withKubectl("list-pods", "List the pods", "kubectl -n <namespace> get pods -o wide")
	explainPods = withKubectl("explain-pods", "Free each pod", "kubectl pastgrace -n <namespace>")
)
