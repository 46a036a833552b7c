package v1alpha1

// Reason names a cause. It starts with its blocker, so that one column of
// `kubectl get events` gives the answer.
type Reason string

// The reasons; docs/runbook.md explains each.
const (
	KubeletDown                   Reason = "KubeletDown"
	KubeletCrashLooping           Reason = "KubeletCrashLooping"
	KubeletUnresponsive           Reason = "KubeletUnresponsive"
	KubeletDisconnected           Reason = "KubeletDisconnected"
	KubeletNotActing              Reason = "KubeletNotActing"
	KubeletBusyStarting           Reason = "KubeletBusyStarting"
	KubeletOriginalGraceRunning   Reason = "KubeletOriginalGraceRunning"
	KubeletDeviceReleaseBlocked   Reason = "KubeletDeviceReleaseBlocked"
	KubeletVolumeTeardownBlocked  Reason = "KubeletVolumeTeardownBlocked"
	KubeletCgroupRemovalBlocked   Reason = "KubeletCgroupRemovalBlocked"
	KubeletUnreachable            Reason = "KubeletUnreachable"
	RuntimeDown                   Reason = "RuntimeDown"
	RuntimeUnresponsive           Reason = "RuntimeUnresponsive"
	RuntimeShimUnresponsive       Reason = "RuntimeShimUnresponsive"
	RuntimeStaleState             Reason = "RuntimeStaleState"
	RuntimeOverloaded             Reason = "RuntimeOverloaded"
	RuntimeProcessUnkillable      Reason = "RuntimeProcessUnkillable"
	RuntimeCgroupFrozen           Reason = "RuntimeCgroupFrozen"
	RuntimeKillRefused            Reason = "RuntimeKillRefused"
	RuntimeRootfsBusy             Reason = "RuntimeRootfsBusy"
	RuntimeNetworkTeardownBlocked Reason = "RuntimeNetworkTeardownBlocked"
	APIServerUnreachable          Reason = "APIServerUnreachable"
	APIServerRejectedStatus       Reason = "APIServerRejectedStatus"
	APIServerRejectedDelete       Reason = "APIServerRejectedDelete"
	APIServerFinalizerPending     Reason = "APIServerFinalizerPending"
	APIServerDeleteIncomplete     Reason = "APIServerDeleteIncomplete"
	APIServerDiscoveryFailed      Reason = "APIServerDiscoveryFailed"
	NamespaceWaitingForPods       Reason = "NamespaceWaitingForPods"
	WaitingForDependents          Reason = "WaitingForDependents"
	WaitingForDrain               Reason = "WaitingForDrain"
	VolumeInUse                   Reason = "VolumeInUse"
	VolumeDetachFailed            Reason = "VolumeDetachFailed"
	VolumeStillAttached           Reason = "VolumeStillAttached"
	DeletionCycle                 Reason = "DeletionCycle"
	ContainersOutlivePod          Reason = "ContainersOutlivePod"
	ResourcesOutlivePod           Reason = "ResourcesOutlivePod"
	WithinGracePeriod             Reason = "WithinGracePeriod"
	Progressing                   Reason = "Progressing"
	Undetermined                  Reason = "Undetermined"
)
