package main

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const sample = "-f testdata/cluster.yaml "

func execute(t *testing.T, line string) (stdout, stderr string, exit int) {
	t.Setenv("KUBECONFIG", os.DevNull)
	streams, _, out, errOut := genericiooptions.NewTestIOStreams()
	exit = run(t.Context(), strings.Fields(line), streams)
	return out.String(), errOut.String(), exit
}

func TestGoldenOutput(t *testing.T) {
	for name, line := range map[string]string{
		"overview.txt":   "",
		"wide.txt":       "-n mail -o wide",
		"drain.txt":      "--node rack-1",
		"forecast.txt":   "drain rack-1 rack-2 --force",
		"pod-agent.txt":  "pod export",
		"pod-api.txt":    "pod relay-0 -n mail",
		"all.txt":        "all",
		"object.txt":     "ns/queues",
		"namespaces.txt": "namespace",
		"drain.json":     "--node rack-1 -o json",
		"namespace.yaml": "namespace queues -o yaml",
	} {
		t.Run(name, func(t *testing.T) {
			got, stderr, exit := execute(t, sample+line)
			if exit != exitBlocked {
				t.Fatalf("exit %d: %s", exit, stderr)
			}
			if strings.ContainsAny(got, "\x1b\u009b\u202e") {
				t.Errorf("a control character got through: %q", got)
			}
			path := filepath.Join("testdata", "golden", name)
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(string(want), got); diff != "" {
				t.Errorf("output differs; -update accepts it (-want +got):\n%s", diff)
			}
		})
	}
}

func TestNothingStuck(t *testing.T) {
	for line, want := range map[string]string{
		"-l app=cache":                           "No pod is stuck (1 pod checked)",
		"-n web -l app=cache":                    "kubectl pastgrace all also checks",
		"-l app=cache -o json":                   `"findings": []`,
		"pod cache-0":                            "is not being deleted",
		"pod render":                             "is not stuck: WithinGracePeriod",
		"namespace web":                          "is not being deleted",
		"-n web --at 2024-07-09T15:56:10Z":       "5 deletions, which --all lists",
		"-n web --at 2024-07-09T15:56:10Z --all": "pod/front-5 -n web",
		"-n web --stuck-after 1h --node rack-2":  "Terminating and not stuck: 5 pods",
		"__complete -o y":                        "yaml",
		"--help":                                 "kubectl pastgrace [command]",
		"--version":                              "kubectl-pastgrace ",
		"version":                                "kubectl-pastgrace ",
	} {
		if stdout, stderr, exit := execute(t, sample+line); exit != exitClear || !strings.Contains(stdout, want) {
			t.Errorf("%s: want exit 0 and %q, got %d\n%s%s", line, want, exit, stdout, stderr)
		}
	}
}

func TestFailures(t *testing.T) {
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "go \x1b[2Jaway\nnow", http.StatusForbidden)
	}))
	defer refusing.Close()
	stopped := httptest.NewServer(nil)
	stopped.Close()

	for line, want := range map[string]string{
		"-A --server " + stopped.URL:                     "cannot list pods: Get \"" + stopped.URL,
		"-A --server " + refusing.URL:                    "cannot list pods: go [2Jaway now",
		"--kubeconfig testdata/absent":                   "testdata/absent",
		"--request-timeout soon --server " + stopped.URL: "invalid --request-timeout",
		"-f testdata/absent":                             "testdata/absent",
		"-f testdata/golden/drain.txt":                   "testdata/golden/drain.txt: ",
		"-f -":                                           "standard input: no Kubernetes objects",
		"--at 2024-07-09T16:00:00Z":                      "needs -f",
		sample + "drain":                                 "name the nodes",
		sample + "drain rack-9":                          `node "rack-9" not found`,
		sample + "drain -l pool=none":                    "no node matches",
		sample + "drain rack-1 --by hand":                "invalid --by",
		sample + "release pod/export":                    "cannot be used with -f",
		sample + "--probe":                               "cannot be used with -f",
		"drain rack-1 --probe":                           "cannot be used with drain",
		"release pods a --all":                           "take one TYPE",
		sample + "forecast":                              "name an object",
		sample + "forecast widget/a":                     `no object of type "widget"`,
		sample + "forecast --manifest -":                 "has no objects",
		sample + "--save testdata/cluster.yaml":          "would overwrite",
		sample + "--save testdata/absent/saved.json":     "cannot save",
		"drain rack-1 -w":                                "answers once",
		"release export":                                 "is not one object",
		sample + "--fresh":                               "cannot be used with -f",
		sample + "doctor -l a=(b":                        "invalid --selector",
		sample + "doctor":                                "has no NodeReport",
		"doctor --server " + stopped.URL:                 "cannot list nodes",
		"--fresh --fresh-timeout 0s":                     "must be above zero",
		sample + "--at noon":                             "invalid --at",
		sample + "-o xml":                                "want table, wide, json or yaml",
		sample + "-l a=(b":                               "invalid --selector",
		sample + "--stuck-after -1s":                     "cannot be negative",
		sample + "relay-0":                               `unknown command "relay-0"`,
		sample + "pod":                                   "accepts 1 arg",
		sample + "pod relay-9":                           `pods "relay-9" not found`,
		sample + "-n mial":                               "has no pods in namespace mial",
		sample + "namespace mial":                        `namespaces "mial" not found`,
		sample + "--node rack-9":                         `node "rack-9" not found`,
	} {
		stdout, stderr, exit := execute(t, line)
		if exit != exitFailed || stdout != "" || !strings.Contains(stderr, want) || strings.Count(stderr, "\n") != 1 {
			t.Errorf("%s: want exit 2 and one line with %q, got %d\n%s%s", line, want, exit, stdout, stderr)
		}
	}
}
