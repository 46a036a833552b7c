package dump

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/rules"
	"github.com/pastgrace/pastgrace/internal/triage"
)

const (
	podBody = `metadata: {namespace: mail, name: relay-0, uid: u1, ` +
		`deletionTimestamp: "2024-07-09T16:00:00Z", deletionGracePeriodSeconds: 30}, ` +
		`spec: {nodeName: rack-2}, status: {phase: Running}`
	pod        = "{apiVersion: v1, kind: Pod, " + podBody + "}"
	silentNode = `{apiVersion: v1, kind: Node, metadata: {name: rack-2}, ` +
		`status: {conditions: [{type: Ready, status: Unknown, lastHeartbeatTime: "2024-07-09T15:00:00Z"}]}}`
	readyNode = `{apiVersion: v1, kind: Node, metadata: {name: rack-1}, ` +
		`status: {conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2024-07-09T16:03:00Z"}]}}`
	lease = `{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: kube-node-lease, name: %s}, ` +
		`spec: {renewTime: "2024-07-09T16:06:00.000000Z"}}`
)

var present = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

var podsNode = cluster.Query{Kind: cluster.Nodes, Name: "rack-2"}

func list(items ...string) string {
	return "apiVersion: v1\nitems:\n- " + strings.Join(items, "\n- ") + "\nkind: List\n"
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func asJSON(text string) string { return string(must(yaml.YAMLToJSON([]byte(text)))) }

func ask(subjects triage.Subjects, stdin io.Reader, paths ...string) (*triage.Answer, error) {
	snapshot, err := read(stdin, paths...)
	if err != nil {
		return nil, err
	}
	return cluster.Ask(context.Background(), snapshot, triage.Scope{Subjects: subjects, Dump: true}.Answer)
}

func read(stdin io.Reader, paths ...string) (*cluster.Snapshot, error) {
	return Dump{Paths: paths, Stdin: stdin, Kinds: rules.TypedKinds(), Now: present, Progress: func(string) {}}.Read(cluster.DefaultStuckAfter)
}

func overview(s *cluster.Snapshot) (*triage.Answer, error) {
	return cluster.Ask(context.Background(), s, triage.Scope{Dump: true}.Answer)
}

func writeTree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestFormsGiveTheSameAnswer(t *testing.T) {
	plain := list(pod, silentNode)
	utf16 := func(order unicode.Endianness, text string) string {
		return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n")))
	}
	for name, text := range map[string]string{
		"YAML list":      plain,
		"JSON list":      asJSON(plain),
		"YAML documents": "---\n# saved on Tuesday\n---\n" + pod + "\n---\n" + silentNode + "\n---\n",
		"JSON documents": asJSON(pod) + "\n" + asJSON(silentNode),
		"JSON array":     asJSON("[" + pod + "," + silentNode + "]"),
		"typed list":     asJSON("{apiVersion: v1, kind: PodList, items: [{"+podBody+"}]}") + asJSON(silentNode),
		"list of lists":  list(asJSON(list(pod)), silentNode),
		"saved twice":    list(pod, silentNode, pod),
		"with others": list(pod, silentNode, "{apiVersion: example.com/v1, kind: Pod, metadata: {name: a}, spec: 3}",
			"{apiVersion: example.com/v1, kind: AllowList, metadata: {name: b}, items: {a: b}}"),
		"CRLF":            strings.ReplaceAll(plain, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + asJSON(plain),
		"UTF-16LE":        utf16(unicode.LittleEndian, plain),
		"UTF-16BE JSON":   utf16(unicode.BigEndian, asJSON(plain)),
	} {
		s, err := read(strings.NewReader(text), Stdin)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if pods := must(overview(s)).Nodes; len(pods) != 1 || pods[0].Reason != api.KubeletUnreachable {
			t.Errorf("%s: want the pod behind its node, got %+v", name, pods)
		}
	}
}

func TestBadInputNamesTheFileAndTheCause(t *testing.T) {
	whole := list(pod, silentNode)
	const noSpec = "{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: b, deletionTimestamp: 2024-07-09T16:00:00Z}, status: "
	for name, test := range map[string]struct{ text, want string }{
		"only a phase":   {noSpec + "{phase: Unknown}}", "spec.nodeName is missing"},
		"only a host":    {noSpec + "{phase: Pending, hostIP: 192.0.2.7}}", "spec.nodeName is missing"},
		"only a start":   {noSpec + "{phase: Failed, startTime: 2024-07-09T15:00:00Z}}", "spec.nodeName is missing"},
		"empty":          {"", "no Kubernetes objects"},
		"prose":          {"my pod is stuck", "no Kubernetes objects"},
		"other YAML":     {"replicas: 3", "no Kubernetes objects"},
		"YAML cut short": {strings.TrimSuffix(whole, "kind: List\n"), "truncated"},
		"pod cut short":  {"apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n  deletionTimestamp: 2024-07-09T16:00:00Z\n", "is missing"},
		"spec left out":  {strings.Replace(whole, "spec: {nodeName: rack-2}, ", "", 1), "spec.nodeName is missing"},
		"mistyped kind":  {strings.Replace(whole, "kind: Pod", "kind: pod", 1), `"pod" is not a kind of v1`},
		"Markdown":       {"```yaml\n" + whole + "```\n", "this is Markdown"},
		"JSON cut short": {asJSON(whole)[:100], "truncated"},
		"bad syntax":     {whole + "---\na: [", "line 7"},
		"bad time":       {strings.Replace(whole, "2024-07-09T16:00:00Z", "yesterday", 1), `item 1: Pod "relay-0": metadata.deletionTimestamp: parsing time`},
		"item, no kind":  {list(silentNode, "{"+podBody+"}"), "item 2: an object has no kind"},
		"pasted twice":   {whole + whole, "put a line of ---"},
		"describe": {"Name:             relay-0\r\nNamespace:        mail\r\nStatus:  Terminating (lasts 3h)\r\n",
			"`kubectl describe`"},
		"describe ns":     {"$ kubectl describe ns mail\nName:         mail\nLabels:       <none>\n", "run instead: kubectl get"},
		"table":           {"NAMESPACE   NAME      READY   STATUS\nmail        relay-0   1/1     Running\n", "a table"},
		"grepped table":   {"mail   relay-0   1/1   Terminating   0   3h\n", "a table"},
		"deep JSON":       {strings.Repeat(`{"a":`, 20_000), "max depth"},
		"deep YAML":       {"a: " + strings.Repeat("[", 20_000), "max depth"},
		"deep lists":      {strings.Repeat("[", 9) + strings.Repeat("]", 9), "nested more than"},
		"alias expansion": {aliasBomb(), "past the limit of 64 MiB"},
	} {
		path := filepath.Join(writeTree(t, map[string]string{"ticket.txt": test.text}), "ticket.txt")
		if _, err := read(nil, path); err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: want the path and %q, got %v", name, test.want, err)
		}
	}
}

func aliasBomb() string {
	text := "a0: &a0 [x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

func TestOnePageOfAListIsIncomplete(t *testing.T) {
	text := asJSON("{apiVersion: v1, kind: PodList, metadata: {continue: more}, items: [{" + podBody + "}]}")
	got := coverageOf(t, must(read(strings.NewReader(text), Stdin)), cluster.Query{Kind: cluster.Pods})
	if !got.Errored() || !strings.Contains(got.Err.Error(), "only one page") {
		t.Errorf("got %+v", got)
	}
}

func coverageOf(t *testing.T, snapshot *cluster.Snapshot, query cluster.Query) cluster.Coverage {
	return must(cluster.Ask(t.Context(), snapshot, func(r cluster.Reader) (cluster.Coverage, error) {
		_, coverage := r.List(query)
		return coverage, nil
	}))
}

func TestAnAbsentNodeIsGoneOnlyFromAListOfAll(t *testing.T) {
	for text, want := range map[string]bool{
		list(pod, readyNode): false,
		asJSON(pod) + asJSON("{apiVersion: v1, kind: NodeList, items: ["+readyNode+"]}"): true,
	} {
		got := coverageOf(t, must(read(strings.NewReader(text), Stdin)), podsNode)
		if (got.Outcome == cluster.Absent) != want || (got.Err == nil) != want {
			t.Errorf("%s: want gone=%t, got %+v", text, want, got)
		}
	}
}

func TestTimeOfTheDump(t *testing.T) {
	const event = `{apiVersion: events.k8s.io/v1, kind: Event, metadata: {namespace: mail, name: e}, type: Warning, ` +
		`regarding: {kind: Pod, namespace: mail}, series: {lastObservedTime: "2024-07-09T16:04:00.000000Z"}}`
	for name, test := range map[string]struct{ text, want string }{
		"nothing ticks":         {list(pod, event), present.Format(time.RFC3339)},
		"a silent node's Lease": {list(pod, silentNode, fmt.Sprintf(lease, "rack-2")), present.Format(time.RFC3339)},
		"a stopped heartbeat":   {list(pod, strings.Replace(readyNode, "16:03", "15:03", 1)), present.Format(time.RFC3339)},
		"heartbeat":             {list(pod, silentNode, readyNode), "2024-07-09T16:03:00Z"},
		"heartbeat, then Event": {list(pod, readyNode, event), "2024-07-09T16:04:00Z"},
		"a later Event":         {list(pod, readyNode, strings.Replace(event, "16:04", "16:14", 1)), "2024-07-09T16:03:00Z"},
		"Lease, then Event": {list(pod, readyNode, fmt.Sprintf(lease, "rack-1"), strings.Replace(event, "16:04", "16:08", 1)),
			"2024-07-09T16:06:00Z"},
		"Lease": {list(pod, readyNode, fmt.Sprintf(lease, "rack-1")), "2024-07-09T16:06:00Z"},
	} {
		if clock := must(read(strings.NewReader(test.text), Stdin)).Clock; clock.Now.UTC().Format(time.RFC3339) != test.want {
			t.Errorf("%s: got %v, want %s", name, clock, test.want)
		}
	}
}

func TestALeaseIsJudgedBesideTheOthers(t *testing.T) {
	node := func(name, renewed string) string {
		return strings.Replace(readyNode, "rack-1", name, 1) + "\n- " + strings.Replace(fmt.Sprintf(lease, name), "16:06", renewed, 1)
	}
	for name, test := range map[string]struct {
		text string
		want api.Reason
	}{
		"minutes behind":        {list(pod, node("rack-1", "16:06"), node("rack-2", "16:03")), api.KubeletUnreachable},
		"level":                 {list(pod, node("rack-1", "16:06"), node("rack-2", "16:06")), api.Undetermined},
		"one fast clock":        {list(pod, node("rack-1", "16:06"), node("rack-2", "16:06"), node("rack-3", "16:09")), api.Undetermined},
		"a clock an hour wrong": {list(pod, node("rack-1", "16:06"), node("rack-2", "15:06")), api.Undetermined},
	} {
		if got := must(overview(must(read(strings.NewReader(test.text), Stdin)))).Nodes[0].Reason; got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestMustGather(t *testing.T) {
	const image = "must-gather.local.1/registry-example-com-must-gather/"
	files := map[string]string{
		"must-gather.local.1/event-filter.html": "<html>",
		image + "timestamp": "2024-07-09 18:10:00.123456789 +0200 CEST m=+0.1\n" +
			"2024-07-09 18:19:00.5 +0200 CEST m=+540.1\n",
		image + "cluster-scoped-resources/core/nodes/rack-1.yaml":   "---\n" + readyNode,
		image + "namespaces/mail/core/pods.yaml":                    list(pod),
		image + "namespaces/mail/core/empty.yaml":                   "",
		image + "namespaces/mail/pods/relay-0/relay-0.yaml":         "---\n" + pod,
		image + "namespaces/mail/pods/relay-0/app/logs/current.log": "{not json",
		image + "monitoring/rules.json":                             "{not json",
	}
	s := must(read(nil, writeTree(t, files)))
	if must(overview(s)).PodsRead != 1 || must(overview(s)).Nodes[0].Reason != api.KubeletUnreachable || s.Clock.Now.UTC().Format(time.RFC3339) != "2024-07-09T16:10:00Z" {
		t.Errorf("want one pod on a missing node at the gather's start, got %+v", s)
	}
}
