package catalogue

import (
	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/text"
)

const (
	deleteAndWait  = "kubectl -n <namespace> delete --cascade=foreground --ignore-not-found"
	deletedForGood = "they are deleted with what they own, and with any data behind them"
)

// The steps of a forecast's order.
var (
	RemoveUse        = withKubectl("remove-use", "Change or delete <object>, and whatever else uses <subject>", showObject)
	MeetRefusal      = withKubectl("meet-refusal", "Meet the requirement that the refusal states; this dry run shows it", TryDelete.Command)
	RetireConversion = withKubectl("retire-conversion",
		"Serve the conversion webhook from elsewhere or, if their instances are not needed, plan to delete those CRDs too. See one of them", showObject)
	MoveOffStorage = withKubectl("move-off-storage", "Stop the workloads of <object> and the other pods, or move their volumes to other storage", showObject)

	ConfirmDeletion = withKubectl("confirm-deletion", "Confirm that all of the following is meant to be deleted, and that its data is backed up or not needed", "")
	DeleteConsumers = withKubectl("delete-consumers", "Delete the workloads while their storage is still served, and wait", deleteAndWait).risking(deletedForGood)
	DeleteFinalized = withKubectl("delete-finalized", "Delete the objects while their controller can still finalize them, and wait", deleteAndWait).
			risking(deletedForGood)
	DeleteRegistrations = withKubectl("delete-registrations", "Delete what would be left without a backend", "kubectl delete --ignore-not-found").
				risking("those webhooks no longer check any request, and those APIs are gone")
	DeleteSubject  = withKubectl("delete-subject", "Delete <object>", "kubectl -n <namespace> delete <object> --ignore-not-found")
	DeleteManifest = withKubectl("delete-manifest", "Delete the rest, as with helm uninstall or kubectl delete --ignore-not-found -f", "")
)

// WithArguments adds words to a step's command.
func WithArguments(step api.Step, words ...string) api.Step {
	for _, word := range words {
		step.Command += " " + text.ShellQuote(text.Clean(word))
	}
	return step
}
