package lifecycle

import (
	"regexp"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// APIServer is the culprit when nothing more specific is known.
var APIServer = api.Culprit{Kind: api.CulpritComponent, Name: "API server"}

// refusal matches the errors of the policy dispatcher, ToStatusErr and ErrCallingWebhook. It does not match conversion
// webhooks, which do not deny requests.
var refusal = regexp.MustCompile(`ValidatingAdmissionPolicy '([^']+)'|(?:admission webhook|failed calling webhook) "([^"]+)"`)

// Refusers returns the admission policies and webhooks that an error names, in order. In the error of one request, the first
// is the one that denied it, and any others are quoted in its message.
func Refusers(message string) []api.Culprit {
	var culprits []api.Culprit
	for _, match := range refusal.FindAllStringSubmatch(message, -1) {
		culprit := api.Culprit{Kind: api.CulpritPolicy, Name: match[1]}
		if culprit.Name == "" {
			culprit = api.Culprit{Kind: api.CulpritWebhook, Name: match[2]}
		}
		if !slices.Contains(culprits, culprit) {
			culprits = append(culprits, culprit)
		}
	}
	return culprits
}
