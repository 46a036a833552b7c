//go:build integration

package triage

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

// watcher is a running pastgrace-watcher.
type watcher struct {
	testing.TB
	cmd          *exec.Cmd
	address, log string
}

const watcherName = "pastgrace-watcher"

// installWatcher applies the chart's watcher, and returns a function that starts a replica with its rights.
func installWatcher(tb testing.TB, plane *controlplane.ControlPlane, values string) func(flags ...string) *watcher {
	tb.Helper()
	ctx, folder := tb.Context(), tb.TempDir()
	program, kubeconfig := filepath.Join(folder, watcherName), filepath.Join(folder, "kubeconfig")
	check(tb, toolbox.Build(ctx, "./cmd/"+watcherName, program))
	helm, err := toolbox.Path(ctx, toolbox.Helm)
	check(tb, err)
	check(tb, toolbox.Run(toolbox.Command(ctx, helm, "install", "pastgrace", "../../deploy/helm/pastgrace", "--kubeconfig", plane.Kubeconfig,
		"--namespace=pastgrace", "--create-namespace", "--set=watcher.enabled=true", "--set-json", values)))
	config, err := plane.ServiceAccountConfig(ctx, "pastgrace", watcherName, "")
	check(tb, err)
	check(tb, controlplane.WriteKubeconfig(config, kubeconfig))

	return func(flags ...string) *watcher {
		port, err := controlplane.FreePort(ctx)
		check(tb, err)
		w := &watcher{TB: tb, address: fmt.Sprint("127.0.0.1:", port), log: filepath.Join(tb.TempDir(), "log")}
		log, err := os.Create(w.log)
		check(tb, err)
		defer log.Close()
		w.cmd = exec.CommandContext(ctx, program, append([]string{
			"--kubeconfig", kubeconfig, "--listen-address", w.address, "--lease=pastgrace/" + watcherName,
		}, flags...)...)
		w.cmd.Stderr = log
		check(tb, w.cmd.Start())
		tb.Cleanup(func() {
			if _ = w.cmd.Wait(); tb.Failed() {
				tb.Logf("the watcher's log begins:\n%.20000s", w.logged())
			}
		})
		return w
	}
}

func (w *watcher) logged() string {
	log, err := os.ReadFile(w.log)
	check(w, err)
	return string(log)
}

func (w *watcher) scrape() (string, error) {
	request, err := http.NewRequestWithContext(w.Context(), http.MethodGet, "http://"+w.address+"/metrics", http.NoBody)
	check(w, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// await returns the first scrape in which each pattern matches a line, or, with a leading "!", none.
func (w *watcher) await(patterns ...string) (metrics string) {
	w.Helper()
	eventually(w, patience, func() (err error) {
		metrics, err = w.scrape()
		for _, pattern := range patterns {
			pattern, banned := strings.CutPrefix(pattern, "!")
			if err == nil && regexp.MustCompile("(?m)^pastgrace_"+pattern).MatchString(metrics) == banned {
				own := regexp.MustCompile("(?m)^pastgrace_.*").FindAllString(metrics, 40)
				err = fmt.Errorf("want present=%t for %s in\n%s", !banned, pattern, strings.Join(own, "\n"))
			}
		}
		return err
	})
	return metrics
}

const oversight = `
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: shop, name: default}}
---
{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: held, finalizers: [acme.example/keep]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: held, finalizers: [acme.example/keep]}}
---
apiVersion: v1
kind: Pod
metadata: {namespace: shop, name: db-0}
spec: {nodeName: silent, terminationGracePeriodSeconds: 1, containers: [{name: db, image: db}]}
`

func TestWatcher(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	start := installWatcher(t, c.plane, `watcher.extraResources=[{"apiGroup": "", "resources": ["configmaps"]}]`)
	quickly := []string{"--interval=1s", "--stuck-after=0s"}
	leader := start(quickly...)
	leader.await("watcher_leader 1", "nodes_without_agent 0", `stuck_objects{kind="Namespace"} 0`)
	standby := start(quickly...)

	c.createNode(unreachableNode, corev1.ConditionUnknown)
	c.apply(oversight)
	c.expect("kubectl delete --wait=false secret/held configmap/held namespace/shop", 0)
	metrics := leader.await(
		`stuck_pods{blocker="Kubelet",node="silent",reason="KubeletUnreachable"} 1`,
		`pod_stuck_detail_info{culprit="silent",culprit_kind="node",force_delete="un\w+",namespace="shop",.*workload="db-0"`,
		`node_without_agent_info{node="silent"`,
		`object_stuck_since_timestamp_seconds{culprit="silent",culprit_kind="node",kind="Namespace",name="shop",object_namespace="shop"`,
		`object_stuck_since_timestamp_seconds{culprit="acme.example/keep",culprit_kind="finalizer",kind="ConfigMap"`,
		`!.*kind="Secret"`, "watcher_stale 0")
	promtool, err := toolbox.Path(t.Context(), toolbox.Promtool)
	check(t, err)
	lint := toolbox.Command(t.Context(), promtool, "check", "metrics")
	lint.Stdin = strings.NewReader(metrics)
	check(t, toolbox.Run(lint))
	standby.await("watcher_leader 0", "!stuck_", "!nodes_without_agent")

	// The other replica takes over, and keeps its view through an outage.
	check(t, leader.cmd.Process.Signal(os.Interrupt))
	standby.await("watcher_leader 1", `pod_stuck_info{.*pod="db-0"`)
	c.plane.StopAPIServer()
	standby.await("watcher_stale 1", `pod_stuck_info{.*pod="db-0"`)
	check(t, c.plane.StartAPIServer(t.Context()))
	c.expect("kubectl -n shop delete pod db-0 --force", 0)
	standby.await("watcher_stale 0", "!pod_stuck_info", "!stuck_pods")
	if log := standby.logged(); !regexp.MustCompile(`"msg":"resolved","node":"silent".*"outcome":"forced".*"name":"db-0"`).MatchString(log) {
		t.Error("the force delete is not logged as such")
	}
	requireOnlyItsLeaseWritten(t, c.plane)
}

const deadConversion = `  - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: default, name: converter}}}
`

func TestWatcherKeepsTheFindingsOfAKindThatItCannotList(t *testing.T) {
	t.Parallel()
	const (
		group      = "blind.example.com"
		exported   = `object_stuck_since_timestamp_seconds{.*kind="Widget",name="gear"`
		unreadable = `watcher_unreadable_info{resource="widgets.` + group + `"} 1`
	)
	c := startCluster(t)
	c.apply(definition, group)
	c.apply(`{apiVersion: %s/v1, kind: Widget, metadata: {namespace: default, name: gear, finalizers: [example.com/hold]}}`, group)
	c.expect("kubectl delete --wait=false widget/gear", 0)
	w := installWatcher(t, c.plane, `watcher.extraResources=[{"apiGroup": "`+group+`", "resources": ["*"]}]`)("--interval=1s", "--stuck-after=0s")
	w.await(exported)

	c.apply(idleService, "converter")
	for _, broken := range []string{definition + deadConversion, strings.Replace(definition, "served: true", "served: false", 1)} {
		c.apply(broken, group)
		w.await(unreadable, "watcher_unreadable_resources 1", exported, "watcher_stale 0")
		c.apply(definition, group)
		w.await("watcher_unreadable_resources 0", exported)
	}
	if log := w.logged(); strings.Contains(log, `"msg":"resolved"`) || !strings.Contains(log, "conversion webhook") {
		t.Error("want the webhook's error in the log, and no resolved record")
	}

	c.expect("kubectl delete --wait=false crd/widgets."+group, 0)
	c.expect(`kubectl patch crd/widgets.`+group+` -p '{"metadata":{"finalizers":null}}'`, 0)
	w.await("!"+exported, "watcher_unreadable_resources 0")
}

func requireOnlyItsLeaseWritten(t *testing.T, plane *controlplane.ControlPlane) {
	events, err := plane.AuditEvents()
	check(t, err)
	requests := 0
	for _, event := range events {
		if !strings.HasSuffix(event.User.Username, ":"+watcherName) {
			continue
		}
		requests++
		reads := slices.Contains([]string{"get", "list", "watch"}, event.Verb)
		if ownLease := strings.Contains(event.RequestURI, "/leases/"+watcherName); strings.Contains(event.RequestURI, "/secrets") || (!reads && !ownLease) {
			t.Errorf("the watcher sent %s %s", event.Verb, event.RequestURI)
		}
	}
	if requests == 0 {
		t.Error("the audit log has no request of the watcher")
	}
}
