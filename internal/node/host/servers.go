package host

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pastgrace/pastgrace/evidence"
)

// endpoint is always an address and never a name, so that nothing is resolved.
type endpoint = netip.AddrPort

var defaultPorts = map[storageKind]uint16{nfsStorage: 2049, smbStorage: 445, cephStorage: 6789}

// endpoints returns where a mount's server listens, or Ceph's monitors. It reports false if the port is only the usual one.
func (r *storageReader) endpoints(mount Mount) (all []endpoint, certain bool) {
	if r.options == nil {
		var err error
		r.options, err = networkOptions(r.direct("proc", "1", "mountinfo"))
		r.note(err)
	}
	kind := storageKindOf(mount.Type)
	options, mounted := r.options[mount.Device]
	port, _ := strconv.ParseUint(options["port"], 10, 16)
	addresses := []string{mount.Address}
	if kind == cephStorage {
		monitors, _, _ := strings.Cut(mount.Source, ":/")
		addresses = strings.FieldsFunc(cmp.Or(options["mon_addr"], monitors), func(r rune) bool { return r == ',' || r == '/' })
	}
	for _, address := range addresses {
		if withPort, err := netip.ParseAddrPort(address); err == nil {
			all = append(all, withPort)
		} else if bare, err := netip.ParseAddr(strings.Trim(address, "[]")); err == nil && kind != cephStorage {
			all = append(all, netip.AddrPortFrom(bare, cmp.Or(uint16(port), defaultPorts[kind])))
		} else if err == nil {
			const messenger2 = 3300
			all = append(all, netip.AddrPortFrom(bare, defaultPorts[kind]), netip.AddrPortFrom(bare, messenger2))
		}
	}
	// NFSv3 asks rpcbind for its port, and SMB falls back on 139.
	negotiated := port == 0 && (mount.Type == "nfs" || options["vers"] == "1.0")
	overTCP := !options.has("rdma") && strings.HasPrefix(cmp.Or(options["proto"], "tcp"), "tcp")
	return all, mounted && overTCP && !negotiated
}

// describeServer adds what the kernel's own connections show, and what came of the attempt to connect.
func (r *storageReader) describeServer(storage *evidence.Storage, mount Mount) {
	endpoints, _ := r.endpoints(mount)
	var names []string
	for _, server := range endpoints {
		names = append(names, server.String())
		// One monitor is enough to reach a Ceph cluster.
		if storage.Reach != evidence.Connected {
			storage.Reach = cmp.Or(r.reached[server], storage.Reach)
		}
	}
	storage.Endpoints, storage.Link = strings.Join(names, ","), evidence.LinkAbsent
	for _, socket := range r.socketsTo(endpoints) {
		if storage.Retries = max(storage.Retries, socket.retransmits); socket.unanswered {
			storage.Link = evidence.LinkUnanswered
		} else if storage.Link == evidence.LinkAbsent {
			storage.Link = evidence.LinkUp
		}
	}
	if storageKindOf(mount.Type) == cephStorage && storage.Reach == evidence.Connected {
		storage.Retries = 0 // the client moves on to a monitor that answers
	}
}

// socket is a TCP connection of the host that is established, or being made.
type socket struct {
	remote      endpoint
	unanswered  bool
	retransmits int
}

func (r *storageReader) socketsTo(endpoints []endpoint) (found []socket) {
	if r.sockets == nil {
		r.sockets = []socket{}
		// Netlink would show the agent's network namespace, and procfs leaves out the retransmissions.
		for _, table := range []string{"tcp", "tcp6"} {
			r.note(scanLines(r.direct("proc", "1", "net", table), func(line string) {
				if socket, open := parseSocket(strings.Fields(line)); open {
					r.sockets = append(r.sockets, socket)
				}
			}))
		}
	}
	for _, socket := range r.sockets {
		if slices.Contains(endpoints, socket.remote) {
			found = append(found, socket)
		}
	}
	return found
}

func parseSocket(fields []string) (socket, bool) {
	const remote, state, queues, retransmits = 2, 3, 4, 6
	const established, synSent = "01", "02"
	if len(fields) <= retransmits || (fields[state] != established && fields[state] != synSent) {
		return socket{}, false
	}
	addressText, portText, _ := strings.Cut(fields[remote], ":")
	octets, _ := hex.DecodeString(addressText)
	for word := octets; len(word) >= 4; word = word[4:] { // the kernel prints each word as a number
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	address, valid := netip.AddrFromSlice(octets)
	port, _ := strconv.ParseUint(portText, 16, 16)
	count, _ := strconv.ParseUint(fields[retransmits], 16, 16)
	return socket{
		remote: netip.AddrPortFrom(address.Unmap(), uint16(port)), retransmits: int(count),
		unanswered: fields[state] == synSent || !strings.HasPrefix(fields[queues], "00000000:"),
	}, valid
}

// probe connects once to the server of each mount, and sends nothing. An idle mount has nothing to retransmit, so only
// this shows that its server has gone.
func (r *storageReader) probe(ctx context.Context, mounts []Mount) {
	const mostServers = 64
	var servers []endpoint
	for _, mount := range mounts {
		endpoints, certain := r.endpoints(mount)
		if certain || len(r.socketsTo(endpoints)) > 0 {
			servers = append(servers, endpoints...)
		}
	}
	// From another network namespace, a failure would say nothing about the node's path.
	if len(servers) == 0 || !r.inHostNetwork() {
		return
	}
	slices.SortFunc(servers, endpoint.Compare)
	servers = slices.Compact(servers)
	results := make([]evidence.Reach, min(len(servers), mostServers))
	var attempts sync.WaitGroup
	for i := range results {
		attempts.Go(func() { results[i] = r.unreachable.connect(ctx, servers[i]) })
	}
	attempts.Wait()
	r.reached = map[endpoint]evidence.Reach{}
	for i, result := range results {
		r.reached[servers[i]] = result
	}
}

// recentFailures lets the three scans of one refresh share an attempt to reach a dead server, which takes seconds.
type recentFailures struct {
	mu sync.Mutex
	at map[endpoint]time.Time
}

const failureKeptFor = 10 * time.Second

func (f *recentFailures) connect(ctx context.Context, server endpoint) evidence.Reach {
	f.mu.Lock()
	maps.DeleteFunc(f.at, func(_ endpoint, at time.Time) bool { return time.Since(at) > failureKeptFor })
	_, failed := f.at[server]
	f.mu.Unlock()
	if failed {
		return evidence.Unreachable
	}
	result := connect(ctx, server)
	if result == evidence.Unreachable {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.at == nil {
			f.at = map[endpoint]time.Time{}
		}
		f.at[server] = time.Now()
	}
	return result
}

func (h *Host) inHostNetwork() bool {
	own, _ := os.Readlink("/proc/self/ns/net")
	hosts, err := os.Readlink(h.direct("proc", "1", "ns", "net"))
	return err == nil && own == hosts
}

// connect returns no result for a failure that is the agent's own, such as a denial or a lack of descriptors.
func connect(ctx context.Context, server endpoint) evidence.Reach {
	// This leaves time for the answer to a third SYN, so that a lost packet or two is no dead server.
	const timeout = 3500 * time.Millisecond
	connection, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", server.String())
	failure, _ := errors.AsType[net.Error](err)
	switch {
	case err == nil:
		_ = connection.Close()
		return evidence.Connected
	case ctx.Err() != nil:
	case errors.Is(err, syscall.ECONNREFUSED):
		return evidence.Refused
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH), failure != nil && failure.Timeout():
		return evidence.Unreachable
	}
	return ""
}
