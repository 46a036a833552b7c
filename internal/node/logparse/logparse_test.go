package logparse

import (
	"strings"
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
		{`UnmountVolume.TearDown succeeded for volume "failed-jobs" (OuterVolumeSpecName: "failed-jobs") pod "u"`, "", evidence.Message{}},
		{"Failed to get status for pod", `pods "db-0" is forbidden: no`,
			evidence.Message{Topic: evidence.TopicStatus, Error: `pods "db-0" is forbidden: no`}},
		{"Error syncing pod, skipping", "get gRPC client for DRA driver gpu.example.com: not found",
			evidence.Message{Topic: evidence.TopicDevices, Error: "get gRPC client for DRA driver gpu.example.com: not found"}},
		{"Killing container with a grace period", "", evidence.Message{}},
		{"Unhandled Error", "container &Container{Env:[{DB_PASSWORD hunter2}]} start failed", evidence.Message{}},
	} {
		if got, _ := ParseFailure(time.Time{}, c.message, c.cause); got != c.want {
			t.Errorf("%s %s\n got %+v\nwant %+v", c.message, c.cause, got, c.want)
		}
	}
}

func TestALongErrorKeepsItsCauseAndNoCredential(t *testing.T) {
	got, _ := ParseFailure(now, "Failed to delete status for pod", "token="+strings.Repeat("z", 3000)+strings.Repeat(" wrapped:", 500)+" disk full")
	if !strings.HasSuffix(got.Error, "disk full") || strings.Contains(got.Error, "zz") || len(got.Error) > 512 {
		t.Errorf("kept %q", got.Error)
	}
}
