package cause

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/values"
)

// unexplained reports whether a cause says only that a daemon or its helper is not making progress.
func (c Cause) unexplained() bool {
	_, stopped := c.Params[catalogue.StoppedPID]
	return !stopped && !definiteError.MatchString(c.Error) && (c.SeenUnderLoad || (catalogue.Lookup(c.Reason).Vague && !c.Conclusive))
}

// mayComeFrom reports whether a shortage on the node accounts for the cause. A cause with a definite error must have
// the error that the shortage produces: a full disk is not the reason why a kubelet got SIGSTOP.
func (c Cause) mayComeFrom(errnos ...string) bool {
	said := strings.ToLower(c.Summary + c.Error)
	return c.unexplained() || slices.ContainsFunc(errnos, func(errno string) bool { return strings.Contains(said, errno) })
}

// containerd records each exit in its root and state directories, and the kubelet keeps checkpoints in its own.
func unwritableFilesystem(p Pod, c Cause) *root {
	for _, filesystem := range values.OrZero(p.Current.Resources).Filesystems {
		kind, errnos := catalogue.RootFullFilesystem, []string{"no space left"}
		if filesystem.Problem == evidence.ReadOnly || filesystem.Problem == evidence.ShutDown {
			kind, errnos = catalogue.RootReadOnly, []string{"read-only file system", "input/output error"}
		}
		if c.mayComeFrom(errnos...) {
			culprit := api.Culprit{Kind: api.CulpritFilesystem, Name: filesystem.Point}
			return &root{
				kind: kind, culprit: culprit, params: api.StepParams{catalogue.MountPoint: filesystem.Point},
				summary: fmt.Sprintf("The filesystem at %s (%s) %s", filesystem.Point, filesystem.Source, filesystem.Problem),
				path:    c.pathToCulprit(),
			}
		}
	}
	return nil
}

// Every stop runs the OCI runtime, CNI plugins and umount, each of which needs new tasks and descriptors.
func limitReached(p Pod, c Cause) *root {
	errnos := map[evidence.LimitKind]string{evidence.Tasks: "resource temporarily unavailable", evidence.OpenFiles: "too many open files"}
	limit := values.Find(values.OrZero(p.Current.Resources).Limits, func(l evidence.Limit) bool { return c.mayComeFrom(errnos[l.Kind]) })
	if limit == nil {
		return nil
	}
	// The figure is rounded, so that the step does not change with each sample.
	const step = 1024
	found := &root{kind: catalogue.RootLimit, params: api.StepParams{catalogue.Limit: fmt.Sprint((2*limit.Used/step + 1) * step)}}
	switch cgroup, inCgroup := strings.CutSuffix(limit.File, "/pids.max"); {
	case inCgroup:
		found.culprit, found.params[catalogue.LimitFile] = api.Culprit{Kind: api.CulpritCgroup, Name: path.Base(cgroup)}, limit.File
		found.summary = "Cgroup " + found.culprit.Name + " has reached its pids.max"
	case limit.File != "":
		found.culprit, found.params[catalogue.LimitFile] = api.Culprit{Kind: api.CulpritFile, Name: limit.File}, limit.File
		found.summary = "The node has reached the limit in " + limit.File
	default:
		found.culprit, found.params = processCulprit(limit.Process), merged(found.params, pidParams(catalogue.PID, limit.Process))
		found.summary = limit.Process.WithOwner() + " has reached its limit of open files"
	}
	found.summary += fmt.Sprintf(", with %d %s of %d allowed", limit.Used, limit.Kind, limit.Allowed)
	if found.culprit.PID == 0 || found.culprit.PID != c.Culprit.PID {
		found.path = c.pathToCulprit()
	}
	return found
}

// With the systemd cgroup driver, runc's kill and delete and the kubelet's removal of a pod's slice each call systemd
// over D-Bus, and wait.
func systemdUnresponsive(p Pod, c Cause) *root {
	process := values.OrZero(p.Current.Resources).Silent
	why := suspension(process)
	managesCgroup := strings.HasSuffix(p.Cgroup.Path, ".slice")
	affected := c.unexplained() || (c.Reason == api.KubeletCgroupRemovalBlocked && c.Culprit.Kind == api.CulpritCgroup)
	// Under load, a slow response does not show that systemd is at fault.
	if p.Current.Silent == "" || !managesCgroup || !affected || (why == "" && (p.Overloaded || p.resourceUnderPressure() != "")) {
		return nil
	}
	name := "D-Bus"
	if p.Current.Silent == evidence.ServiceManager {
		name = "systemd"
	}
	component := api.Culprit{Kind: api.CulpritComponent, Name: name}
	found := &root{kind: catalogue.RootSystemd, culprit: component, summary: name + " is not responding"}
	if process.PID != 0 {
		found.culprit, found.params = processCulprit(process), processParams(process)
		found.summary += ": " + process.String() + " " + cmp.Or(why, "is in state "+string(process.State))
	}
	found.summary += ", and no cgroup can be removed without it"
	found.path = c.pathToCulprit()
	return found
}
