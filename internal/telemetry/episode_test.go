package telemetry

import (
	"testing"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

func TestAnEpisodeKeepsItsRootCause(t *testing.T) {
	type phase struct {
		reason  api.Reason
		culprit api.Culprit
		lasts   time.Duration
	}
	holder, volume := api.Culprit{Kind: api.CulpritProcess, Name: "backup"}, api.Culprit{Kind: api.CulpritVolume, Name: "data"}
	server, unit := api.Culprit{Kind: api.CulpritServer, Name: "nas"}, api.Culprit{Kind: api.CulpritUnit, Name: "containerd.service"}
	for name, test := range map[string]struct {
		phases []phase
		want   api.Culprit
	}{
		"a backoff that outlasts the holder": {[]phase{{api.KubeletVolumeTeardownBlocked, holder, time.Minute}, {api.KubeletVolumeTeardownBlocked, volume, time.Hour}}, holder},
		"a restart as part of the fix":       {[]phase{{api.RuntimeProcessUnkillable, server, time.Hour}, {api.RuntimeDown, unit, time.Minute}}, server},
		"a cause that is found late":         {[]phase{{api.Undetermined, api.Culprit{}, time.Hour}, {api.RuntimeDown, unit, time.Minute}}, unit},
		"only a symptom":                     {[]phase{{api.KubeletVolumeTeardownBlocked, volume, time.Minute}}, volume},
	} {
		var episode Episode
		now := time.Unix(0, 0)
		for i, p := range test.phases {
			verdict := api.Unsafe
			if i == len(test.phases)-1 {
				verdict = api.Leaky
			}
			episode.Observe(api.Finding{Reason: p.reason, Culprit: p.culprit, ForceDelete: verdict}, now)
			now = now.Add(p.lasts)
		}
		if got := episode.RootCause(now); got.Culprit != test.want || got.ForceDelete != api.Leaky {
			t.Errorf("%s: got %v and %s, want %v and the last verdict", name, got.Culprit, got.ForceDelete, test.want)
		}
	}
}

func TestACauseThatComesBackIsTheRootCause(t *testing.T) {
	server := api.Finding{Reason: api.KubeletVolumeTeardownBlocked, Culprit: api.Culprit{Kind: api.CulpritServer, Name: "10.0.0.7"}}
	kubelet := api.Finding{Reason: api.KubeletDown, Culprit: api.Culprit{Kind: api.CulpritUnit, Name: "kubelet.service"}}
	var episode Episode
	start := time.Now()
	episode.Observe(server, start)
	episode.Observe(kubelet, start.Add(45*time.Second))
	episode.Observe(server, start.Add(5*time.Minute))
	if got := episode.RootCause(start.Add(5*time.Minute + 20*time.Second)); got.Culprit != server.Culprit {
		t.Errorf("got %v, want %v", got.Culprit, server.Culprit)
	}
}
