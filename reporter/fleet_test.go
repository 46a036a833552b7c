//go:build bench

package reporter

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// These describe the simulated fleet and its API server.
const (
	fleetSize = 5000
	// outage is long enough for every backoff to reach its limit.
	outage = 2 * time.Minute
	// capacity is the writes a second beyond which the API server answers 429.
	capacity = 500
)

// sharedServer counts what a fleet sends in each second after an outage.
type sharedServer struct {
	mu       sync.Mutex
	back     time.Time
	offered  map[time.Duration]int
	accepted time.Duration
}

func (s *sharedServer) admit(write) *apierrors.StatusError {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().Before(s.back) {
		return apierrors.NewServiceUnavailable("away")
	}
	second := time.Since(s.back).Truncate(time.Second)
	if s.offered[second]++; s.offered[second] > capacity {
		return apierrors.NewTooManyRequests("busy", 1)
	}
	s.accepted = second
	return nil
}

// TestFleetAfterAnOutage runs 5,000 real reporters in fake time. On every node,
// pods got stuck during the outage, and each node's report has to say so.
func TestFleetAfterAnOutage(t *testing.T) {
	for _, scenario := range []struct{ pods, peak int }{{2, capacity}, {6, 3 * capacity}} {
		t.Run(fmt.Sprint(scenario.pods, " pods a node"), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &sharedServer{back: time.Now().Add(outage), offered: map[time.Duration]int{}}
				var nodes []*fakeAPI
				for range fleetSize {
					nodes = append(nodes, startFleetNode(t, server, scenario.pods))
				}
				time.Sleep(outage + 7*time.Minute)
				synctest.Wait()

				sent, peak := 0, slices.Max(slices.Collect(maps.Values(server.offered)))
				for _, count := range server.offered {
					sent += count
				}
				for _, node := range nodes {
					perPod := func(kind writeKind) []writeKind { return slices.Repeat([]writeKind{kind}, scenario.pods) }
					node.want(t, slices.Concat(perPod(patchPod), perPod(createEvent), []writeKind{patchReport})...)
				}
				t.Logf("%d agents needed %d writes and sent %d, the last after %s; the peak was %d a second, against a target of at most %d",
					fleetSize, fleetSize*(2*scenario.pods+1), sent, server.accepted, peak, scenario.peak)
				if peak > scenario.peak {
					t.Fail()
				}
			})
		})
	}
}

// startFleetNode has half the pods unsafe, so that their writes are tried
// throughout. The others are held until the node's watch is back.
func startFleetNode(t *testing.T, server *sharedServer, pods int) *fakeAPI {
	t.Helper()
	node := newFakeAPI()
	node.away, node.refuse = true, server.admit
	node.report = &api.NodeReport{ObjectMeta: metav1.ObjectMeta{UID: "uid-report"}}
	r := node.watchReport(node.start(t.Context(), t))
	var findings []api.Finding
	for i := range pods {
		findings = append(findings, withVerdict(node.add(fmt.Sprint(i)), []api.Verdict{api.Unsafe, api.Ineffective}[i%2]))
	}
	r.Publish(Pass{Findings: findings})
	// client-go retries a watch every 30 to 60 s. Taking 30 bunches the fleet most.
	time.AfterFunc(outage+rand.N(30*time.Second), func() {
		node.with(func() { node.away = false })
		node.watchReport(r).Publish(Pass{Findings: findings})
	})
	return node
}
