package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/test/faults"
)

// The golden file pins the wording, and can be regenerated. The fault pins the
// answer, and cannot.
func TestRecordings(t *testing.T) {
	for _, fault := range faults.All() {
		if fault.Silent() {
			continue
		}
		t.Run(fault.Name, func(t *testing.T) { expectRecording(t, filepath.Join(recordings, fault.Name+".json"), fault) })
	}
}

// These are the same faults on CRI-O 1.34.3.
func TestRecordingsOfCRIO(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(recordings, "cri-o", "*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no recordings (%v)", err)
	}
	for _, file := range files {
		fault, err := faults.Named(strings.TrimSuffix(filepath.Base(file), ".json"))
		if err != nil {
			t.Fatal(err)
		}
		// CRI-O takes a zombie for a process that has exited, so the teardown gets as far as the cgroup.
		if fault.Name == "zombie-leader" {
			fault.Want.Reason = faults.Reason(api.KubeletCgroupRemovalBlocked)
		}
		t.Run(fault.Name, func(t *testing.T) {
			if !fault.Silent() {
				expectRecording(t, file, fault)
			} else if got := pastgrace(t, "replay", file); got.code != exitOK {
				t.Errorf("exit %d\n%s%s", got.code, got.stdout, got.stderr)
			}
		})
	}
}

// The lab has no fault for this one. Its node was connected to its own kernel's NVMe/TCP target, whose packets were then dropped.
func TestRecordingOfALostNVMeTarget(t *testing.T) {
	expectRecording(t, filepath.Join(recordings, "nvme-target-lost.json"), faults.Fault{Want: faults.Finding{
		Reason: faults.Reason(api.RuntimeProcessUnkillable), Verdict: faults.Unsafe, Step: "nvme list-subsys /dev/nvme0n1",
	}})
}

func expectRecording(t *testing.T, recording string, fault faults.Fault) {
	t.Helper()
	golden, report := strings.TrimSuffix(recording, ".json")+".golden", pastgrace(t, "replay", recording, "-o", "wide")
	if fault.Want.Outlet == faults.InLog {
		// Without the API server, check can tell of the node but not of the delete.
		expectGolden(t, golden, report, exitError)
		return
	}
	expectGolden(t, golden, report, exitBlocked)

	var document api.Document
	if err := json.Unmarshal([]byte(pastgrace(t, "replay", recording, "-o", "json").stdout), &document); err != nil || len(document.Findings) != 1 {
		t.Fatalf("want one finding, got %v (%v)", document.Findings, err)
	}
	got, want := document.Findings[0], fault.Want
	if want.Verdict.Reassures() && lacksProof(t, recording) {
		want.Verdict = faults.Unknown
	}
	if string(got.Reason) != string(want.Reason) || string(got.ForceDelete) != string(want.Verdict) {
		t.Errorf("got %s (%s), want %s (%s)", got.Reason, got.ForceDelete, want.Reason, want.Verdict)
	}
	if step := got.NextSteps[0].String(); !strings.Contains(step, want.Step) {
		t.Errorf("want %q in the first step, got %q", want.Step, step)
	}
}

// lacksProof reports whether a recording is from before the search for writers or, if its pod has a persistent volume,
// from before the check for live superblocks.
func lacksProof(t *testing.T, recording string) bool {
	t.Helper()
	var saved struct {
		Version int
		Current evidence.Sample
	}
	data, err := os.ReadFile(recording)
	if err = errors.Join(err, json.Unmarshal(data, &saved)); err != nil {
		t.Fatal(err)
	}
	hasVolume := slices.ContainsFunc(saved.Current.Pods, func(pod evidence.Pod) bool { return len(pod.PersistentVolumes) > 0 })
	return saved.Version == 1 || (saved.Version == 2 && hasVolume)
}

func TestRecordingsOfHealthyPodsAreClear(t *testing.T) {
	// Recorded on the lab's node with 50 pods told to stop at once, before any had.
	files := []string{"testdata/swamped-runtime.json"}
	for _, fault := range faults.All() {
		if fault.Silent() {
			files = append(files, filepath.Join(recordings, fault.Name+".json"))
		}
	}
	for _, file := range files {
		if got := pastgrace(t, "replay", file); got.code != exitOK {
			t.Errorf("%s: exit %d\n%s%s", file, got.code, got.stdout, got.stderr)
		}
	}
}
