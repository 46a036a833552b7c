package evidence

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Journal is the digest of the daemons' logs.
type Journal struct {
	// Partial says that older lines were left unread, or that the kubelet was not seen to log there.
	Partial bool                    `json:"partial,omitempty"`
	Pods    map[types.UID][]Message `json:"pods,omitempty"`
	// Connection is the kubelet's latest failure to reach the API server.
	Connection Message `json:"connection,omitzero"`
	// KubeletExit and RuntimeExit are the last error of a run that has ended.
	KubeletExit Message `json:"kubeletExit,omitzero"`
	RuntimeExit Message `json:"runtimeExit,omitzero"`
	// KubeletExitBefore is when the run before that of KubeletExit ended.
	KubeletExitBefore time.Time `json:"kubeletExitBefore,omitzero"`
	// KubeletHeard is the time of the latest line that is in a kubelet's own format.
	KubeletHeard time.Time `json:"kubeletHeard,omitzero"`
}

// HeardSince reports whether a kubelet that started then was seen to write to the log.
func (j Journal) HeardSince(started time.Time) bool {
	// A start time is counted from the boot in hundredths of a second, and may be dated a little late.
	return !j.KubeletHeard.IsZero() && j.KubeletHeard.After(started.Add(-time.Second))
}

// Message is something that the kubelet or the runtime said, in its log or in an Event.
type Message struct {
	At    time.Time `json:"at"`
	Topic Topic     `json:"topic"`
	// Subject is the volume or image that the message is about, if any.
	Subject string `json:"subject,omitempty"`
	Error   string `json:"error,omitempty"`
}

// Topic is the step that a message is about.
type Topic string

// The topics. All but the first three are failures.
const (
	TopicKilling       Topic = "killing"
	TopicPulling       Topic = "pulling"
	TopicPullEnded     Topic = "pullEnded"
	TopicStopContainer Topic = "stopContainer"
	TopicReap          Topic = "reap"
	TopicStopSandbox   Topic = "stopSandbox"
	TopicDevices       Topic = "devices"
	TopicStatus        Topic = "status"
	TopicVolume        Topic = "volume"
	TopicCgroup        Topic = "cgroup"
	TopicDelete        Topic = "delete"
	TopicConnection    Topic = "connection"
	TopicExit          Topic = "exit"
)
