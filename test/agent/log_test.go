//go:build integration

package agent

import (
	"fmt"
	"os"
	"testing"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/simnode"
)

func TestKubeletThatLogsToAFile(t *testing.T) {
	node := newNode(t)
	node.Host.LogToFile()
	pod := leaveAt(api.StageFinalDelete, node.Run("db"))
	check := func(want api.Reason, parts ...string) {
		t.Helper()
		report, _ := run(t, node.Command("check", instant, "-o", "wide"), 1)
		wantText(t, report, append(parts, string(want))...)
	}
	check(api.KubeletNotActing, simnode.KubeletLog)

	const denial = `pods "db" is forbidden: ValidatingAdmissionPolicy 'protect' with binding 'protect' denied request: no`
	node.Host.Log(fmt.Sprintf(`"Failed to delete status for pod" pod="%s/%s" err=%q`, pod.Namespace, pod.Name, denial))
	check(api.APIServerRejectedDelete, "protect")

	// Its silence now proves nothing.
	simnode.Must(t, os.Truncate(node.Host.Path(simnode.KubeletLog), 0))
	check(api.Undetermined)

	supervisors := fmt.Appendf(nil, "time=%q level=info msg=started\n", time.Now().Add(-time.Hour).Format(time.RFC3339))
	simnode.Must(t, os.WriteFile(node.Host.Path(simnode.KubeletLog), supervisors, 0o600))
	check(api.Undetermined, "has no entries from the running kubelet")
}
