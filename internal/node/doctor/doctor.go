// Package doctor tries every source and permission that the agent needs, and
// says how to fix those that fail.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/collect"
	"github.com/pastgrace/pastgrace/internal/node/pass"
	"github.com/pastgrace/pastgrace/internal/text"
)

// Report is the result of all checks.
type Report struct {
	SchemaVersion  int             `json:"schemaVersion"`
	Node           string          `json:"node"`
	Layout         evidence.Layout `json:"layout"`
	DiscoveredFrom string          `json:"discoveredFrom,omitempty"`
	Sources        []Check         `json:"sources"`
	Permissions    []Check         `json:"permissions,omitempty"`
	// Warnings do not make the report unhealthy.
	Warnings []string `json:"warnings,omitempty"`
}

// Check is one source or permission.
type Check struct {
	Name    string  `json:"name"`
	Status  Status  `json:"status"`
	Seconds float64 `json:"seconds,omitempty"`
	Error   string  `json:"error,omitempty"`
	Fix     string  `json:"mend,omitempty"`
}

// Status is how a check went.
type Status string

// A source that the host does not have is absent, and so is an optional permission that was not granted. Neither is a fault.
const (
	OK     Status = "ok"
	Failed Status = "failed"
	Absent Status = "absent"
)

const needsHostAccess = "Run as root in the host's PID namespace (hostPID: true), or set --host-root to the host's root directory"

var fixes = map[api.Source]string{
	api.SourceAPIServer: "In a pod, check its service account and its network path to the API server. " +
		"On the host, pass --kubeconfig; the kubelet's kubeconfig works",
	api.SourceCRI: "Check that the container runtime is running. If the endpoint above is not the kubelet's, set --cri-endpoint",
	api.SourceSystemd: "Check that systemd and D-Bus respond (systemctl status). Under SELinux, the agent's type must be allowed " +
		"the status of services; Bottlerocket needs seLinuxType=super_t. Without them, the agent uses the process table and the Lease",
	api.SourceJournal: "Check that the host has journalctl, the agent has SYS_CHROOT, and --kubelet-unit is the kubelet's unit. " +
		"The kubelet may also log to a file. Without its log, rejected API writes are reported as Undetermined",
	api.SourceProcesses:   needsHostAccess,
	api.SourceCgroups:     needsHostAccess + ". The kubelet must run with cgroupsPerQOS enabled (the default)",
	api.SourceMounts:      needsHostAccess,
	api.SourceKubeletRoot: "Set --kubelet-root to the kubelet's --root-dir",
	api.SourceClaims:      "Allow the agent to get persistentvolumeclaims and persistentvolumes. Otherwise the verdict for a pod with a claim may be unknown",
	api.SourceKernel:      needsHostAccess + ". Otherwise findings show the symptom but not the root cause",
	api.SourceOpenFiles:   needsHostAccess + ". Until every process can be read, no force delete is reported as safe",
}

const needsPrivileges = "Run as root with SYS_PTRACE, SYS_CHROOT and DAC_READ_SEARCH, the AppArmor profile Unconfined and, under SELinux, " +
	"the type spc_t (super_t on Bottlerocket)"

const cgroupDriversDiffer = "The kubelet uses the systemd cgroup driver and the runtime does not, so containers run outside their " +
	"pods' cgroups and pod limits do not apply. The agent looks in both places. Set SystemdCgroup = true in containerd's configuration"

const permissionsNotChecked = "The agent's permissions were not checked, because this run used the kubelet's credentials. " +
	"To check them, run doctor in the agent's pod"

// Run reads every source for real, the journal included.
func Run(ctx context.Context, node string, options collect.Options, cluster collect.Cluster) (Report, error) {
	collector := collect.New(options, cluster)
	seen, err := pass.New(collector, node, options.StuckAfter).Once(ctx)
	report := Report{SchemaVersion: api.SchemaVersion, Node: node, Layout: seen.Current.Layout, DiscoveredFrom: collector.Discovery().Basis}
	for _, probe := range collector.Probes() {
		report.Sources = append(report.Sources, sourceCheck(probe))
	}
	if collector.CgroupDriversDiffer() {
		report.Warnings = append(report.Warnings, cgroupDriversDiffer)
	}
	if cluster.AsKubelet {
		report.Warnings = append(report.Warnings, permissionsNotChecked)
	}
	if server := seen.Current.API; server == nil || !server.Reached || cluster.AsKubelet {
		return report, err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for _, permission := range cluster.Client.Permissions() {
		check := Check{Name: permission.String(), Status: Failed}
		switch allowed, err := cluster.Client.Allowed(ctx, permission); {
		case err != nil:
			check.Error = text.Excerpt(err.Error())
		case allowed:
			check.Status = OK
		default:
			check.Error, check.Fix = "not allowed", "Grant it to the agent's service account, which needs it to "+permission.Purpose
			if permission.Optional {
				check.Status = Absent
			}
		}
		report.Permissions = append(report.Permissions, check)
	}
	return report, err
}

func sourceCheck(probe evidence.Probe) Check {
	check := Check{Name: string(probe.Source), Status: Failed, Seconds: probe.Duration.Seconds(), Error: probe.Failure}
	switch {
	case probe.Failure == "":
		check.Status = OK
	case probe.Absent:
		check.Status = Absent
	case strings.Contains(probe.Failure, "permission denied") || strings.Contains(probe.Failure, "not permitted"):
		check.Fix = needsPrivileges
	default:
		check.Fix = fixes[probe.Source]
	}
	return check
}

// Healthy reports whether nothing failed.
func (r Report) Healthy() bool {
	return !slices.ContainsFunc(slices.Concat(r.Sources, r.Permissions), func(c Check) bool { return c.Status == Failed })
}

// WriteText writes the report for a person. wide adds how long each source took.
func (r Report) WriteText(w io.Writer, wide bool) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	endpoint := r.Layout.CRIEndpoint
	if r.Layout.EndpointGuessed {
		endpoint += " (a guess)"
	}
	fmt.Fprintf(table, "Node %s (settings from %s)\n", r.Node, text.Clean(cmp.Or(r.DiscoveredFrom, "flags only")))
	for _, row := range [][2]string{
		{"CRI endpoint", endpoint}, {"Kubelet unit", r.Layout.KubeletUnit}, {"Runtime unit", r.Layout.RuntimeUnit},
		{"Kubelet root", r.Layout.KubeletRoot},
		{"Kubelet log", cmp.Or(r.Layout.KubeletLog, "the journal")}, {"Runtime log", cmp.Or(r.Layout.RuntimeLog, "the journal")},
	} {
		fmt.Fprintf(table, "  %s\t%s\n", row[0], text.Clean(cmp.Or(row[1], "none found")))
	}
	writeChecks(table, "Sources", r.Sources, wide)
	writeChecks(table, "Permissions", r.Permissions, false)
	for _, warning := range r.Warnings {
		fmt.Fprintf(table, "\nWarning: %s.\n", warning)
	}
	return table.Flush()
}

func writeChecks(w io.Writer, title string, checks []Check, timed bool) {
	if len(checks) > 0 {
		fmt.Fprintf(w, "\n%s\n", title)
	}
	for _, check := range checks {
		status := string(check.Status)
		if timed {
			status += fmt.Sprintf(" in %.3f s", check.Seconds)
		}
		if check.Error != "" {
			status += ": " + check.Error
		}
		fmt.Fprintf(w, "  %s\t%s\n", check.Name, status)
		if check.Fix != "" {
			fmt.Fprintf(w, "  \t%s.\n", check.Fix)
		}
	}
}
