package lab

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

const (
	containerdVariable = "PASTGRACE_CONTAINERD"
	ociVariable        = "PASTGRACE_OCI_RUNTIME"
	cgroupVariable     = "PASTGRACE_CGROUP"
	nodeVariable       = "PASTGRACE_NODE"
	selinuxVariable    = "PASTGRACE_SELINUX"
	kvmVariable        = "PASTGRACE_KVM"
)

var settingVariables = []string{toolbox.KubernetesVariable, containerdVariable, ociVariable, cgroupVariable, nodeVariable, selinuxVariable, kvmVariable}

// Settings say what the node is made of.
type Settings struct {
	Kubernetes  string
	Containerd2 bool
	Crun        bool
	CgroupV1    bool
	InContainer bool
	SELinux     bool
	KVM         bool
}

// SettingsFromEnvironment reads the PASTGRACE_ variables listed in docs/lab.md.
func SettingsFromEnvironment() (Settings, error) {
	var problems []error
	// choice returns whether a variable holds the alternative to its default.
	choice := func(variable, fallback, alternative string) bool {
		value := cmp.Or(os.Getenv(variable), fallback)
		if value != fallback && value != alternative {
			problems = append(problems, fmt.Errorf("%s is %q: want %s or %s", variable, value, fallback, alternative))
		}
		return value == alternative
	}
	settings := Settings{
		Kubernetes:  toolbox.KubernetesVersion(),
		Containerd2: choice(containerdVariable, "1", "2"),
		Crun:        choice(ociVariable, "runc", "crun"),
		CgroupV1:    choice(cgroupVariable, "2", "1"),
		InContainer: choice(nodeVariable, "machine", "container"),
		SELinux:     choice(selinuxVariable, "0", "1"),
		KVM:         choice(kvmVariable, "0", "1"),
	}
	return settings, errors.Join(problems...)
}

// anySettingGiven distinguishes an explicit request for the defaults from no setting at all.
func anySettingGiven() bool {
	return slices.ContainsFunc(settingVariables, func(variable string) bool { return os.Getenv(variable) != "" })
}

// KubernetesAtLeast compares the node's release with one such as "1.34".
func (s Settings) KubernetesAtLeast(release string) bool {
	return version.MustParseGeneric(s.Kubernetes).AtLeast(version.MustParseGeneric(release))
}

func (s Settings) String() string {
	containerd, cgroup, variant, cpu := "1.7", "v2", "", "software emulation"
	if s.Containerd2 {
		containerd = "2"
	}
	if s.Crun {
		containerd += " with crun"
	}
	if s.CgroupV1 {
		cgroup = "v1"
	}
	if s.InContainer {
		variant += " in a container"
	}
	if s.SELinux {
		variant += ", SELinux"
	}
	if s.KVM {
		cpu = "KVM"
	}
	return fmt.Sprintf("Kubernetes %s, containerd %s, cgroup %s%s, %s", s.Kubernetes, containerd, cgroup, variant, cpu)
}
