package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/time/rate"
)

// sharedAddresses is the range of RFC 6598, which many clusters give to their pods.
var sharedAddresses = netip.MustParsePrefix("100.64.0.0/10")

// Peers says who may read the metrics, besides loopback, private and shared addresses.
type Peers struct {
	AllowFrom []netip.Prefix
	// PodCIDRs returns the node's pod CIDRs. It is called only for a peer that no other rule allows.
	PodCIDRs func(context.Context) []netip.Prefix
	Log      *slog.Logger
}

// Restrict refuses every other peer. It ignores headers such as X-Forwarded-For, which any peer can set.
func (p Peers) Restrict(metrics http.Handler) http.Handler {
	// A scraper shows only the HTTP status, so the log has to name the setting too.
	throttle := &rate.Sometimes{Interval: 10 * time.Minute}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		remote, _ := netip.ParseAddrPort(r.RemoteAddr) // no prefix contains the zero address
		peer := remote.Addr().Unmap().WithZone("")
		if p.allows(r.Context(), peer) {
			metrics.ServeHTTP(w, r)
			return
		}
		refusal := fmt.Sprintf("%s may not read the metrics; add its CIDR to --metrics-allow-from, or to the chart's metrics.allowFrom", peer)
		throttle.Do(func() { p.Log.Warn("scrape refused", "error", refusal) })
		http.Error(w, refusal, http.StatusForbidden)
	})
}

func (p Peers) allows(ctx context.Context, peer netip.Addr) bool {
	// An IPv4 peer also matches a CIDR that is written in its IPv4-mapped form, but not ::/0.
	containsPeer := func(cidr netip.Prefix) bool {
		return cidr.Contains(peer) || (cidr.Masked().Addr().Is4In6() && cidr.Contains(netip.AddrFrom16(peer.As16())))
	}
	return peer.IsLoopback() || peer.IsPrivate() || sharedAddresses.Contains(peer) ||
		slices.ContainsFunc(p.AllowFrom, containsPeer) || slices.ContainsFunc(p.PodCIDRs(ctx), containsPeer)
}
