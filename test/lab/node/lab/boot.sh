# Runs as PID 1, before systemd, with this disk mounted at /usr/local.
set -e
export PATH=/usr/sbin:/usr/bin

cp -r /usr/local/lab/etc/. /etc/
. /etc/default/lab
echo "$NODE_NAME" >/etc/hostname
echo "127.0.0.1 localhost $NODE_NAME" >/etc/hosts
: >/etc/resolv.conf

# The wrappers in libexec stand in front of the real IPAM plugin and runc.
mkdir -p /opt/cni/bin /etc/kubernetes/manifests
ln -s /usr/lib/cni/bridge /usr/lib/cni/loopback /opt/cni/bin/
install /usr/local/libexec/host-local /opt/cni/bin/
chmod +x /usr/local/libexec/runc

ln -s ../kubelet.service ../lab-network.service /etc/systemd/system/multi-user.target.wants/
exec /sbin/init
