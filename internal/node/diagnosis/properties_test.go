package diagnosis

import (
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/message"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// blinders each take one piece of evidence away from a sample, and leave what it shares untouched.
var blinders = map[string]func(*evidence.Sample){
	"api":             func(s *evidence.Sample) { s.API = nil },
	"lease":           func(s *evidence.Sample) { edit(&s.API, func(a *evidence.API) { a.Lease = nil }) },
	"events and node": func(s *evidence.Sample) { edit(&s.API, func(a *evidence.API) { a.Events, a.Ready = nil, nil }) },
	"sandbox status":  func(s *evidence.Sample) { edit(&s.Runtime, forgetSandboxStatus) },
	"runtime":         func(s *evidence.Sample) { s.Runtime = nil },
	"units":           func(s *evidence.Sample) { s.Units = nil },
	"daemons":         func(s *evidence.Sample) { s.Daemons = nil },
	"journal":         func(s *evidence.Sample) { s.Journal = nil },
	"helpers":         func(s *evidence.Sample) { s.Helpers = nil },
	"survivors":       func(s *evidence.Sample) { s.Survivors = nil },
	"kernel":          func(s *evidence.Sample) { s.Blockages, s.Resources = nil, nil },
	"cgroups":         func(s *evidence.Sample) { s.Cgroups = nil },
	"mounts":          func(s *evidence.Sample) { s.Mounts = nil },
	"folders":         func(s *evidence.Sample) { s.Folders = nil },
}

func edit[T any](seen **T, change func(*T)) {
	if *seen != nil {
		*seen = new(**seen)
		change(*seen)
	}
}

func forgetSandboxStatus(runtime *evidence.Runtime) {
	runtime.Pods = maps.Clone(runtime.Pods)
	for uid, pod := range runtime.Pods {
		pod.Sandboxes = slices.Clone(pod.Sandboxes)
		for i := range pod.Sandboxes {
			pod.Sandboxes[i].HasIP, pod.Sandboxes[i].ShimSilent = nil, false
		}
		runtime.Pods[uid] = pod
	}
}

// population is every constructed case, alone and with further trouble, and every recording.
func population(t *testing.T) map[string]evidence.Evidence {
	t.Helper()
	cases := map[string]evidence.Evidence{}
	further := []change{withFinalizer, memoryVolume, func(s *scene) { s.pod.ObservedGeneration = 0 }}
	for i, c := range ruleCases {
		cases[c.name] = checked(c.scene)
		cases[c.name+", and more"] = checked(c.scene, further[i%len(further)])
	}
	recordings, err := filepath.Glob("../../../test/recordings/*.json")
	ofCRIO, crioErr := filepath.Glob("../../../test/recordings/cri-o/*.json")
	if len(recordings) == 0 || len(ofCRIO) == 0 {
		t.Fatalf("found no recordings (%v, %v)", err, crioErr)
	}
	for _, path := range append(recordings, ofCRIO...) {
		data, err := os.ReadFile(path)
		if err == nil {
			cases[path], err = evidence.Unmarshal(data)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return cases
}

// forEachBlinding takes away each piece alone, then random sets of them.
func forEachBlinding(t *testing.T, test func(t *testing.T, whole, blinded evidence.Evidence, taken []string)) {
	t.Helper()
	randomSets := 4
	if testing.Short() {
		randomSets = 1
	}
	pieces := slices.Sorted(maps.Keys(blinders))
	for name, whole := range population(t) {
		random := rand.New(rand.NewPCG(1, uint64(crc32.ChecksumIEEE([]byte(name)))))
		sets := slices.Collect(slices.Chunk(pieces, 1))
		for range randomSets {
			sets = append(sets, values.Filter(pieces, func(string) bool { return random.IntN(3) == 0 }))
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, taken := range sets {
				blinded := whole
				for _, piece := range taken {
					blinders[piece](&blinded.Earlier)
					blinders[piece](&blinded.Current)
				}
				test(t, whole, blinded, taken)
			}
		})
	}
}

func byUID(e evidence.Evidence) map[types.UID]api.Finding {
	findings := map[types.UID]api.Finding{}
	for _, f := range Diagnose(e).Findings {
		findings[f.UID] = f
	}
	return findings
}

func TestTakingEvidenceAwayNeverReassuresOrAccuses(t *testing.T) {
	accused := func(f api.Finding) api.Blocker {
		if catalogue.Lookup(f.Reason).Accuses {
			return f.Blocker
		}
		return ""
	}
	forEachBlinding(t, func(t *testing.T, whole, blinded evidence.Evidence, taken []string) {
		truth := byUID(whole)
		for uid, f := range byUID(blinded) {
			before := truth[uid]
			if f.ForceDelete != before.ForceDelete && f.ForceDelete != api.Unsafe && f.ForceDelete != api.Unknown {
				t.Errorf("without %v, the verdict went from %s to %s", taken, before.ForceDelete, f.ForceDelete)
			}
			if who := accused(f); who != "" && who != accused(before) && !broken(whole, who) {
				t.Errorf("without %v, %s became %s", taken, before.Reason, f.Reason)
			}
		}
	})
}

// broken reads the whole evidence directly, and not through the rules.
func broken(e evidence.Evidence, component api.Blocker) bool {
	s := e.Current
	switch component {
	case api.BlockerKubelet:
		lease := values.OrZero(s.API).Lease
		return (s.Daemons != nil && s.Daemons.Kubelet == nil) || (lease != nil && s.Time.Sub(lease.Renewed) > 3*lease.Period())
	case api.BlockerRuntime:
		return s.Runtime.Failing()
	}
	return values.OrZero(s.API).Outage != ""
}

func TestSafeNeedsEverySourceThatCouldContradictIt(t *testing.T) {
	needed := []string{"api", "runtime", "helpers", "survivors", "cgroups", "mounts", "folders"}
	forEachBlinding(t, func(t *testing.T, _, blinded evidence.Evidence, taken []string) {
		if !slices.ContainsFunc(taken, func(piece string) bool { return slices.Contains(needed, piece) }) {
			return
		}
		for _, f := range byUID(blinded) {
			if f.ForceDelete != api.Unsafe && f.ForceDelete != api.Unknown {
				t.Errorf("%s without %v", f.ForceDelete, taken)
			}
		}
	})
}

func TestALiveProcessOrAMountedPersistentVolumeIsAlwaysUnsafe(t *testing.T) {
	dangers := map[string]func(*evidence.Sample, types.UID){
		"a live process": func(s *evidence.Sample, uid types.UID) {
			cgroup := s.Cgroups[uid]
			s.Cgroups = map[types.UID]evidence.Cgroup{uid: {Path: "/pod", Groups: append(slices.Clip(cgroup.Groups), group("", stranger))}}
		},
		"a writer": func(s *evidence.Sample, uid types.UID) {
			s.Survivors = map[types.UID]evidence.Survivors{uid: {Writers: []evidence.Writer{{Thread: stranger}}, Incomplete: "a read failed"}}
		},
		"a persistent volume": func(s *evidence.Sample, uid types.UID) {
			s.Mounts = map[types.UID][]evidence.Mount{uid: {{Volume: "pvc-42", Plugin: "kubernetes.io~nfs"}}}
		},
	}
	forEachBlinding(t, func(t *testing.T, _, blinded evidence.Evidence, taken []string) {
		for name, add := range dangers {
			// Each try diagnoses every pod, and those of a crowd are alike.
			for _, pod := range blinded.Current.Pods[:min(len(blinded.Current.Pods), 2)] {
				e := blinded
				add(&e.Current, pod.NodeUID())
				f, found := byUID(e)[pod.UID]
				// Only a pod that has no object may go without a finding: nobody can force its delete.
				if (found || pod.Presence == evidence.Terminating) && f.ForceDelete != api.Unsafe {
					t.Errorf("%q with %s and without %v", f.ForceDelete, name, taken)
				}
			}
		}
	})
}

func TestSavedEvidenceGivesTheSameFindings(t *testing.T) {
	for name, e := range population(t) {
		data, err := evidence.Marshal(e)
		if err != nil {
			t.Fatal(err)
		}
		loaded, err := evidence.Unmarshal(data)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if diff := cmp.Diff(Diagnose(e).Findings, Diagnose(loaded).Findings); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func FuzzReplay(f *testing.F) {
	for _, c := range ruleCases[:8] {
		data, _ := evidence.Marshal(checked(c.scene))
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		e, err := evidence.Unmarshal(data)
		if err != nil {
			return
		}
		for _, finding := range Diagnose(e).Findings {
			if line := message.Format(finding); len(line) > api.MessageLimit || line != text.Clean(line) {
				t.Errorf("bad message %q", line)
			}
		}
	})
}
