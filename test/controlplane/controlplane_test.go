package controlplane_test

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/pastgrace/pastgrace/test/controlplane"
)

func TestControlPlane(t *testing.T) {
	if testing.Short() {
		t.Skip("starts etcd and kube-apiserver")
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx := t.Context()
	plane := controlplane.StartForTest(t, controlplane.Options{Audit: true})
	admin := corev1.NewForConfigOrDie(plane.Config)

	_, err := admin.ServiceAccounts("default").Create(ctx, &v1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "robot"}}, metav1.CreateOptions{})
	check(err)
	robot, err := plane.ServiceAccountConfig(ctx, "default", "robot", "")
	check(err)
	if _, err := corev1.NewForConfigOrDie(robot).Pods("default").List(ctx, metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("an account with no role listed pods: got %v, want Forbidden", err)
	}

	check(plane.PutRaw(ctx, "/registry/pods/default/raw", &v1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "raw", UID: "raw"},
	}))
	plane.StopAPIServer()
	if _, err := admin.Pods("default").Get(ctx, "raw", metav1.GetOptions{}); err == nil {
		t.Error("the stopped API server answered")
	}
	check(plane.StartAPIServer(ctx))
	_, err = admin.Pods("default").Get(ctx, "raw", metav1.GetOptions{})
	check(err)

	events, err := plane.AuditEvents()
	check(err)
	if !slices.ContainsFunc(events, func(event controlplane.AuditEvent) bool {
		return event.User.Username == "system:serviceaccount:default:robot" && event.Object.Resource == "pods"
	}) {
		t.Error("the audit log lacks the refused list")
	}
}
