package cause

import (
	"fmt"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
	"github.com/pastgrace/pastgrace/internal/values"
)

// CRI-O's StopLoopForContainer runs the OCI runtime itself, and not through conmon.
func crioKillHangs(p Pod) *Cause {
	call := values.Find(p.Helpers.Kills, func(kill evidence.Thread) bool { return p.SinceDelete(kill.Started) && p.takesTooLong(kill) })
	if call == nil || len(p.Workload()) == 0 {
		return nil
	}
	return &Cause{
		Reason:        api.RuntimeKillRefused,
		Culprit:       processCulprit(*call),
		Summary:       fmt.Sprintf("The OCI runtime, %s, has not returned, and no signal has reached the pod's processes", call),
		Facts:         []string{teardown.ThreadFact(*call)},
		Params:        holderParams(*call),
		Conclusive:    true,
		SeenUnderLoad: true,
	}
}

// Later releases of CRI-O mark the network as stopped when networkStop fails, and log this message. The next
// attempt continues without CNI, so such a failure blocks nothing.
func networkGivenUp(failure evidence.Message) bool {
	return strings.Contains(failure.Error, "network teardown failed for pod sandbox")
}

// After the network, CRI-O's stopPodSandbox stops the infra container, removes the namespaces, unmounts shm and calls
// NRI. The sandbox is ready throughout, so only the error shows which step failed. Those steps have no reason of their own.
func sandboxStopFails(p Pod) *Cause {
	failure := p.LatestMessage(evidence.TopicStopSandbox, func(m evidence.Message) bool {
		return p.StillHolds(m) && !teardown.TimedOut(m) && !networkGivenUp(m)
	})
	if failure == nil {
		return nil
	}
	return &Cause{
		Reason:     api.Undetermined,
		Summary:    "The runtime fails to stop the pod's sandbox: " + teardown.Clause(failure.Error),
		Error:      failure.Error,
		Conclusive: true,
	}
}
