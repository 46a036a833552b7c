package probe

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/internal/node/kube"
)

const containerName = "probe"

func (r *run) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: r.name, Labels: map[string]string{"app.kubernetes.io/name": "pastgrace-probe"}}
}

func (r *run) lifetime() time.Duration { return r.Timeout + 30*time.Second }

// pod is confined like the agent of the chart's daemonset.yaml, which gives the reason for each setting. It has no
// volume, not even a token's.
func (r *run) pod(briefing string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: r.meta(), Spec: corev1.PodSpec{
		// This bypasses the scheduler, and so a cordon. There is no priority class, since the kubelet would evict a pod to admit a critical one.
		NodeName: r.node, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		HostPID: true, HostNetwork: true, DNSPolicy: corev1.DNSDefault,
		AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
		RestartPolicy: corev1.RestartPolicyNever, ActiveDeadlineSeconds: new(int64(r.lifetime().Seconds())),
		// With no grace period, the pod can be deleted also from a node whose kubelet is down.
		TerminationGracePeriodSeconds: new(int64(0)),
		Containers: []corev1.Container{{
			Name: containerName, Image: r.Image, ImagePullPolicy: corev1.PullIfNotPresent,
			Command: []string{"/pastgrace"}, Args: []string{"probe", "--node-name=" + r.node, "--stuck-after=" + max(r.StuckAfter, time.Second).String()},
			Env: []corev1.EnvVar{{Name: kube.BriefingVariable, Value: briefing}},
			Resources: corev1.ResourceRequirements{
				// It requests nothing, so that it fits on a full node.
				Requests: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("0"), corev1.ResourceCPU: resource.MustParse("0")},
				Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("128Mi")},
			},
			SecurityContext: SecurityContext(),
		}},
	}}
}

// SecurityContext is the agent's. A test compares it with the chart.
func SecurityContext() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		RunAsUser: new(int64(0)), RunAsGroup: new(int64(0)), Privileged: new(false), AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
		Capabilities:    &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"SYS_PTRACE", "SYS_CHROOT", "DAC_READ_SEARCH"}},
		SeccompProfile:  &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		AppArmorProfile: &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined},
		SELinuxOptions:  &corev1.SELinuxOptions{Type: "spc_t"},
	}
}

// timer is a Job that runs no pod, and owns the probe. If the plugin is killed, the Job fails at its deadline and is
// deleted, and garbage collection deletes the probe. The probe is not the Job's own pod, so that admission sees who creates it.
func (r *run) timer() *batchv1.Job {
	return &batchv1.Job{ObjectMeta: r.meta(), Spec: batchv1.JobSpec{
		Parallelism: new(int32(0)), ActiveDeadlineSeconds: new(int64(r.lifetime().Seconds())), TTLSecondsAfterFinished: new(int32(0)),
		Template: corev1.PodTemplateSpec{Spec: r.pod("").Spec},
	}}
}
