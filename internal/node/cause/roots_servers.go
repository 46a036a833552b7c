package cause

import (
	"cmp"
	"fmt"
	"strings"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/catalogue"
)

var serverKinds = map[string]string{
	"nfs": "NFS server", "nfs4": "NFS server", "cifs": "SMB server", "smb3": "SMB server",
	"ceph": "The Ceph cluster at", "lustre": "Lustre server",
}

var reachFacts = map[evidence.Reach]string{
	evidence.Connected:   "the agent could open a new connection to %s",
	evidence.Refused:     "the agent's connection to %s was refused",
	evidence.Unreachable: "the agent's connection to %s timed out or had no route",
}

func (r *root) describeServer(s evidence.Storage, what string) {
	server, export, _ := evidence.Export(s.Type, s.Source)
	address, port := firstEndpoint(s.Endpoints)
	// Amazon EFS and other mounts over TLS go through a proxy on the node, with a port for each.
	proxied := (server == "127.0.0.1" || server == "localhost") && strings.HasPrefix(s.Type, "nfs") && port != "" && port != "2049"
	subject := serverKinds[s.Type] + " " + server
	if proxied {
		server = s.Endpoints
		subject = "The NFS proxy at " + server + ", or the server behind it,"
	}
	r.kind, r.culprit = catalogue.RootFileServer, api.Culprit{Kind: api.CulpritServer, Name: server}
	r.params[catalogue.Server], r.facts = cmp.Or(s.Address, address, server), linkFacts(s)
	if s.Reach == evidence.Refused || s.Reach == evidence.Unreachable {
		r.params[catalogue.ServerPort] = port
	}
	state := "is not responding"
	switch {
	case s.Failed():
	case s.Answers:
		state, r.inconclusive = "responds to other requests, but has not completed one", true
	case s.Type == "ceph":
		r.kind, state = catalogue.RootCeph, "has not completed a request"
		r.facts = append(r.facts, "those are its monitors; CephFS waits for metadata servers and OSDs, which were not checked")
	case !strings.HasPrefix(s.Type, "nfs"): // only NFS counts its replies
		state, r.inconclusive = "has not completed a request", true
	}
	r.summary = fmt.Sprintf("%s %s for %s, which is %s", subject, state, export, what)
}

func firstEndpoint(endpoints string) (address, port string) {
	first, _, _ := strings.Cut(endpoints, ",")
	colon := strings.LastIndex(first, ":")
	if colon < 0 {
		return "", ""
	}
	return strings.Trim(first[:colon], "[]"), first[colon+1:]
}

func linkFacts(s evidence.Storage) (facts []string) {
	server := cmp.Or(s.Endpoints, "the server")
	if format := reachFacts[s.Reach]; format != "" {
		facts = append(facts, fmt.Sprintf(format, server))
	}
	switch {
	case s.Retries > 0:
		return append(facts, fmt.Sprintf("the kernel has retransmitted to %s %d times in a row", server, s.Retries))
	case s.Link == evidence.LinkAbsent:
		return append(facts, "the node's network namespace has no connection to "+server)
	case s.Link == evidence.LinkUp && len(facts) == 0:
		return append(facts, "the kernel has a connection to "+server+", with nothing unacknowledged")
	}
	return facts
}

func (r *root) describeFUSE(s evidence.Storage, what string) {
	_, connection, _ := strings.Cut(string(s.Device), ":")
	r.kind = catalogue.RootFUSEDaemon
	if s.Device.Anonymous() { // on a block device, the same minor number may be another filesystem's connection
		r.params[catalogue.FUSEConnection] = connection
	}
	if s.Daemon.PID == 0 {
		r.culprit = api.Culprit{Kind: api.CulpritFilesystem, Name: s.Type}
		r.summary = fmt.Sprintf("The FUSE daemon (%s) is not responding for %s", s.Type, what)
		return
	}
	r.culprit, r.params = processCulprit(s.Daemon), merged(r.params, processParams(s.Daemon))
	r.summary = fmt.Sprintf("The FUSE daemon, %s, is not responding for %s", s.Daemon.WithOwner(), what)
	if why := suspension(s.Daemon); why != "" {
		r.summary += ": it " + why
	}
}
