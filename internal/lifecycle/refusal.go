package lifecycle

import (
	"regexp"
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// APIServer is the culprit where nothing more particular is known.
var APIServer = api.Culprit{Kind: api.CulpritComponent, Name: "API server"}

// refusal matches the words of the policy dispatcher, of ToStatusErr and of ErrCallingWebhook. A conversion webhook is
// worded otherwise, and refuses nothing.
var refusal = regexp.MustCompile(`ValidatingAdmissionPolicy '([^']+)'|(?:admission webhook|failed calling webhook) "([^"]+)"`)

// Refusers returns the admission policies and webhooks that an error names, in its order. For the error of one
// request the first has refused: any other stands in the text that it gave.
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
