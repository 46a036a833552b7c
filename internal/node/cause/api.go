package cause

import (
	"fmt"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/node/teardown"
)

// The agent's own errors prove little: it usually connects through a Service address that the kubelet does not use. So
// the kubelet's Lease controller or its status updates must be failing too.
func apiServerUnreachable(n *teardown.Node) *Fault {
	if n.API.Outage == "" || connectionError(n) == "" {
		return nil
	}
	return &Fault{
		Onset: teardown.Onset{Kind: evidence.FaultAPIServer, Since: n.API.OutageSince}, kubeletWorks: true,
		Cause: Cause{
			Reason:  api.APIServerUnreachable,
			Culprit: lifecycle.APIServer,
			Summary: "Neither the agent nor the kubelet can reach the API server: " + connectionError(n),
			Facts:   []string{"the agent's own error: " + n.API.Outage},
		},
	}
}

// connectionError returns the kubelet's latest failure to reach the API server, if it is recent. A disconnected
// kubelet logs one at least every 20 s, and the journal may be read only once a minute.
func connectionError(n *teardown.Node) string {
	if n.Now.Sub(n.Journal.Connection.At) > time.Minute {
		return ""
	}
	return n.Journal.Connection.Error
}

// The status manager's syncPod patches the status, and only logs a rejection. It shows in no object's state.
func statusRejected(p Pod) *Cause {
	return rejected(api.APIServerRejectedStatus, "status update", p.Failure(evidence.TopicStatus))
}

// The same syncPod sends the final delete once canBeDeleted is true, and that goes through admission like any other.
func deleteRejected(p Pod) *Cause {
	return rejected(api.APIServerRejectedDelete, "final delete", p.Failure(evidence.TopicDelete))
}

func rejected(reason api.Reason, request string, refusal *evidence.Message) *Cause {
	if refusal == nil {
		return nil
	}
	found := &Cause{Reason: reason, Culprit: append(lifecycle.Refusers(refusal.Error), lifecycle.APIServer)[0], Conclusive: true}
	who := "The API server"
	switch name := found.Culprit.Name; found.Culprit.Kind {
	case api.CulpritPolicy:
		who, found.Params = "Admission policy "+name, api.StepParams{catalogue.Policy: name}
	case api.CulpritWebhook:
		who, found.Params = "Admission webhook "+name, api.StepParams{catalogue.Webhook: name}
	}
	found.Summary = fmt.Sprintf("%s rejects the kubelet's %s: %s", who, request, refusal.Error)
	return found
}

// With a grace period of 0, only the API server's Store.Delete and ShouldDeleteDuringUpdate decide when the object is removed.
func blockedWithoutGrace(p Pod) *Cause {
	// While the API server is unreachable, an object without finalizers may exist only in the agent's cache.
	if len(p.Object.Finalizers) == 0 && !p.API.Reached {
		return nil
	}
	hold := lifecycle.HoldWithoutGrace(p.Object.Finalizers)
	return &Cause{Reason: hold.Reason, Culprit: hold.Culprit, Summary: hold.Summary, Conclusive: true}
}
