//go:build integration

package deploy

import (
	"strings"
	"testing"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

func render(t *testing.T, settings string) (string, error) {
	t.Helper()
	return try(t, toolbox.Helm, "template", "pastgrace", chart, "--namespace=pastgrace", "--kube-version=1.30.0", "--set", settings)
}

func TestWrongValuesFailWithTheirName(t *testing.T) {
	t.Parallel()
	for settings, name := range map[string]string{
		"dryrun=true":                             "dryrun",
		"dryRun=maybe":                            "dryRun",
		"image.tags=1":                            "tags",
		"image.repository=pastgrace:latest":       "repository",
		"image.digest=abc":                        "digest",
		"stuckAfter=30":                           "stuckAfter",
		"stuckAfter=0s":                           "stuckAfter",
		"log.format=xml":                          "format",
		"metrics.port=70000":                      "port",
		"metrics.allowFrom={203.0.113.7}":         "allowFrom",
		"metrics.allowFrom={203.0.113.0/33}":      "allowFrom",
		"metrics.bind=localhost":                  "bind",
		"apiServer.host=https://api.example":      "host",
		"apiServer.host=api.example:6443":         "host",
		"appArmorProfile.type=Localhost":          "localhostProfile",
		"appArmorProfile.localhostProfile=agent":  "appArmorProfile",
		"securityContext.priviliged=true":         "priviliged",
		"resources.limits.memory=128MB":           "memory",
		"tolerations[0].efect=NoSchedule":         "efect",
		"updateStrategy.rollingUpdate.maxSurge=1": "maxSurge",
		"alerts.podsStuck.for=soon":               "podsStuck",
		"alerts.clusterLabel=k8s.cluster":         "clusterLabel",
		"watcher.extraResources[0].apiGroup=,watcher.extraResources[0].resources={secrets}": "extraResources",
		"serviceAccount.create=false":                   "serviceAccount.name",
		"metrics.bind=loopback,podMonitor.enabled=true": "podMonitor.endpoint.port",
	} {
		if _, err := render(t, settings); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("--set %s: want an error that names %s, got %v", settings, name, err)
		}
	}
}

func TestValuesTakeEffect(t *testing.T) {
	t.Parallel()
	digest := "sha256:" + strings.Repeat("a", 64)
	for _, test := range []struct {
		settings      string
		want, without []string
	}{
		{"dryRun=true", []string{"- --dry-run"}, []string{"/status]\n    verbs", "verbs: [create"}},
		{"crd.create=false", []string{"name: pastgrace-reports"}, []string{"kind: CustomResourceDefinition"}},
		{"image.repository=registry.example:5000/p,image.digest=" + digest, []string{"image: registry.example:5000/p@" + digest}, nil},
		{"stuckAfter=1m30s,log.verbosity=2,extraArgs={--kubelet-unit=k3s}", []string{"--stuck-after=1m30s", "-v=2", "--kubelet-unit=k3s"}, nil},
		{"apiServer.host=fd00::1,apiServer.port=6443", []string{"KUBERNETES_SERVICE_HOST", `"fd00::1"`, `"6443"`}, nil},
		{"metrics.bind=loopback,metrics.port=9000", []string{"--listen-address=127.0.0.1:9000", "host: 127.0.0.1", "containerPort: 9000"}, nil},
		{"metrics.allowFrom={203.0.113.0/24,::/0}", []string{`"--metrics-allow-from=203.0.113.0/24,::/0"`}, nil},
		{"metrics.bind=node", []string{"--listen-address=[$(NODE_IP)]:9757", "status.hostIP"}, nil},
		{"seLinuxType=,appArmorProfile.type=Localhost,appArmorProfile.localhostProfile=agent", []string{"localhostProfile: agent"}, []string{"seLinuxOptions"}},
		{"securityContext.privileged=true", []string{"privileged: true"}, []string{"allowPrivilegeEscalation"}},
		{"updateStrategy.type=OnDelete", []string{"type: OnDelete"}, []string{"rollingUpdate"}},
		{"admissionPolicy.enabled=false,rbac.create=false", []string{"kind: DaemonSet"}, []string{"ValidatingAdmissionPolicy", "kind: ClusterRole"}},
		{"serviceAccount.create=false,serviceAccount.name=own", []string{"== 'system:serviceaccount:pastgrace:own'"}, []string{"\nkind: ServiceAccount"}},
		{`commonLabels.team=infra,podLabels.app\.kubernetes\.io/name=other`, []string{"team: infra"}, []string{"name: other"}},
		{"openshift.createSCC=true", []string{"kind: SecurityContextConstraints", "- system:serviceaccount:pastgrace:pastgrace"}, nil},
		{"gke.createQuota=true", []string{"kind: ResourceQuota", "values: [system-node-critical]"}, nil},
		{"watcher.enabled=false", nil, []string{"pastgrace-watcher"}},
		{"watcher.enabled=true,podMonitor.enabled=true", []string{"command: [/pastgrace-watcher]", "--lease=pastgrace/pastgrace-watcher"}, nil},
		{"prometheusRule.enabled=true,alerts.workloadStuck.for=1d2h3m4s", []string{">= 93784"}, nil},
		{"gke.createQuota=false", nil, []string{"kind: ResourceQuota"}},
		{"gke.createQuota=true,priorityClassName=", nil, []string{"kind: ResourceQuota"}},
		{"podMonitor.enabled=true,podMonitor.endpoint.interval=1m", []string{"honorLabels: true", "interval: 1m"}, nil},
		{
			"prometheusRule.enabled=true,alerts.podsStuck.severity=page,alerts.podsStuck.for=1h,alerts.agentBlind.enabled=false,alerts.runbookURL=https://wiki.example/runbook",
			[]string{`severity: "page"`, "for: 1h", "https://wiki.example/runbook#{{ $labels.reason | toLower }}"}, []string{"PastgraceAgentBlind"},
		},
		{"prometheusRule.enabled=true,dashboard.enabled=true,alerts.clusterLabel=site", []string{"max by (site, ", `site=~\"$site\"`}, []string{"(cluster", "$cluster"}},
	} {
		manifest, err := render(t, test.settings)
		must(t, err)
		for _, text := range test.want {
			if !strings.Contains(manifest, text) {
				t.Errorf("--set %s: %q is missing", test.settings, text)
			}
		}
		for _, text := range test.without {
			if strings.Contains(manifest, text) {
				t.Errorf("--set %s: %q is still there", test.settings, text)
			}
		}
	}
}
