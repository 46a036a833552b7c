package kube

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestPodCIDRsAreReadSeldomAndThenKept(t *testing.T) {
	inBubble(t, func(t *testing.T, server *stub, client *Client) {
		cidrs := NewPodCIDRs(client)
		askFor := func(lasts time.Duration) (got string) {
			for end := time.Now().Add(lasts); time.Now().Before(end); time.Sleep(time.Second) {
				got = fmt.Sprint(cidrs.Get(t.Context()))
			}
			return got
		}
		server.err = errors.New("no route to host")
		askFor(podCIDRsRetry)
		server.err, server.object = nil, &corev1.Node{}
		if got := askFor(podCIDRsRetry); got != "[]" || len(server.requests) != 2 {
			t.Errorf("got %s after %d requests", got, len(server.requests))
		}
		server.object = &corev1.Node{Spec: corev1.NodeSpec{PodCIDRs: []string{"198.51.100.0/24", "2001:db8::/64"}}}
		if got := askFor(time.Hour); got != "[198.51.100.0/24 2001:db8::/64]" || len(server.requests) != 3 {
			t.Errorf("got %s after %d requests", got, len(server.requests))
		}
	})
}
