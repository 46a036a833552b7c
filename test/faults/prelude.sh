# Starts every script that a fault runs on the node.
# NAMESPACE, FAULT, POD_UID and CONTAINER are set before it.
set -u
MEMORY=/run/faults/$FAULT.env
TASK=/run/containerd/io.containerd.runtime.v2.task/k8s.io/$CONTAINER
POD_FOLDER=/var/lib/kubelet/pods/$POD_UID
POD_CGROUP=kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod${POD_UID//-/_}.slice
DISK=/mnt/$FAULT
. /etc/default/lab
! $IN_CONTAINER || POD_CGROUP=kubelet.slice/${POD_CGROUP//kubepods/kubelet-kubepods}
[ -d /run/faults ] || mkdir -p /run/faults
[ ! -f "$MEMORY" ] || . "$MEMORY"

# remember NAME VALUE sets a variable for this script and the fault's later ones.
remember() {
	declare -g "$1=$2"
	echo "$1=$2" >>"$MEMORY"
}

# eventually COMMAND... retries for a few minutes.
eventually() {
	for _ in {1..150}; do
		"$@" && return
		sleep 2
	done
	echo "never succeeded: $*" >&2
	return 1
}

# waits_in PID FUNCTION tests whether a thread sleeps in that kernel function.
waits_in() { grep -qs "$2" /proc/"$1"/task/*/wchan; }

# occupy FOLDER starts a host process, CULPRIT, that works in it.
occupy() {
	ln -sf /usr/bin/sleep /run/faults/log-shipper
	(cd "$1" && exec /run/faults/log-shipper infinity) </dev/null &>/dev/null &
	remember CULPRIT $!
	eventually grep -q log-shipper /proc/$CULPRIT/comm
}

# intercept HOOK SNIPPET makes the wrapper of runc or of the IPAM plugin run the snippet first.
intercept() { echo "$2" >"/run/faults/$1"; }

# stall HOOK makes the wrapper wait until release.
stall() {
	mkfifo "/run/faults/$1.gate"
	intercept "$1" "read -r _ </run/faults/$1.gate"
}

# release HOOK undoes intercept and stall.
release() {
	rm -f "/run/faults/$1"
	: <>"/run/faults/$1.gate"
	rm "/run/faults/$1.gate"
}

# add_flag UNIT VARIABLE FLAG restarts a unit with one more flag, until drop_flag UNIT.
add_flag() {
	mkdir -p "/run/systemd/system/$1.service.d"
	printf '[Service]\nEnvironment=%s=%s\n' "$2" "$3" >"/run/systemd/system/$1.service.d/fault.conf"
	systemctl daemon-reload
	systemctl restart "$1" || true
}

drop_flag() {
	rm "/run/systemd/system/$1.service.d/fault.conf"
	systemctl daemon-reload
	systemctl restart "$1"
}
