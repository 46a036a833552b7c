# Starts the node as kind does: systemd in a privileged container with namespaces of its own, an
# overlay as its root, a volume for /var, a read-only /sys, and the pods under kubelet.slice.
set -e

echo 'cgroupRoot: /kubelet' >>/etc/kubernetes/kubelet.yaml
printf '[Service]\nSlice=kubelet.slice\nDelegate=yes\n' >>/etc/systemd/system/kubelet.service

mount -t cgroup2 cgroup2 /sys/fs/cgroup
echo '+cpu +cpuset +io +memory +pids' >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/node /sys/fs/cgroup/quota
# This does the work of second-cpu.service, which cannot write to the container's /sys.
echo 100000 >/sys/fs/cgroup/quota/cpu.max
echo 1 >/sys/devices/system/cpu/cpu1/online
rm /etc/systemd/system/multi-user.target.wants/second-cpu.service

ip netns add node
ip link set eth0 netns node

mount -t tmpfs layers /mnt
mkdir /mnt/upper /mnt/work /mnt/root
mount -t overlay -o lowerdir=/,upperdir=/mnt/upper,workdir=/mnt/work overlay /mnt/root
for volume in /var /usr/local /dev; do
	mount --bind $volume /mnt/root$volume
done

enter='cd /mnt/root
mount -t proc proc proc
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
pivot_root . mnt
umount --lazy /mnt
# The faults keep their disk images there.
mount --bind /var/local /mnt
mount --make-rshared /
exec env container=docker /sbin/init'
nsenter --net=/run/netns/node unshare --ipc --uts --mount --pid --fork sh -ec '
	echo 0 >/sys/fs/cgroup/node/cgroup.procs
	exec unshare --cgroup sh -ec "$0"' "$enter"
