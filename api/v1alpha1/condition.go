package v1alpha1

import "time"

// What an agent writes to the cluster, and what its readers rely on.
const (
	// ConditionType is the agent's one pod condition.
	ConditionType = "pastgrace/TerminationBlocked"
	// NodeConditionType is the Node condition that an agent keeps if it is told to.
	NodeConditionType = "PodTeardownBlocked"
	// RefreshEvery is how often an unchanged condition's lastProbeTime and an
	// unchanged Event's series are renewed.
	RefreshEvery = 10 * time.Minute
	// StaleAfter is the age past which readers stop trusting either.
	StaleAfter = 15 * time.Minute
	// MessageLimit is the API server's limit on an Event's note, in bytes.
	MessageLimit = 1024

	// EventController is the reportingController of the agent's Events.
	EventController = "pastgrace/agent"
	// NodeEventNamespace holds the Events for pods that are gone or whose namespace is terminating. These Events are about
	// the Node, and there is one for each namespace, reason and verdict. The first such pod is the Event's related object
	// and the subject of its message.
	NodeEventNamespace = "kube-system"
	// ContainersStoppedReason is the reason of the Normal Event that follows a ContainersOutlivePod Event in the same
	// namespace.
	ContainersStoppedReason = "ContainersStopped"
)
