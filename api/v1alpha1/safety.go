package v1alpha1

import "slices"

// Safety is the list of checks behind a pod's verdict.
type Safety []Check

// Check is one condition that would make a force delete harmful, and whether it was found.
type Check struct {
	Name   CheckName   `json:"name"`
	Result CheckResult `json:"result"`
	// Detail says what was found, what was confirmed absent, or what could not be read.
	Detail string `json:"detail,omitempty"`
}

// CheckResult is the result of a check. Any value other than Clear and Found, including the empty one, counts as NotSeen.
type CheckResult string

// The results of a check.
const (
	NotSeen CheckResult = "notSeen"
	Clear   CheckResult = "clear"
	Found   CheckResult = "found"
)

// CheckName says what a check looks for.
type CheckName string

// Any of these that is found makes a force delete unsafe.
const (
	// CheckProcesses looks for a process of the pod, in its cgroup or outside it.
	CheckProcesses CheckName = "processes"
	// CheckRestart looks for a kubelet that may start the pod again.
	CheckRestart CheckName = "restart"
	// CheckWriters looks for any process that can write to a persistent volume of the pod.
	CheckWriters CheckName = "writers"
	// CheckPersistentMounts looks for a persistent volume that is still mounted or block-mapped for the pod.
	CheckPersistentMounts CheckName = "persistentMounts"
	// CheckGuestKernel looks for a virtual machine or a user-space kernel, whose processes the host does not show.
	CheckGuestKernel CheckName = "guestKernel"
)

// Any of these that is found makes a force delete leaky.
const (
	// CheckContainers looks for a container that the runtime has not released.
	CheckContainers CheckName = "containers"
	// CheckNetwork looks for a sandbox that is still ready or still has its IP.
	CheckNetwork CheckName = "network"
	// CheckVolumes looks for a volume's mount, staging mount or directory.
	CheckVolumes CheckName = "volumes"
	// CheckDevices looks for a resource claim that is still prepared.
	CheckDevices CheckName = "devices"
)

var (
	dangers = []CheckName{CheckProcesses, CheckRestart, CheckWriters, CheckPersistentMounts, CheckGuestKernel}
	leaks   = []CheckName{CheckContainers, CheckNetwork, CheckVolumes, CheckDevices}
)

// CheckNames lists the checks that must all be clear for Safe.
func CheckNames() []CheckName { return slices.Concat(dangers, leaks) }

// verdict returns the verdict for this check alone. An unknown check from a later release is unsafe if it is found.
func (c Check) verdict() Verdict {
	switch {
	case c.Result == Clear:
		return Safe
	case c.Result != Found:
		return Unknown
	case slices.Contains(leaks, c.Name):
		return Leaky
	}
	return Unsafe
}

// IsLeak reports whether the check has found something that a force delete would only leave behind.
func (c Check) IsLeak() bool { return c.verdict() == Leaky }

// Deciding returns the first check with the most severe result. It reports false if the list is empty, or complete and clear.
func (s Safety) Deciding() (Check, bool) {
	if len(s) == 0 {
		return Check{}, false
	}
	deciding := Check{Result: Clear}
	for _, check := range s.completed() {
		if check.verdict().GraverThan(deciding.verdict()) {
			deciding = check
		}
	}
	return deciding, deciding.Result != Clear
}

// completed adds the checks that the list lacks, as not seen.
func (s Safety) completed() Safety {
	for _, name := range CheckNames() {
		if !slices.ContainsFunc(s, func(c Check) bool { return c.Name == name }) {
			s = append(slices.Clip(s), Check{Name: name, Result: NotSeen, Detail: "the check " + string(name) + " was not run"})
		}
	}
	return s
}

// Verdict derives what a force delete would do. A check that is missing from the list never gives Safe.
func (s Safety) Verdict(hasFinalizers bool) Verdict {
	verdict := Safe
	if hasFinalizers {
		verdict = Ineffective
	}
	for _, check := range s.completed() {
		if check.verdict().GraverThan(verdict) {
			verdict = check.verdict()
		}
	}
	return verdict
}
