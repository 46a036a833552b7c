package logparse

import (
	"testing"
	"time"

	"github.com/pastgrace/pastgrace/evidence"
)

func TestParseFailure(t *testing.T) {
	for _, c := range []struct {
		message, cause string
		want           evidence.Message
	}{
		{"Error syncing pod, skipping", `[failed to "KillContainer" for "app" with KillContainerError: "rpc error: code = Unknown desc = failed to kill \"aa\": permission denied", failed to "KillPodSandbox" for "u" with KillPodSandboxError: "x"]`,
			evidence.Message{Topic: evidence.TopicStopContainer, Error: `failed to kill "aa": permission denied`}},
		{`error killing pod: failed to "KillPodSandbox" for "u" with KillPodSandboxError: "rpc error: code = DeadlineExceeded desc = context deadline exceeded"`, "",
			evidence.Message{Topic: evidence.TopicStopSandbox, Error: "rpc error: code = DeadlineExceeded desc = context deadline exceeded"}},
		{"Failed to update status for pod", `failed to patch status "{\"status\":{\"message\":\"private\"}}" for pod "shop"/"db-0": pods "db-0" is forbidden: no`,
			evidence.Message{Topic: evidence.TopicStatus, Error: `pods "db-0" is forbidden: no`}},
		{"Failed to update status for pod", `failed to patch status "{\"status\":{\"message\":\"private and cut short`,
			evidence.Message{Topic: evidence.TopicStatus, Error: "failed to patch status"}},
		{"Failed to delete status for pod", `Delete "https://api/x": dial tcp: i/o timeout`,
			evidence.Message{Topic: evidence.TopicConnection, Error: `Delete "https://api/x": dial tcp: i/o timeout`}},
		{"Failed to delete status for pod", `Internal error occurred: failed calling webhook "w": Post "https://w": dial tcp: refused`,
			evidence.Message{Topic: evidence.TopicDelete, Error: `Internal error occurred: failed calling webhook "w": Post "https://w": dial tcp: refused`}},
		{`Operation for "{volumeName:v}" failed. Error: UnmountVolume.TearDown failed for volume "data" (UniqueName: "v") pod "u" (UID: "u") : target is busy`, "",
			evidence.Message{Topic: evidence.TopicVolume, Subject: "data", Error: "target is busy"}},
		{"Unhandled Error", "container &Container{Env:[{DB_PASSWORD hunter2}]} start failed", evidence.Message{}},
	} {
		if got, _ := ParseFailure(time.Time{}, c.message, c.cause); got != c.want {
			t.Errorf("%s %s\n got %+v\nwant %+v", c.message, c.cause, got, c.want)
		}
	}
}
