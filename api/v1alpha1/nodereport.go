package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Where the API server keeps NodeReports.
const (
	Group      = "pastgrace.github.io"
	Version    = "v1alpha1"
	APIVersion = Group + "/" + Version

	NodeReportKind     = "NodeReport"
	NodeReportResource = "nodereports"
)

// NodeReportSizeLimit is the size in bytes, as JSON, that an agent keeps its report under.
const NodeReportSizeLimit = 256 << 10

// LookRequestLimit is the length in bytes beyond which an agent ignores spec.lookRequest.
const LookRequestLimit = 128

// An agent renews status.observedAt more often while it has stuck pods on an unhealthy node: the kubelet's Lease has expired
// or cannot be read, the Node is not Ready, or status.nodeProblem is set. The report may then be the only sign that the
// machine is up.
const (
	// RenewEvery is about how often it does so.
	RenewEvery = time.Minute
	// RenewalOverdueAfter is how long readers wait for a renewal.
	RenewalOverdueAfter = 100 * time.Second
)

// GroupVersion returns the group and version of this package's API objects.
func GroupVersion() schema.GroupVersion { return schema.GroupVersion{Group: Group, Version: Version} }

// NodeReports names the resource, for a dynamic client.
func NodeReports() schema.GroupVersionResource {
	return GroupVersion().WithResource(NodeReportResource)
}

// AddToScheme lets a typed client decode NodeReports.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion(), &NodeReport{}, &NodeReportList{})
	metav1.AddToGroupVersion(scheme, GroupVersion())
	return nil
}

// NodeReport holds the findings and the health of the pastgrace agent on one node.
// It is named after its Node, and owned by it.
type NodeReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec holds requests to the agent.
	Spec NodeReportSpec `json:"spec,omitzero"`
	// Status is written by the agent when it changes, and renewed only while something is stuck.
	Status NodeReportStatus `json:"status,omitzero"`
}

// NodeReportList is a list of NodeReports.
type NodeReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []NodeReport `json:"items"`
}

// NodeReportSpec holds requests to the agent.
type NodeReportSpec struct {
	// LookRequest requests a refresh. Any new value makes the agent run a thorough scan at once, including pods within their
	// grace period, and copy the value to status.lookRequest. Refreshes are rate-limited.
	LookRequest string `json:"lookRequest,omitempty"`
}

// NodeReportStatus is the result of the agent's last scan.
type NodeReportStatus struct {
	// AgentVersion is the release of the agent that wrote this.
	AgentVersion string `json:"agentVersion,omitempty"`
	// ObservedAt is when this status was observed, on the API server's clock. It is not renewed while nothing is stuck.
	ObservedAt time.Time `json:"observedAt,omitzero"`
	// LookRequest is the last spec.lookRequest that the agent has answered.
	LookRequest string `json:"lookRequest,omitempty"`
	// Platform says where the agent found the kubelet and the runtime.
	Platform Platform `json:"platform,omitzero"`
	// Sources holds the result of the last read of each source of evidence.
	Sources []SourceStatus `json:"sources,omitempty"`
	// FailingSources names the sources whose state is failed, separated by commas.
	FailingSources string `json:"failingSources,omitempty"`
	// MissingRights lists the API permissions that the agent needs and lacks, such as "patch pods/status".
	MissingRights []string `json:"missingRights,omitempty"`
	// NodeProblem describes a node-wide fault, such as a runtime that is down.
	NodeProblem string `json:"nodeProblem,omitempty"`
	// Stuck counts the node's stuck pods, including those omitted from findings.
	Stuck int `json:"stuck"`
	// FirstReason is the reason of the first stuck pod in findings.
	FirstReason Reason `json:"firstReason,omitempty"`
	// Findings holds the finding of each stuck pod. After a refresh it also has the pods that are terminating but not stuck.
	Findings []Finding `json:"findings,omitempty"`
	// Forecast is set by a refresh, and removed by the first write that is at least a minute later.
	Forecast Forecast `json:"forecast,omitzero"`
	// Resolved holds the last ten pods that were stuck and no longer are, newest first.
	Resolved []Resolution `json:"resolved,omitempty"`
	// Omitted counts the findings that were left out to keep the report under 256 KiB.
	Omitted int `json:"omitted,omitempty"`
}

// Platform describes the node's kubelet and runtime. Paths are host paths.
type Platform struct {
	// CRIEndpoint is the runtime's socket.
	CRIEndpoint string `json:"criEndpoint,omitempty"`
	// Runtime is the name that the runtime gives itself, such as containerd.
	Runtime string `json:"runtime,omitempty"`
	// KubeletUnit is the systemd unit that runs the kubelet.
	KubeletUnit string `json:"kubeletUnit,omitempty"`
	// RuntimeUnit is the systemd unit that runs the runtime.
	RuntimeUnit string `json:"runtimeUnit,omitempty"`
	// KubeletRoot is the kubelet's --root-dir.
	KubeletRoot string `json:"kubeletRoot,omitempty"`
}

// SourceStatus is the result of the last read of one source.
type SourceStatus struct {
	// Name is the source, such as cri or journal.
	Name Source `json:"name"`
	// State says whether the read succeeded. An absent source does not exist on the host, which is not an error.
	State SourceState `json:"state"`
	// Error says why the read failed.
	Error string `json:"error,omitempty"`
}

// SourceState says whether a source could be read.
type SourceState string

// The states of a source.
const (
	SourceOK     SourceState = "ok"
	SourceFailed SourceState = "failed"
	SourceAbsent SourceState = "absent"
)
