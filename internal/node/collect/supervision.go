package collect

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/systemd"
	"github.com/pastgrace/pastgrace/internal/values"
)

// processesInTheWay lists the processes that a step may ask to end.
func processesInTheWay(s State, locks []evidence.Lock) (processes []evidence.Thread) {
	for _, lock := range locks {
		processes = append(processes, lock.Holders...)
	}
	for _, pod := range s.overduePods() {
		for _, holder := range s.Helpers[pod.NodeUID()].Holders {
			processes = append(processes, holder.Thread)
		}
		for _, writer := range s.Survivors[pod.NodeUID()].Writers {
			processes = append(processes, writer.Thread)
		}
	}
	return processes
}

// supervision finds what manages each process. A read that fails leaves the step that ends the process alone.
func (r *readers) supervision(ctx context.Context, s State, processes []evidence.Thread) map[evidence.PID]evidence.Supervision {
	if len(processes) == 0 {
		return nil
	}
	units := sets.New[string]()
	for _, process := range processes {
		if strings.HasSuffix(process.Unit, ".service") {
			units.Insert(process.Unit)
		}
	}
	var services map[string]systemd.Service
	if len(units) > 0 && s.Silent == "" {
		services, _ = r.systemd.Services(ctx, sets.List(units))
	}
	found, living := map[evidence.PID]evidence.Supervision{}, r.living()
	for _, process := range processes {
		session, service := r.host.SessionOf(ctx, process.PID), services[process.Unit]
		supervision := evidence.Supervision{Terminal: session.Terminal}
		if service.MainPID != 0 {
			supervision.Main, supervision.Restarts, supervision.Required = process.PID == service.MainPID, service.Restarts, service.Required
			supervision.InService = session.ID != 0 && session.ID == r.host.SessionOf(ctx, service.MainPID).ID
		}
		if pod := values.Find(living, func(pod evidence.Pod) bool { return pod.Namespace+"/"+pod.Name == process.Pod }); pod != nil {
			supervision.Deletable, supervision.Replaceable = true, r.replaceable(ctx, s, *pod)
		}
		found[process.PID] = supervision
	}
	return found
}

// replaceable reports whether deleting a pod loses nothing: a controller makes it again, and it has no emptyDir.
func (r *readers) replaceable(ctx context.Context, s State, pod evidence.Pod) bool {
	folders, _ := r.host.Folders(ctx, s.Discovery.KubeletRoot, []types.UID{pod.UID}, nil)
	folder, seen := folders[pod.UID]
	hasEmptyDir := slices.ContainsFunc(folder.Volumes, func(v evidence.Volume) bool { return v.Plugin == "kubernetes.io~empty-dir" })
	keepsRunning := slices.Contains([]string{"Deployment", "ReplicaSet", "DaemonSet", "StatefulSet"}, string(pod.Workload.Kind))
	return seen && keepsRunning && !hasEmptyDir
}
