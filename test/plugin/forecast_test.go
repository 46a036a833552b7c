//go:build integration && controllers

package plugin

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/forecast"
	"github.com/pastgrace/pastgrace/internal/values"
	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/simnode"
	"github.com/pastgrace/pastgrace/test/toolbox"
)

type reasons []forecast.Reason

// scenario is a deletion that is forecast, and then carried out: once as it is, and once in the printed order.
type scenario struct {
	// prepare returns what to delete: an object, or a manifest.
	prepare func(*stage) string
	want    reasons
	// victim hangs if the forecast is certain. It is deleted too, and defaults to the subject.
	victim string
	// byHand does what a step without a command asks for, which also ends the hang.
	byHand func(*stage)
}

// stage is a workspace whose controllers run while their Deployments want them to.
type stage struct {
	workspace
	programs string
	running  map[string]func()
}

func TestRealControllersForecast(t *testing.T) {
	programs, err := toolbox.BuildTools(t.Context(), "controllers")
	simnode.Must(t, err)
	c := cluster.Another(t, controlplane.Options{ControllerManager: true})
	root := &stage{workspace{admin(t, c), c, "default"}, programs, map[string]func(){}}
	root.install(snapshotController, clusterAPI)
	for name, scenario := range scenarios {
		for _, inOrder := range []bool{false, true} {
			s := &stage{workspace{root.user, c, c.NewNamespace(t)}, programs, root.running}
			t.Logf("%s, in order: %t", name, inOrder)
			if !s.play(scenario, inOrder) {
				break
			}
		}
	}
}

// play reports whether the forecast had an order.
func (s *stage) play(scenario scenario, inOrder bool) bool {
	subject := scenario.prepare(s)
	s.sync()
	ask, objects := subject, subject
	if filepath.IsAbs(subject) {
		ask, objects = "--manifest "+subject, "-f "+subject
	}
	var f forecast.Forecast
	got := s.try("forecast -o json -n " + s.namespace + " " + ask)
	s.Log(s.try("forecast -n " + s.namespace + " " + ask))
	simnode.Must(s, json.Unmarshal([]byte(got.stdout), &f))
	problems := slices.Concat(f.Hangs, f.Risks)
	found := values.Map(problems, func(p forecast.Problem) forecast.Reason { return p.Reason })
	if !slices.Equal(found, scenario.want) || got.exit != min(len(f.Hangs), 1) {
		s.Fatalf("want only %q, got %s", scenario.want, got)
	}
	victim := cmp.Or(scenario.victim, objects)
	switch {
	case inOrder:
		s.follow(f, scenario)
		s.deleteAll(objects)
	case len(problems) == 0:
		s.run("delete --timeout=3m " + objects)
	case problems[0].Certain:
		s.run("delete --wait=false " + objects)
		if scenario.victim != "" {
			s.run("wait --for=delete --timeout=3m " + objects)
			s.sync()
			s.run("delete --wait=false " + victim)
		}
		time.Sleep(15 * time.Second)
		s.wantPresent(victim)
		if scenario.byHand != nil {
			scenario.byHand(s)
		}
	default:
		s.follow(f, scenario) // a race has no outcome to check
		s.deleteAll(objects)
		inOrder = true
	}
	if !inOrder && len(problems) > 0 && !strings.HasPrefix(subject, "crd/") {
		s.install(clusterAPI)
		s.run("wait --for=delete --timeout=4m " + victim)
	}
	s.install(clusterAPI)
	return len(problems) > 0 && !inOrder
}

// deleteAll passes no namespace for a manifest, whose objects are in several.
func (s *stage) deleteAll(objects string) {
	if !strings.HasPrefix(objects, "-f ") {
		objects += " -n " + s.namespace
	}
	s.kubectl(strings.Fields("delete --ignore-not-found --timeout=3m " + objects)...)
	s.sync()
}

func (s *stage) follow(f forecast.Forecast, scenario scenario) {
	for _, step := range f.Order {
		switch {
		case step.ID == catalogue.RemoveUse.ID, step.ID == catalogue.RestoreBackend.ID:
			scenario.byHand(s)
		case step.ID == catalogue.RetireConversion.ID: // no request here needs a conversion
		case step.Command != "":
			s.kubectl(append(strings.Fields(step.Command)[1:], "--timeout=3m")...)
		}
		s.sync()
	}
}

func (s *stage) install(controllers ...controller) {
	for _, c := range controllers {
		own := workspace{s.user, s.cluster, c.namespace}
		own.kubectl("apply", "--server-side", "--force-conflicts", "-f", s.file(c.manifests(s.workspace)))
		own.run("scale --replicas=1 deployment/" + c.deployment)
	}
	s.kubectl("wait", "--for=condition=Established", "crd", "--all")
	s.sync()
}

// sync does the kubelet's part.
func (s *stage) sync() {
	for _, c := range []controller{snapshotController, clusterAPI} {
		own := workspace{s.user, s.cluster, c.namespace}
		switch replicas, stop := own.run("get --ignore-not-found -o jsonpath={.spec.replicas} deployment/"+c.deployment), s.running[c.binary]; {
		case replicas == "1" && stop == nil:
			own.markReady(c.deployment)
			s.running[c.binary] = c.start(s.workspace, s.programs)
		case replicas != "1" && stop != nil:
			stop()
			delete(s.running, c.binary)
		}
	}
}

const clusterManifest = `{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: edge}, spec: {paused: false}}`

func (s *stage) withCluster() (namespace string) {
	s.create(clusterManifest)
	s.awaitFinalizer("clusters.cluster.x-k8s.io/edge", "cluster.cluster.x-k8s.io")
	return "namespace/" + s.namespace
}

func (s *stage) scaleDown(c controller) {
	workspace{s.user, s.cluster, c.namespace}.run("scale --replicas=0 deployment/" + c.deployment)
}

func (s *stage) withClaim() {
	s.create(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {capacity: {storage: 1Gi},
		accessModes: [ReadWriteOnce], csi: {driver: disk.example.com, volumeHandle: %[1]s}}}`, s.namespace)
	s.create(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
		spec: {volumeName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, s.namespace)
	s.run("wait --for=jsonpath={.status.phase}=Bound --timeout=3m pvc/data")
}

// withWebhook guards the deletion of the workspace's ConfigMaps, from a Service that does not exist.
func (s *stage) withWebhook() {
	s.create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}`)
	s.create(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: %s},
		webhooks: [{name: guard.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: absent, name: guard}},
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
		rules: [{operations: [DELETE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}]}`, s.namespace)
}

func (s *stage) dropWebhook() {
	s.run("delete --ignore-not-found validatingwebhookconfiguration/" + s.namespace)
}

var scenarios = map[string]scenario{
	"a namespace whose operator runs": {prepare: (*stage).withCluster},
	"a namespace with a workload and a claim": {prepare: func(s *stage) string {
		s.withClaim()
		s.run("create deployment web --image=app")
		return "namespace/" + s.namespace
	}},
	"a namespace whose operator is scaled to zero": {want: reasons{forecast.OwnerNotWorking}, prepare: func(s *stage) string {
		defer s.scaleDown(clusterAPI)
		return s.withCluster()
	}},
	"a CRD whose operator is scaled to zero": {want: reasons{forecast.OwnerNotWorking}, prepare: func(s *stage) string {
		defer s.scaleDown(clusterAPI)
		s.withCluster()
		return "crd/clusters.cluster.x-k8s.io"
	}, byHand: func(s *stage) {
		s.kubectl("-n", clusterAPI.namespace, "scale", "--replicas=1", "deployment/"+clusterAPI.deployment)
		s.sync()
		s.run("wait --for=delete --timeout=3m crd/clusters.cluster.x-k8s.io")
	}},
	"an operator's namespace, before its objects": {
		want: reasons{forecast.OwnerDeletedFirst, forecast.BackendDeleted}, victim: "clusters.cluster.x-k8s.io/edge",
		prepare: func(s *stage) string {
			s.withCluster()
			return "namespace/" + clusterAPI.namespace
		},
	},
	"an operator and its object in one manifest": {want: reasons{forecast.OwnerDeletedTogether}, prepare: func(s *stage) string {
		s.withCluster()
		return s.file(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: capi-controller-manager, namespace: capi-system}}` + "\n---\n" + s.clusterIn())
	}},
	"an operator's binding and its object in one manifest": {want: reasons{forecast.OwnerLosesAccess}, prepare: func(s *stage) string {
		s.withCluster()
		return s.file(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: capi-manager-rolebinding}}` + "\n---\n" + s.clusterIn())
	}},
	"a claim with a snapshot in progress": {want: reasons{forecast.StillInUse}, prepare: func(s *stage) string {
		s.withClaim()
		s.create(`{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshotClass, metadata: {name: disks}, driver: disk.example.com, deletionPolicy: Retain}`)
		s.create(`{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, metadata: {name: nightly},
			spec: {volumeSnapshotClassName: disks, source: {persistentVolumeClaimName: data}}}`)
		s.awaitFinalizer("pvc/data", "pvc-as-source-protection")
		return "pvc/data"
	}, byHand: func(s *stage) { s.run("delete --wait=false volumesnapshot/nightly") }},
	"a volume that is bound": {want: reasons{forecast.StillInUse}, prepare: func(s *stage) string {
		s.withClaim()
		return "pv/" + s.namespace
	}, byHand: func(s *stage) { s.run("delete pvc/data") }},
	"a namespace behind a webhook that is down": {want: reasons{forecast.DeleteRefused}, byHand: (*stage).dropWebhook, prepare: func(s *stage) string {
		s.withWebhook()
		return "namespace/" + s.namespace
	}},
}

func (s *stage) clusterIn() string {
	return strings.Replace(clusterManifest, "name: edge", "name: edge, namespace: "+s.namespace, 1)
}
