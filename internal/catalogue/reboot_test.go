package catalogue

import (
	"testing"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

func TestCuredByReboot(t *testing.T) {
	finding := func(reason api.Reason, beneath ...api.CulpritKind) api.Finding {
		f := api.Finding{Reason: reason, Blocker: Lookup(reason).Blocker}
		for _, kind := range beneath {
			f.WaitsOn = append(f.WaitsOn, api.Edge{To: api.Culprit{Kind: kind}.End()})
		}
		return f
	}
	shim := finding(api.RuntimeShimUnresponsive, api.CulpritProcess)
	for name, test := range map[string]struct {
		findings []api.Finding
		want     int
	}{
		"a hung shim, beside a finalizer":      {[]api.Finding{shim, finding(api.APIServerFinalizerPending)}, 1},
		"a shim that waits for a device":       {[]api.Finding{finding(api.RuntimeShimUnresponsive, api.CulpritDevice)}, 0},
		"a hung shim, beside a dead server":    {[]api.Finding{shim, finding(api.KubeletVolumeTeardownBlocked, api.CulpritServer)}, 0},
		"a thread that waits for the unknown":  {[]api.Finding{finding(api.RuntimeProcessUnkillable)}, 0},
		"a kubelet with the wrong credentials": {[]api.Finding{finding(api.KubeletDisconnected)}, 0},
	} {
		if got := CuredByReboot(test.findings); len(got) != test.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
