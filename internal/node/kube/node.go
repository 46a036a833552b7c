package kube

import (
	"context"
	"net/netip"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

const leasesAPI = "/apis/coordination.k8s.io/v1"

// NodeReader reads the node's Lease and Node, as seldom as their meaning allows.
type NodeReader struct {
	client *Client

	mu        sync.Mutex
	lease     *evidence.Lease
	leaseRead time.Time
	ready     *evidence.NodeReady
	readyRead time.Time
}

// NewNodeReader returns a reader with nothing remembered.
func NewNodeReader(client *Client) *NodeReader { return &NodeReader{client: client} }

// Heartbeat returns the state of the API server and the kubelet's Lease. The
// state is valid even with an error.
func (r *NodeReader) Heartbeat(ctx context.Context) (evidence.API, error) {
	const readyLifetime = 2 * time.Minute
	r.mu.Lock()
	defer r.mu.Unlock()
	var err error
	if !r.leaseIsCurrent() {
		err = r.readLease(ctx)
	}
	server := r.client.link.current()
	if server.Reached && r.client.link.watch.behind() {
		server.Reached, err = false, errWatchLost
	}
	server.Server, server.Lease = text.Excerpt(r.client.server), r.lease
	if time.Since(r.readyRead) < readyLifetime {
		server.Ready = r.ready
	}
	return server, err
}

// leaseIsCurrent reports whether reading the Lease again could not show it lapsed.
func (r *NodeReader) leaseIsCurrent() bool {
	const retryMissing = 10 * time.Second
	switch {
	case !r.client.link.current().Reached:
		return false
	case r.lease == nil:
		return time.Since(r.leaseRead) < retryMissing
	}
	// The second test is for a Lease that was written by a clock that ran ahead.
	return time.Since(r.lease.Renewed) < 2*r.lease.Period() && time.Since(r.leaseRead) < 2*r.lease.Period()
}

func (r *NodeReader) readLease(ctx context.Context) error {
	var lease coordinationv1.Lease
	r.lease, r.leaseRead = nil, time.Time{}
	err := r.client.get().AbsPath(leasesAPI).Namespace(corev1.NamespaceNodeLease).Resource("leases").Name(r.client.node).Do(ctx).Into(&lease)
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	r.leaseRead = time.Now()
	r.lease = lifecycle.LeaseOnNodeClock(&lease)
	return nil
}

// Ready returns the Node's Ready condition, or nil if it has none.
func (r *NodeReader) Ready(ctx context.Context) (*evidence.NodeReady, error) {
	const kubeletReportsEvery = 10 * time.Second
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.readyRead) < kubeletReportsEvery {
		return r.ready, nil
	}
	r.ready = nil
	node, err := r.client.getNode(ctx)
	if err != nil {
		return nil, err
	}
	r.readyRead = time.Now()
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			r.ready = &evidence.NodeReady{Status: condition.Status, Message: text.Excerpt(condition.Message)}
		}
	}
	return r.ready, nil
}

// NodeUID returns the UID of the agent's Node.
func (c *Client) NodeUID(ctx context.Context) (types.UID, error) {
	node, err := c.getNode(ctx)
	return node.UID, err
}

// NodeCondition returns the agent's own condition on its Node, or zero.
func (c *Client) NodeCondition(ctx context.Context) (corev1.NodeCondition, error) {
	node, err := c.getNode(ctx)
	return values.OrZero(values.Find(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == api.NodeConditionType })), err
}

// podCIDRsRetry keeps a stranger's requests to the metrics port from becoming requests to the API server.
const podCIDRsRetry = 5 * time.Minute

// PodCIDRs reads the Node's spec.podCIDRs when they are first needed. Once set, they cannot change.
type PodCIDRs struct {
	client *Client

	mu    sync.Mutex
	cidrs []netip.Prefix
	read  time.Time
}

// NewPodCIDRs makes no request yet.
func NewPodCIDRs(client *Client) *PodCIDRs { return &PodCIDRs{client: client} }

// Get returns none while the Node has none, or cannot be read.
func (p *PodCIDRs) Get(ctx context.Context) []netip.Prefix {
	const timeout = 5 * time.Second
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.cidrs) > 0 || time.Since(p.read) < podCIDRsRetry {
		return p.cidrs
	}
	// A caller that gives up must not use up the attempt.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	p.read = time.Now()
	node, _ := p.client.getNode(ctx)
	for _, written := range node.Spec.PodCIDRs {
		if cidr, err := netip.ParsePrefix(written); err == nil {
			p.cidrs = append(p.cidrs, cidr)
		}
	}
	return p.cidrs
}

func (c *Client) getNode(ctx context.Context) (node corev1.Node, err error) {
	// Version 0 is served from the API server's cache rather than from etcd.
	err = c.get().Resource("nodes").Name(c.node).Param("resourceVersion", "0").Do(ctx).Into(&node)
	return node, err
}
