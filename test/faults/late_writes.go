package faults

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// verdictFaults test the verdict on real storage: data that can still arrive, and bystanders that only look like writers.
var verdictFaults = []Fault{
	lastUnmountHangs(), unstageHangs(), nfsDetached(), directoryDescriptor(), stillStaged(), gpuDriver(), shareManager(), privateMap(),
}

// heldByPolicy has a policy deny the kubelet's final delete, so that the pod's object stays after its teardown.
func heldByPolicy(fault Fault, verdict Verdict, grounds ...string) Fault {
	hold, want := Policy.set(fault.Name)
	want.Verdict, want.Grounds = verdict, grounds
	fault.Break = slices.Concat(hold, fault.Break, Steps{deletePod, onNode(`eventually kubelet_is_done`)})
	fault.Fix, fault.Tidy, fault.Want = fixCase, slices.Concat(fault.Tidy, tidyCase), want
	return fault
}

func lastUnmountHangs() Fault {
	v := Volume{Kind: UnstagedCSI, Stack: Linear}
	return Fault{
		Name:  "last-unmount-hangs",
		Scope: WholeNode, // check cannot distinguish another fault's suspended device from this volume's
		Story: "The pod's mount is its filesystem's only one, and the device is suspended under a dirty page",
		Make:  append(v.create(), startPod(v.idleInPod, quickToStart)),
		Break: Steps{dirtyPage, killStorage, deletePod},
		Fix:   Steps{restoreStorage}, Tidy: Steps{removeVolume}, LateWrite: true,
		Want: volumeBlocked(Unsafe, "Device $FAULT", "claim $FAULT", "is suspended"),
	}
}

func unstageHangs() Fault {
	v := Volume{Kind: LocalDevice, Stack: Linear}
	return heldByPolicy(Fault{
		Name:   "unstage-hangs",
		Story:  "The kubelet has staged a device, which is suspended under a dirty page",
		Make:   append(v.create(), startPod(v.idleInPod, quickToStart)),
		Break:  Steps{dirtyPage, killStorage},
		Relief: Steps{restoreStorage}, LateWrite: true,
	}, Unsafe, "claim $FAULT")
}

func nfsDetached() Fault {
	v := Volume{Kind: InTreeNFS}
	return heldByPolicy(Fault{
		Name:  "nfs-detached",
		Story: "An NFS server stops answering under a dirty page, and its mount is unmounted lazily",
		Make:  append(v.create(), startPod(v.idleInPod, quickToStart)),
		Break: Steps{dirtyPage, killStorage, v.detach()}, LateWrite: true,
	}, Unsafe, "$SERVER", "claim $FAULT")
}

func directoryDescriptor() Fault {
	v := Volume{Kind: LocalFolder}
	fault := heldByPolicy(Fault{
		Name:   "directory-descriptor",
		Story:  "A host process has only a directory descriptor on the container's mount, and writes through it",
		Make:   append(v.create(), startPod(v.inPod, quickToStart), onNode(v.paths()+"start_writer props beat-by-directory "+throughContainer)),
		Relief: Steps{stopWriter},
	}, Unsafe, "open directory")
	fault.Want.NamesWriter = true
	return fault
}

// stillStaged tests check above all, which has not seen the pod's mount.
func stillStaged() Fault {
	v := Volume{Kind: NestedCSI}
	return heldByPolicy(Fault{
		Name:  "still-staged",
		Story: "A reader keeps the pod's volume staged below globalmount, where ceph-csi stages it",
		Make: append(v.create(), startPod(v.idleInPod, quickToStart), onNode(v.paths()+`eventually has_heartbeat
			systemd-run --quiet --collect --service-type exec --unit $FAULT-reader sh -c "exec sleep infinity <$SOURCE/$FAULT"`)),
	}, Leaky, "still staged")
}

func privileged(pod *v1.Pod) {
	pod.Spec.Containers[0].SecurityContext = &v1.SecurityContext{Privileged: new(true)}
}

func hostDirectory(path string) v1.VolumeSource {
	return v1.VolumeSource{HostPath: &v1.HostPathVolumeSource{Path: path, Type: new(v1.HostPathDirectoryOrCreate)}}
}

// gpuDriver makes the mounts of NVIDIA's driver container.
func gpuDriver() Fault {
	sharesItsRoot := func(pod *v1.Pod) {
		withVolume("run", "/run/gpu", hostDirectory("/run/gpu"))(pod)
		pod.Spec.Containers[0].VolumeMounts[0].MountPropagation = new(v1.MountPropagationBidirectional)
		running("busybox mkdir -p /run/gpu/driver; busybox mount --rbind / /run/gpu/driver; " + plainContainer().Command[2])(pod)
	}
	return heldByPolicy(Fault{
		Name:  "gpu-driver",
		Story: "The pod has bound its root into the host, which spreads its hosts file into every service's mount namespace",
		Make: Steps{startPod(quickToStart, privileged, sharesItsRoot), onNode(`
			systemd-run --quiet --collect --service-type exec --unit $FAULT-service --property PrivateTmp=yes sleep infinity
			eventually grep -q /run/gpu/driver/etc/hosts /proc/$(systemctl show --property MainPID --value $FAULT-service)/mountinfo`)},
		Tidy: Steps{onNode(`[ ! -d /run/gpu/driver ] || { umount --lazy /run/gpu/driver; rmdir /run/gpu/driver; }`)},
	}, Safe)
}

// shareManager makes the mounts of Longhorn's share manager: a disk with the volume's name, in a pod that has no claim.
func shareManager() Fault {
	const server Bystander = "server"
	v := Volume{Kind: CSIVolume, Stack: NFS}
	serves := running(`busybox mkdir /export; busybox mount /dev/longhorn/* /export && exec /props beat-by-descriptor /export/served`)
	return heldByPolicy(Fault{
		Name:  "share-manager",
		Scope: WholeNode, // check cannot distinguish another fault's detached filesystem from this volume's
		Story: "A storage system's pod has a disk mounted that is named after the pod's NFS volume, and writes to it",
		Make: append(v.create(), startPod(v.idleInPod, quickToStart), onNode(`
			handle=$(grep -Po '"volumeHandle":"\K[^"]+' $POD_FOLDER/volumes/kubernetes.io~csi/$FAULT/vol_data.json)
			format $DISKS/$FAULT.served 1M; remember SERVED $(losetup --find --show $DISKS/$FAULT.served)
			mkdir -p /dev/longhorn; cp -a $SERVED /dev/longhorn/$handle`),
			startBeside(server, privileged, withProps, withVolume("disks", "/dev/longhorn", hostDirectory("/dev/longhorn")), serves),
			onNode(`eventually grep -aq heartbeat:served: $DISKS/$FAULT.served`)),
		Tidy: Steps{deleteBeside(server), onNode(`[ -z "${SERVED-}" ] || losetup --detach $SERVED; remember SERVED ""
			rm -rf /dev/longhorn $DISKS/$FAULT.served`)},
	}, Safe)
}

func privateMap() Fault {
	v := Volume{Kind: LocalFolder}
	return heldByPolicy(Fault{
		Name:  "private-map",
		Scope: WholeNode, // check cannot distinguish another fault's detached filesystem from this volume's
		Story: "A service has a private /tmp on the disk that holds the pod's claim, and a shared map of a file there",
		Make: append(v.create(), startPod(v.inPod, quickToStart), onNode(`mkdir -p $SHARED_DISK/$FAULT.tmp
			systemd-run --quiet --collect --service-type exec --unit $FAULT-service --property BindPaths=$SHARED_DISK/$FAULT.tmp:/tmp \
				props beat-by-map /tmp/index
			eventually test -s $SHARED_DISK/$FAULT.tmp/index`)),
		Tidy: Steps{stopServices, onNode(`rm -rf $SHARED_DISK/$FAULT.tmp`)},
	}, Safe)
}
