package catalogue

import (
	"slices"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/values"
)

// CuredByReboot keeps those of a node's findings whose cause lies in the node, and that a reboot or a replacement cures.
// It keeps none while a server is a culprit: that can wedge a shim or a daemon too, and would do so again.
func CuredByReboot(findings []api.Finding) []api.Finding {
	if slices.ContainsFunc(findings, func(f api.Finding) bool { return f.Blocked() && involves(f, api.CulpritServer) }) {
		return nil
	}
	return values.Filter(findings, func(f api.Finding) bool {
		return Lookup(f.Reason).CuredByReboot && !involves(f, api.CulpritDevice, api.CulpritFilesystem, api.CulpritDriver, api.CulpritVolume)
	})
}

func involves(f api.Finding, kinds ...api.CulpritKind) bool {
	return slices.Contains(kinds, f.Culprit.Kind) ||
		slices.ContainsFunc(f.WaitsOn, func(edge api.Edge) bool { return slices.Contains(kinds, api.CulpritKind(edge.To.Kind)) })
}
