package admission

import (
	"regexp"
	"strconv"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
)

// These sort the errors of a call from the API server. They only choose the advice.
var (
	timedOut       = regexp.MustCompile(`(?i)time(d )?out|deadline exceeded|no route to host|waiting for connection|address is not allowed|no agent available`)
	badCertificate = regexp.MustCompile(`x509|tls: `)
	denied         = regexp.MustCompile(`denied the request`)
)

// Step says what to do about a backend whose call has returned an error, which may be unknown.
func (s *BackendState) Step(r cluster.Reader, message string) api.Step {
	params := s.Params()
	switch {
	case s.IsDown():
	case denied.MatchString(message):
		return catalogue.SatisfyWebhook.Step(params)
	case badCertificate.MatchString(message):
		return catalogue.RenewCertificate.Step(params)
	case s.IsUp() && timedOut.MatchString(message):
		params[catalogue.Subject] = "their port"
		if s.podPort != 0 {
			params[catalogue.Subject] = "TCP port " + strconv.Itoa(int(s.podPort))
		}
		return catalogue.OpenNetworkPath.Step(params)
	case s.IsUp():
		return catalogue.ReadBackendLog.Step(params)
	}
	return s.RestoreStep(r)
}

// Explain returns who has refused a request with an error, and the steps that get it admitted.
func Explain(r cluster.Reader, message string) (api.Culprit, []api.Step) {
	refusers := lifecycle.Refusers(message)
	if len(refusers) == 0 {
		return lifecycle.APIServer, []api.Step{catalogue.CorrectObject.Step(nil)}
	}
	refuser := refusers[0]
	if refuser.Kind == api.CulpritPolicy {
		return refuser, []api.Step{catalogue.SatisfyPolicy.Step(api.StepParams{catalogue.Policy: refuser.Name})}
	}
	if webhook, _ := Find(r, refuser.Name); webhook != nil {
		return refuser, Match{Webhook: webhook, State: webhook.Backend.State(r)}.Steps(r, message)
	}
	return refuser, []api.Step{catalogue.FindWebhook.Step(api.StepParams{catalogue.Webhook: refuser.Name})}
}
