package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

func TestOnlyNearbyAndListedPeersGetTheMetrics(t *testing.T) {
	var log strings.Builder
	cidr := netip.MustParsePrefix
	handler := Peers{
		AllowFrom: []netip.Prefix{cidr("203.0.113.0/28"), cidr("2001:db8:a::/48"), cidr("::ffff:192.0.2.0/120")},
		PodCIDRs: func(context.Context) []netip.Prefix {
			return []netip.Prefix{cidr("198.51.100.0/24"), cidr("2001:db8:b::/64")}
		},
		Log: slog.New(slog.NewTextHandler(&log, nil)),
	}.Restrict(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "pod names") }))

	for status, peers := range map[int][]string{
		http.StatusOK: {
			"127.0.0.1", "[::1]", "10.1.2.3", "172.31.0.1", "192.168.0.1", "100.64.0.1", "100.127.255.255", "[fd00::1]", "[fd00::1%eth0]",
			"[::ffff:10.1.2.3]", "[::ffff:100.64.0.1]", "203.0.113.15", "[::ffff:203.0.113.1]", "[2001:db8:a::1]", "[2001:db8:a::1%eth0]",
			"192.0.2.7", "198.51.100.9", "[2001:db8:b::9]",
		},
		http.StatusForbidden: {
			"203.0.113.16", "[::ffff:203.0.113.16]", "172.32.0.1", "100.128.0.1", "[2001:db8:c::1]", "[fe80::1%eth0]", "[64:ff9b::10.1.2.3]", "nonsense",
		},
	} {
		for _, peer := range peers {
			request, reply := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil), httptest.NewRecorder()
			request.RemoteAddr = peer + ":40000"
			request.Header.Set("X-Forwarded-For", "127.0.0.1")
			handler.ServeHTTP(reply, request)
			body, admitted := reply.Body.String(), status == http.StatusOK
			if reply.Code != status || strings.Contains(body, "pod names") != admitted || strings.Contains(body, "metrics.allowFrom") == admitted {
				t.Errorf("%s: want %d, got %d: %s", peer, status, reply.Code, body)
			}
		}
	}
	if strings.Count(log.String(), "--metrics-allow-from") != 1 {
		t.Errorf("want one record of the refusals, got:\n%s", &log)
	}
}
