package reporter

import (
	"io"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/render"
)

// WriteText writes a finding as human-readable text. wide adds its identifiers, its checks and every next step.
func WriteText(w io.Writer, f api.Finding, wide bool) error { return render.WriteFinding(w, f, wide) }
