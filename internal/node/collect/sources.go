package collect

import (
	"time"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/node/systemd"
)

// readers holds what the sources read from.
type readers struct {
	options Options
	cluster Cluster
	host    *host.Host
	systemd *systemd.Systemd
	// server is nil without credentials or a briefing.
	server apiServer
}

func newReaders(options Options, cluster Cluster) *readers {
	h := host.New(options.HostRoot)
	r := &readers{
		options: options, cluster: cluster, host: h, systemd: systemd.New(options.HostRoot, h.Resolve),
		server: cluster.server(),
	}
	h.NamePodsBy(r.podName)
	return r
}

// Each timeout is many times what a healthy node takes. Their sum along the steps stays under the agent's liveness limit.
const (
	apiTimeout  = 8 * time.Second
	fileTimeout = 10 * time.Second
	// scanTimeout is for a pass over the process table.
	scanTimeout = 15 * time.Second
	// searchTimeout is for reading every process's descriptors, of which a broker can have 100,000. Each read has a short
	// timeout of its own, so this only ends a search that still makes progress.
	searchTimeout = time.Minute
	// runtimeTimeout covers the longest timeout for the lists, and as much for the details.
	runtimeTimeout = 2 * maxRuntimeTimeout
)

// register lists every source. A step may use what the steps before it have read.
func (r *readers) register() map[Depth][]step {
	return map[Depth][]step{
		Quick: {
			{{api.SourceProcesses, scanTimeout, r.discover}},
			// The pods are listed before the containers, or those of a pod that ends in between would seem to outlive it.
			{{api.SourceSystemd, 5 * time.Second, r.units}, {api.SourceAPIServer, apiTimeout, r.relist}},
			{{api.SourceAPIServer, apiTimeout, r.heartbeat}, {api.SourceCRI, runtimeTimeout, r.runtime}},
			// The pods' deadlines need the API server's clock, which the heartbeat learns.
			{{api.SourceAPIServer, apiTimeout, r.pods}, {api.SourceProcesses, scanTimeout, r.daemons}},
			{{api.SourceCgroups, fileTimeout, r.cgroups}, {api.SourceMounts, fileTimeout, r.mounts}},
			{{api.SourceKubeletRoot, fileTimeout, r.folders}, {api.SourceJournal, fileTimeout, r.journalReadable}},
		},
		Thorough: {
			{
				{api.SourceAPIServer, apiTimeout, r.nodeAndEvents},
				{api.SourceJournal, fileTimeout, r.journal},
				{api.SourceProcesses, scanTimeout, r.helpers},
				{api.SourceClaims, apiTimeout, r.claims},
			},
			// These read the same files of the same processes, and a second read of a file that is being read is refused.
			{{api.SourceOpenFiles, searchTimeout, r.survivors}},
			{{api.SourceKernel, fileTimeout, r.blockages}},
			{{api.SourceKernel, fileTimeout, r.resources}},
		},
		ThroughShims: {
			{{api.SourceCRI, scanTimeout, r.shims}},
		},
		Survey: {
			{
				{api.SourceCRI, apiTimeout, r.livingInRuntime}, {api.SourceCgroups, fileTimeout, r.heldThreads},
				{api.SourceMounts, fileTimeout, r.mounts}, {api.SourceClaims, apiTimeout, r.claims},
			},
			{{api.SourceProcesses, fileTimeout, r.helpers}, {api.SourceCRI, apiTimeout, r.network}},
			{{api.SourceKernel, fileTimeout, r.blockages}, {api.SourceCRI, apiTimeout, r.runningShims}},
		},
		OnDelete: {
			{{api.SourceMounts, time.Second, r.recordMounts}},
		},
	}
}
