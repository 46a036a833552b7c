//go:build e2e

package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/lab"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

type alert struct {
	Labels model.LabelSet `json:"labels"`
}

// TestOneDeadServerIsOneNotification gives a real Alertmanager the example, and the alerts of 50 nodes and workloads.
func TestOneDeadServerIsOneNotification(t *testing.T) {
	const groupWait, nodes = 2 * time.Second, 50
	notifications := make(chan []alert, nodes)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		var notification struct{ Alerts []alert }
		_ = json.NewDecoder(request.Body).Decode(&notification) // one that is empty fails the test
		notifications <- notification.Alerts
	}))
	defer receiver.Close()
	address := startAlertmanager(t, receiver.URL, groupWait)

	send := func(name model.LabelValue, labels ...model.LabelName) {
		var alerts []alert
		for i := range nodes {
			own, a := model.LabelValue(strconv.Itoa(i)), alert{model.LabelSet{"alertname": name, "severity": "warning"}}
			all := model.LabelSet{
				"node": own, "namespace": "shop", "workload_kind": "StatefulSet", "workload": own, "culprit_kind": "server", "culprit": "filer",
			}
			for _, label := range labels {
				a.Labels[label] = all[label]
			}
			alerts = append(alerts, a)
		}
		body, err := json.Marshal(alerts)
		must(t, err)
		must(t, lab.Eventually(t.Context(), time.Minute, func() error { return post(t.Context(), "http://"+address+"/api/v2/alerts", body) }))
	}
	send("PastgraceSharedCause", "node", "namespace", "workload_kind", "workload", "culprit_kind", "culprit")
	send("PastgracePodsStuck", "node")
	send("PastgraceWorkloadStuck", "namespace", "workload_kind", "workload")

	time.Sleep(5 * groupWait)
	if len(notifications) != 1 {
		t.Fatalf("got %d notifications", len(notifications))
	}
	if alerts := <-notifications; len(alerts) != nodes || alerts[0].Labels["culprit"] != "filer" {
		t.Errorf("got %v", alerts)
	}
}

func startAlertmanager(t *testing.T, webhook string, groupWait time.Duration) (address string) {
	example, err := os.ReadFile("../../deploy/examples/alertmanager.yaml")
	must(t, err)
	config := regexp.MustCompile(`(?m)^  - name: .*`).ReplaceAllString(string(example), "$0\n    webhook_configs: [{url: "+webhook+"}]")
	config = strings.Replace(config, "route:\n", "route:\n  group_wait: "+groupWait.String()+"\n", 1)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(config), 0o600))
	port, err := controlplane.FreePort(t.Context())
	must(t, err)
	address = fmt.Sprint("127.0.0.1:", port)
	// Debian's build reads its templates from /usr/share, and the package is only unpacked.
	const withOwnShare = `mount --bind "${1%/bin/*}/share" /usr/share && exec "$@"`
	server := toolbox.Command(t.Context(), "unshare", "--map-root-user", "--mount", "sh", "-c", withOwnShare, "sh",
		tool(t, toolbox.Alertmanager), "--config.file", filepath.Join(dir, "config.yaml"),
		"--storage.path", dir, "--web.listen-address", address, "--cluster.listen-address=", "--log.level=warn")
	server.Stderr = t.Output()
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	return address
}

func post(ctx context.Context, url string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	if err := response.Body.Close(); err != nil || response.StatusCode == http.StatusOK {
		return err
	}
	return errors.New(response.Status)
}
