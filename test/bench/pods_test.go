//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/test/simnode"
)

// fullNode is the kubelet's default limit on pods.
const fullNode = 110

// realisticPod comes to about 10 KB once the API server has added its managed fields.
func realisticPod(name string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}, Annotations: map[string]string{}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "registry.example.com/team/app:1.2.3"}}},
	}
	app := &pod.Spec.Containers[0]
	for i := range 10 {
		key, volume := fmt.Sprint("example.com/setting-", i), fmt.Sprint("config-", i)
		pod.Labels[key], pod.Annotations[key] = "some-label-value", strings.Repeat("a", 100)
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: volume, VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: volume}},
		}})
		app.VolumeMounts = append(app.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: "/etc/app/" + volume})
	}
	for i := range 30 {
		app.Env = append(app.Env, corev1.EnvVar{Name: fmt.Sprint("APP_SETTING_", i), Value: strings.Repeat("v", 40)})
	}
	return pod
}

func fill(node *simnode.Node, count int) (pods []*simnode.Pod) {
	for i := range count {
		pods = append(pods, node.RunObject(realisticPod(fmt.Sprint("app-", i))))
	}
	return pods
}

// stickAll sticks pods in two ways. The second has the agent search every process's open files.
func stickAll(pods []*simnode.Pod) {
	for i, pod := range pods {
		if i%2 == 0 {
			pod.Stick()
			continue
		}
		pod.Delete(1)
		pod.TearDownUntil(api.StageVolumes)
	}
}

// awaitReports waits for two writes a pod, for as long as they keep coming.
func awaitReports(t *testing.T, node *simnode.Node, pods int) {
	t.Helper()
	for written := 0; written < 2*pods; {
		before := written
		simnode.Await(t, "the next write", func() bool {
			written = len(node.Proxy.Requests(simnode.Request.IsAcceptedWrite))
			return written > before
		})
	}
}
