package telemetry

import (
	"strings"
	"testing"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

func TestALabelHoldsOnlyAName(t *testing.T) {
	for name, want := range map[string]string{
		"filer.example.com": "filer.example.com", "/mnt/data": "/mnt/data", "CPU pressure": "CPU_pressure",
		"a\"}\n{{ .b }}<c>\xff": "a_.b_c_", strings.Repeat("x", 999): strings.Repeat("x", 253),
	} {
		if got := Label(name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func TestWhichVolumeIsAtRisk(t *testing.T) {
	for _, c := range []struct {
		reason api.Reason
		found  api.CheckName
		claims []string
		want   bool
	}{
		{api.APIServerRejectedDelete, api.CheckWriters, nil, true},
		{api.KubeletVolumeTeardownBlocked, api.CheckPersistentMounts, []string{"data"}, false},
		{api.ResourcesOutlivePod, api.CheckPersistentMounts, nil, true},
		{api.ResourcesOutlivePod, api.CheckNetwork, []string{"data"}, false},
		{api.ContainersOutlivePod, api.CheckProcesses, []string{"data"}, true},
		{api.ContainersOutlivePod, api.CheckProcesses, nil, false},
	} {
		if got := volumeAtRisk(api.Finding{Reason: c.reason, Claims: c.claims, Safety: api.Safety{{Name: c.found, Result: api.Found}}}); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
