package dump

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/triage"
)

var idle = strings.NewReplacer("relay-0", "idle", "u1", "u2", `deletionTimestamp: "2024-07-09T16:00:00Z", `, "").Replace(pod)

// block rewrites YAML as kubectl prints it.
func block(text string) string { return string(must(yaml.JSONToYAML([]byte(asJSON(text))))) }

func watched(event, object string) string {
	return fmt.Sprintf(`{"type":%q,"object":%s}`+"\n", event, asJSON(object))
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return packed.String()
}

// tarred takes a text that begins with "-> " for a symbolic link.
func tarred(files map[string]string) string {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if target, isLink := strings.CutPrefix(files[name], "-> "); isLink {
			must(0, w.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}))
			continue
		}
		must(0, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name]))}))
		must(w.Write([]byte(files[name])))
	}
	must(0, w.Close())
	return packed.String()
}

func zipped(files map[string]string) string {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for name, text := range files {
		must(must(w.Create(name)).Write([]byte(text)))
	}
	must(0, w.Close())
	return packed.String()
}

func stuckPods(s *cluster.Snapshot) (names []string) {
	for _, result := range must(overview(s)).Nodes {
		names = append(names, result.Name)
	}
	return names
}

func TestTheWholeInputIsRead(t *testing.T) {
	first, last := list(idle), list(pod)
	numbers := strings.Replace(pod, "uid: u1", "uid: u1, annotations: {port: 8080, on: true}", 1)
	for name, text := range map[string]string{
		"two arrays":          asJSON("["+idle+"]") + "\n" + asJSON("["+pod+"]"),
		"two on a line":       asJSON(first) + " " + asJSON(last),
		"comments":            "# first\n" + asJSON(first) + "\n# second\n" + asJSON(last),
		"end markers":         block(first) + "...\n" + block(last) + "...\n",
		"JSON after YAML":     block(first) + "---\n" + asJSON(last),
		"YAML after JSON":     asJSON(first) + "\n" + block(last),
		"kubectl's own lines": "E0709 16:01:02.000000 1 memcache.go:287] no resource list\nWarning: old\n" + asJSON(list(idle, pod)),
		"indented items":      strings.ReplaceAll(list(idle, pod), "\n- ", "\n  - "),
		"shared anchor":       list(strings.Replace(idle, "status: ", "status: &s ", 1), strings.Replace(pod, "{phase: Running}", "*s", 1)),
		"kind after items":    block("{apiVersion: v1, kind: PodList, items: [{"+podBody+"}]}") + "---\n" + idle,
		"watch": watched("ADDED", idle) + watched("ADDED", strings.NewReplacer("idle", "relay-0", "u2", "u1").Replace(idle)) +
			watched("MODIFIED", pod) + watched("MODIFIED", strings.Replace(pod, "relay-0", "left", 1)) +
			watched("DELETED", strings.Replace(pod, "relay-0", "left", 1)),
		"cluster-info dump": asJSON(first) + "\n==== START logs for container a of pod mail/idle ====\n{\"level\n---\nno end" +
			"==== END logs for container a of pod mail/idle ====\n" + asJSON(last),
		"numbers for strings": list(idle, numbers, `{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {nodeInfo: {machineID: 000}}}`),
		"quirk beside rules":  list(idle, strings.Replace(pod, "spec: {", "spec: {containers: [{ports: [{containerPort: x}]}], ", 1)),
		"null as a string":    list(idle, strings.Replace(pod, "Running", `Running, conditions: [{type: Ready, lastProbeTime: "null"}]`, 1)),
		"redacted": strings.Replace(block(list(idle, pod)), "phase: Running",
			"phase: Running\n    podIP: ***HIDDEN***\n    ***HIDDEN***: a\n    ***HIDDEN***: b", 2),
		"gzip":   gzipped(asJSON(list(idle, pod))),
		"tar.gz": gzipped(tarred(map[string]string{"a.yaml": first, "b/pods.gz": gzipped(asJSON(last)), "d.yaml": "-> a.yaml"})),
		"zip":    zipped(map[string]string{`a\b.yaml`: first, "c.tgz": gzipped(tarred(map[string]string{"pods.txt": last}))}),
	} {
		s, err := read(strings.NewReader(text), Stdin)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := stuckPods(s); !slices.Equal(got, []string{"relay-0"}) || must(overview(s)).PodsRead != 2 || len(s.SkippedFiles) > 0 {
			t.Errorf("%s: want relay-0 of 2 pods, got %v of %d, and unread %v", name, got, must(overview(s)).PodsRead, s.SkippedFiles)
		}
	}
}

func TestARefusalNamesTheLine(t *testing.T) {
	pretty := strings.ReplaceAll(asJSON(list(idle)), `,"kind":"List"`, ",\n\"kind\":\"List\"\n") + "\n"
	definedAs := func(kind string) string {
		return list(pod, `{apiVersion: acme.io/v1, kind: Topic, metadata: {name: orders}}`, `{apiVersion: apiextensions.k8s.io/v1, `+
			`kind: CustomResourceDefinition, metadata: {name: topics.acme.io}, spec: {group: acme.io, names: {kind: `+kind+`}}}`)
	}
	for name, test := range map[string]struct{ text, want string }{
		"a mistyped kind":    {definedAs("Topic."), `spec.names.kind "Topic."`},
		"a kind's case":      {definedAs("TOPIC"), `its instances have "Topic"`},
		"kubectl's error":    {pretty + "Error from server (Forbidden): no\n", "line 4: this is neither"},
		"inside JSON":        {pretty + "{\n\"a\": 1,\n\"b\" 2}", "line 6: "},
		"wrapped objects":    {`{"pods": [` + asJSON(pod) + `]}`, "line 1: this is neither"},
		"flow after flow":    {idle + "\n" + pod + "\n", "text follows its end"},
		"indented, then not": {" a: b\n" + block(pod), "text follows its end"},
		"inside an item":     {"---\n" + list(idle, "a: [", pod), "line 5"},
		"appended":           {block(list(idle)) + block(list(pod)), "line 15: key \"apiVersion\" already set"},
		"a watch's error": {watched("ADDED", idle) + watched("ERROR", "{kind: Status, message: too old}"),
			"line 2: the file contains an API server error"},
		"only metadata":     {"{apiVersion: meta.k8s.io/v1, kind: PartialObjectMetadataList, items: [{" + podBody + "}]}", "full objects"},
		"items are no list": {"{apiVersion: v1, kind: List, items: {a: " + pod + "}}", "not an array"},
		"long aliases":      {"s: &s " + strings.Repeat("x", 1e5) + "\nl: [" + strings.Repeat("*s,", 2e3) + "]", "limit of 64 MiB"},
		"gzip cut short":    {gzipped(block(list(idle, pod)))[:150], "unexpected EOF"},
	} {
		if _, err := read(strings.NewReader(test.text), Stdin); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: want %q, got %v", name, test.want, err)
		}
	}
}

// TestNoJoiningLosesThePod joins outputs in every way that a script might. The pod is found, or the input is refused.
func TestNoJoiningLosesThePod(t *testing.T) {
	forms := []func(string) string{
		block, asJSON, func(o string) string { return o }, func(o string) string { return block(list(o)) },
		func(o string) string { return asJSON(list(o)) }, func(o string) string { return block("[" + o + "]") },
		func(o string) string { return asJSON("[" + o + "]") }, func(o string) string { return watched("ADDED", o) },
		func(o string) string { return "  " + strings.ReplaceAll(block(o), "\n", "\n  ") },
	}
	joints := []string{"", "\n", ",", "\n---\n", "\n...\n", "\n--- ", "\n# next\n", "\n== next ==\n", "\n$ kubectl get pods\n", "\r\n"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var text string
		for _, i := range random.Perm(3) {
			text += forms[random.IntN(len(forms))]([]string{idle, silentNode, pod}[i]) + joints[random.IntN(len(joints))]
		}
		if answer, err := ask(triage.PodsAndNamespaces, strings.NewReader(text), Stdin); err == nil && !answer.Partial && len(answer.Nodes) != 1 {
			t.Fatalf("the pod was lost from:\n%s", text)
		}
	}
}

func TestBundles(t *testing.T) {
	for name, test := range map[string]struct {
		files      map[string]string
		at, unread string
	}{
		"support-bundle-kit": {at: "2024-07-09T17:00:00Z", files: map[string]string{
			"b/metadata.yaml":                      `bundlecreatedat: "2024-07-09T17:00:00Z"`,
			"b/yamls/namespaced/mail/v1/pods.yaml": block(`{apiVersion: v1, kind: PodList, metadata: {continue: "null"}, items: [` + pod + "]}"),
			"b/nodes/rack-2.zip":                   "PK\x03\x04 of logs",
		}},
		"troubleshoot.sh": {unread: "services-errors.json", files: map[string]string{
			"b/cluster-resources/pods/mail.json":       asJSON("[{" + podBody + "}]"),
			"b/cluster-resources/resources.json":       `[{"kind": "APIResourceList", "groupVersion": "v1"}]`,
			"b/cluster-resources/services-errors.json": `{"mail": "services is forbidden"}`,
			"b/cluster-resources/nodes-errors.json":    `[]`,
			"b/analysis.json":                          "{not json",
		}},
		"must-gather": {at: "2024-07-09T16:10:00Z", unread: "shop/core/pods.yaml", files: map[string]string{
			"g/timestamp":                      "2024-07-09 16:10:00.1 +0000 UTC m=+0.1\n",
			"g/etcd_info/members.json":         "{not json",
			"g/namespaces/mail/core/pods.yaml": list(pod),
			"g/namespaces/shop/core/pods.yaml": "items: [",
		}},
		"plain folder": {unread: "cut.json", files: map[string]string{"pods.yaml": pod, "values.yaml": "a: b", "cut.json": asJSON(idle)[:40]}},
	} {
		packed := writeTree(t, map[string]string{"a.tar.gz": gzipped(tarred(test.files)), "a.zip": zipped(test.files)})
		for _, path := range []string{writeTree(t, test.files), filepath.Join(packed, "a.tar.gz"), filepath.Join(packed, "a.zip")} {
			s := must(read(nil, path))
			if got := stuckPods(s); len(got) != 1 || (test.at != "" && s.Clock.Now.UTC().Format(time.RFC3339) != test.at) {
				t.Errorf("%s in %s: got %v at %v", name, path, got, s.Clock)
			}
			if named := len(s.SkippedFiles) == 1 && strings.HasSuffix(string(s.SkippedFiles[0].Source), test.unread); named != (test.unread != "") {
				t.Errorf("%s in %s: want %q unread, got %v", name, path, test.unread, s.SkippedFiles)
			}
		}
	}
}

func TestWhatWasNotReadKeepsTheAnswerOpen(t *testing.T) {
	whole := tarred(map[string]string{"a.yaml": idle, "b.yaml": pod})
	for name, text := range map[string]string{
		"archive cut short":   whole[:1200],
		"another compression": tarred(map[string]string{"a.yaml": idle, "b.tar.xz": "\xfd7zXZ\x00"}),
		"link to nowhere":     tarred(map[string]string{"a.yaml": idle, "b.yaml": "-> ../elsewhere.yaml"}),
	} {
		answer := must(overview(must(read(strings.NewReader(text), Stdin))))
		if answer.Blocked() || !answer.Partial || !slices.ContainsFunc(answer.Unseen, func(u api.Unseen) bool { return strings.Contains(string(u.Source), "standard input") }) {
			t.Errorf("%s: got partial=%t and %+v", name, answer.Partial, answer.Unseen)
		}
	}
}

func TestLinksAreFollowedOnce(t *testing.T) {
	elsewhere, root := writeTree(t, map[string]string{"saved": pod, "more/idle.yaml": idle}), t.TempDir()
	for link, target := range map[string]string{
		"pod.yaml": filepath.Join(elsewhere, "saved"), "more": filepath.Join(elsewhere, "more"), "loop": root, "broken.json": "absent",
	} {
		must(0, os.Symlink(target, filepath.Join(root, link)))
	}
	if s := must(read(nil, root)); len(stuckPods(s)) != 1 || must(overview(s)).PodsRead != 2 || len(s.SkippedFiles) != 1 {
		t.Errorf("want 1 stuck pod of 2 and the broken link, got %v of %d and %v", stuckPods(s), must(overview(s)).PodsRead, s.SkippedFiles)
	}
}
