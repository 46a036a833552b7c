package lab

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

// emulatorTuning spares the emulator from zeroing memory, from translating a
// program again because it was loaded at a new address, and above all from
// context switches: with fine timers, every Go runtime wakes each 20 µs.
const emulatorTuning = "mitigations=off norandmaps transparent_hugepage=never init_on_alloc=0 highres=off preempt=none audit=0 ipv6.disable=1"

// bootMachine starts the node on a throw-away overlay of the cached root disk.
func bootMachine(ctx context.Context, dir stateDir, guest string, settings Settings) (*toolbox.Daemon, error) {
	overlay := dir.path(nodeDiskFile)
	if err := toolbox.Run(toolbox.Command(ctx, "qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", filepath.Join(guest, "root.img"), overlay)); err != nil {
		return nil, err
	}
	// Emulated vector instructions are slower than the plain code they replace.
	accelerator, cpu := "tcg,thread=multi", "Nehalem"
	if settings.KVM {
		accelerator, cpu = "kvm", "host"
	}
	// second-cpu.service says why maxcpus is 1.
	kernelArgs := "root=/dev/vda rw init=/lab-init console=ttyS0 net.ifnames=0 panic=-1 maxcpus=1 quiet " + emulatorTuning
	if settings.CgroupV1 {
		kernelArgs += " systemd.unified_cgroup_hierarchy=0 SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1"
	}
	if settings.SELinux {
		kernelArgs += " security=selinux enforcing=1 audit=1"
	}
	return toolbox.StartDaemon(ctx, dir.path("console.log"), "qemu-system-x86_64",
		"-accel", accelerator, "-cpu", cpu, "-smp", "2", "-m", "4096",
		"-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot", "-pidfile", dir.path(machinePIDFile),
		"-kernel", filepath.Join(guest, "vmlinuz"), "-initrd", filepath.Join(guest, "initrd"), "-append", kernelArgs,
		"-drive", "if=virtio,cache=unsafe,format=qcow2,file="+overlay,
		"-drive", "if=virtio,cache=unsafe,format=raw,file="+dir.path(localDiskFile),
		"-device", "virtio-rng-pci",
		"-netdev", "tap,id=lab,script=no,downscript=no,ifname="+tapDevice, "-device", "virtio-net-pci,romfile=,netdev=lab")
}

// PauseMachine stops the node's virtual machine dead, as a hypervisor or a lost network would seem to.
func (l *Lab) PauseMachine() (resume func() error, err error) {
	content, err := os.ReadFile(l.dir.path(machinePIDFile))
	if err = errors.Join(err, l.Running()); err != nil {
		return nil, err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(content)))
	if err != nil {
		return nil, err
	}
	return sync.OnceValue(func() error { return syscall.Kill(pid, syscall.SIGCONT) }), syscall.Kill(pid, syscall.SIGSTOP)
}
