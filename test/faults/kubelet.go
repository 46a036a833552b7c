package faults

import v1 "k8s.io/api/core/v1"

const (
	ownDriver   manifest = "csi-driver"
	deviceClaim manifest = "device-claim"

	csiDriver = "disk.example.com"
	draDriver = "gpu.example.com"

	volumeFolder = "$POD_FOLDER/volumes/kubernetes.io~empty-dir/" + volumeName
	// An odd duration lets the fault find the hook's process.
	endlessHookSeconds = "987654"
	endlessHook        = "--full --exact '/bin/sleep " + endlessHookSeconds + "'"
)

var (
	occupyVolume   = onNode("occupy " + volumeFolder)
	startCSIDriver = startProp("csi-driver", csiDriver)
	startDRADriver = startProp("dra-driver", draDriver)
	// The kubelet does not interrupt a stop that is under way, whatever later deletes say.
	startPatientPod = startPod(ignoringSIGTERM, grace(anHour))
)

func volumeBlocked(verdict Verdict, culprit ...string) Finding {
	return Finding{Reason: "KubeletVolumeTeardownBlocked", Verdict: verdict, Culprit: culprit}
}

var busyVolume = Fault{
	Name:  "busy-volume",
	Story: "A host process works in the pod's memory volume",
	Make:  Steps{startPod(withEmptyDir(v1.StorageMediumMemory))},
	Break: Steps{occupyVolume, deletePod},
	Fix:   Steps{killCulprit},
	Want:  volumeBlocked(Leaky, volumeName, "$CULPRIT", "log-shipper"),
}

var kubeletFaults = []Fault{
	busyVolume,
	{
		Name:  "immutable-file",
		Story: "A file in a disk volume cannot be removed",
		Make:  Steps{startPod(withEmptyDir(v1.StorageMediumDefault))},
		Break: Steps{onNode("cd " + volumeFolder + "; touch pinned; chattr +i pinned"), deletePod},
		Fix:   Steps{onNode("chattr -i " + volumeFolder + "/pinned")},
		Want:  volumeBlocked(Leaky, volumeName, "operation not permitted"),
	},
	{
		Name:  "stray-in-cgroup",
		Story: "A host process that cannot be killed sits in the pod's cgroup",
		Make:  Steps{mountDisk, startPod()},
		Break: Steps{freezeDisk, onNode(`
			ln -sf /usr/bin/touch /run/faults/profiler
			/run/faults/profiler $DISK/file </dev/null &>/dev/null &
			remember STRAY $!
			eventually waits_in $STRAY percpu_rwsem_wait
			for cgroup in /sys/fs/cgroup/{,systemd/,unified/,cpu/,memory/,pids/}$POD_CGROUP; do
				[ -d $cgroup ] || continue
				mkdir $cgroup/stray
				echo $STRAY >$cgroup/stray/cgroup.procs
			done`), deletePod},
		Fix:  Steps{thawDisk},
		Tidy: Steps{unmountDisk},
		Want: Finding{Reason: "KubeletCgroupRemovalBlocked", Verdict: Unsafe, Culprit: []string{"$STRAY", "profiler"}},
	},
	{
		Name:  "endless-poststart",
		Story: "A postStart hook never ends",
		Make:  Steps{createPod(withHooks(v1.Lifecycle{PostStart: sleepingHook(endlessHookSeconds)})), onNode("eventually pgrep " + endlessHook)},
		Break: Steps{deletePod},
		Fix:   Steps{onNode("kill $(pgrep " + endlessHook + ")")},
		Want:  Finding{Reason: "KubeletBusyStarting", Verdict: Unsafe, Culprit: []string{"postStart"}},
	},
	{
		Name:  "shortened-grace",
		Story: "A second delete shortens an hour of grace to a second",
		Make:  Steps{startPatientPod},
		Break: Steps{deletePod, awaitStopping, deletePodWithGrace(1)},
		Fix:   Steps{killContainer},
		Want:  Finding{Reason: "KubeletOriginalGraceRunning", Verdict: Unsafe, Culprit: []string{"grace"}},
	},
	{
		Name:  "ghost",
		Story: "A pod is force-deleted during an hour of grace, and its container runs on",
		Make:  Steps{startPatientPod},
		Break: Steps{deletePod, awaitStopping, deletePodWithGrace(0)},
		Fix:   Steps{killContainer},
		Want:  Finding{Reason: "ContainersOutlivePod", Verdict: Unsafe, Culprit: []string{containerName}, Outlet: OnNode},
	},
	{
		Name:  "csi-driver-gone",
		Story: "The CSI driver of a persistent volume is uninstalled",
		Make: Steps{
			startCSIDriver, awaitRegistration, ownDriver.apply(),
			onNode(`make_filesystem`), createClaim(Volume{}.csiSource(csiDriver)), startPod(CSIVolume.inPod),
		},
		Break: Steps{stopProp, deletePod},
		Fix:   Steps{startCSIDriver},
		Tidy:  Steps{stopProp, ownDriver.remove(), removeVolume},
		Want:  volumeBlocked(Unsafe, csiDriver),
	},
	{
		Name:  "dra-driver-gone",
		Story: "The driver of a claimed device is uninstalled",
		Needs: needsKubernetes("1.34", "the test driver speaks the stable resource.k8s.io/v1 API"),
		Make: Steps{startDRADriver, awaitRegistration, deviceClaim.apply(), startPod(func(pod *v1.Pod) {
			pod.Spec.ResourceClaims = []v1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new("gpu")}}
			pod.Spec.Containers[0].Resources.Claims = []v1.ResourceClaim{{Name: "gpu"}}
		})},
		Break: Steps{stopProp, deletePod},
		Fix:   Steps{startDRADriver},
		Tidy:  Steps{stopProp, deviceClaim.remove()},
		Want:  Finding{Reason: "KubeletDeviceReleaseBlocked", Verdict: Leaky, Culprit: []string{draDriver}},
	},
	{
		Name:     "busy-subpath",
		Story:    "A host process works in a subPath mount",
		Invented: true,
		Make: Steps{startPod(withEmptyDir(v1.StorageMediumDefault), func(pod *v1.Pod) {
			pod.Spec.Containers[0].VolumeMounts[0].SubPath = "logs"
		})},
		Break: Steps{onNode("occupy $POD_FOLDER/volume-subpaths/" + volumeName + "/" + containerName + "/0"), deletePod},
		Fix:   Steps{killCulprit},
		Want:  busyVolume.Want,
	},
	{
		Name:     "host-network",
		Story:    "A busy volume holds a pod that has no network of its own to tear down",
		Invented: true,
		Make:     Steps{startPod(onHostNetwork, withEmptyDir(v1.StorageMediumMemory))},
		Break:    busyVolume.Break,
		Fix:      busyVolume.Fix,
		Want:     busyVolume.Want,
	},
}
