package kube

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/values"
)

// BriefingVariable is the environment variable in which a probe gets its Briefing.
const BriefingVariable = "PASTGRACE_BRIEFING"

// Briefing is what an agent would read from the API server. The plugin reads it for a probe, which has no credentials.
// Its times are on the node's clock.
type Briefing struct {
	API  evidence.API   `json:"api"`
	Pods []evidence.Pod `json:"pods"`
	// Claims holds those of the terminating pods, by namespace/name.
	Claims      map[string]followedClaim `json:"claims"`
	EventsError string                   `json:"eventsError,omitempty"`
}

type followedClaim struct {
	Volume evidence.PersistentVolume `json:"volume"`
	Bound  bool                      `json:"bound"`
	Error  string                    `json:"error,omitempty"`
}

// Brief reads the rest of what a probe needs, for pods that have been listed.
func (p *Pods) Brief(ctx context.Context) (b Briefing, err error) {
	b = Briefing{API: evidence.API{Server: p.client.server, Reached: true}, Claims: map[string]followedClaim{}}
	if b.API.Lease, b.API.Skew, err = p.client.LeaseAndSkew(ctx); err != nil {
		return b, err
	}
	if b.API.Ready, err = NewNodeReader(p.client).Ready(ctx); err != nil {
		return b, err
	}
	p.mu.Lock()
	for _, pod := range p.byUID {
		b.Pods = append(b.Pods, pod.evidence(b.API.Skew))
	}
	p.mu.Unlock()
	terminating := values.Filter(b.Pods, func(pod evidence.Pod) bool { return pod.Presence == evidence.Terminating })
	for _, pod := range terminating {
		for _, name := range pod.VolumeClaims {
			var claim followedClaim
			if claim.Volume, claim.Bound, err = p.client.FollowClaim(ctx, pod.Namespace, name); err != nil {
				claim.Error = err.Error()
			}
			b.Claims[pod.Namespace+"/"+name] = claim
		}
	}
	b.API.Events, err = NewEventReader(p.client).Read(ctx, values.Filter(terminating, func(pod evidence.Pod) bool { return !pod.Terminal() }))
	if err != nil {
		b.EventsError = err.Error()
	}
	return b, nil
}

// LeaseAndSkew reads the kubelet's Lease, which both clocks have stamped. So it also tells a caller that is not on the
// node how far the API server's clock is ahead of the node's.
func (c *Client) LeaseAndSkew(ctx context.Context) (*evidence.Lease, time.Duration, error) {
	const uncertainty = 2 * time.Second
	var lease coordinationv1.Lease
	if err := c.get().AbsPath(leasesAPI).Namespace(corev1.NamespaceNodeLease).Resource("leases").Name(c.node).Do(ctx).Into(&lease); err != nil {
		return nil, 0, err
	}
	onNode := lifecycle.LeaseOnNodeClock(&lease)
	if skew := values.OrZero(lifecycle.LeaseOnAPIClock(&lease)).Renewed.Sub(values.OrZero(onNode).Renewed); skew.Abs() > uncertainty {
		return onNode, skew, nil
	}
	return onNode, 0, nil
}

// Encode returns the value of BriefingVariable.
func (b Briefing) Encode() (string, error) {
	const maxArgStrlen = 128 << 10 // the kernel's limit for one variable
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(compressor).Encode(b), compressor.Close()); err != nil {
		return "", err
	}
	encoded := base64.StdEncoding.EncodeToString(packed.Bytes())
	if len(BriefingVariable+"="+encoded) >= maxArgStrlen {
		return "", fmt.Errorf("the node's %d pods are too many to describe to a probe", len(b.Pods))
	}
	return encoded, nil
}

// DecodeBriefing undoes Encode.
func DecodeBriefing(encoded string) (*Briefing, error) {
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	if err != nil {
		return nil, err
	}
	b := &Briefing{}
	return b, json.NewDecoder(unpacked).Decode(b)
}

// Listed returns the briefing's pods as a set that never changes.
func (b *Briefing) Listed() *Pods {
	pods := NewPods(&Client{link: &link{}})
	for _, pod := range b.Pods {
		meta := metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
		if pod.Presence == evidence.Terminating {
			meta.DeletionTimestamp = &metav1.Time{Time: pod.Delete.Deadline}
		}
		pods.byUID[pod.UID] = &Pod{ObjectMeta: meta, facts: pod}
	}
	pods.markListed()
	return pods
}

// Heartbeat presumes that the kubelet still renews its Lease, since it has just started the probe. The plugin puts the
// real Lease into the evidence before it diagnoses that.
func (b *Briefing) Heartbeat(context.Context) (evidence.API, error) {
	server := b.API
	server.Lease, server.Events = &evidence.Lease{Renewed: time.Now(), Seconds: values.OrZero(b.API.Lease).Seconds}, nil
	return server, nil
}

// Ready stands in for NodeReader.Ready.
func (b *Briefing) Ready(context.Context) (*evidence.NodeReady, error) { return b.API.Ready, nil }

// Read stands in for EventReader.Read.
func (b *Briefing) Read(context.Context, []evidence.Pod) (map[types.UID][]evidence.Message, error) {
	return b.API.Events, errorOf(b.EventsError)
}

// FollowClaim stands in for Client.FollowClaim.
func (b *Briefing) FollowClaim(_ context.Context, namespace, name string) (evidence.PersistentVolume, bool, error) {
	claim, read := b.Claims[namespace+"/"+name]
	if !read {
		claim.Error = "claim " + name + " was not read for the probe"
	}
	return claim.Volume, claim.Bound, errorOf(claim.Error)
}

// Fetch finds no pod. The plugin drops those that were created after the briefing from the evidence.
func (b *Briefing) Fetch(context.Context, string, string, types.UID) (*Pod, error) { return nil, nil }

func errorOf(message string) error {
	if message == "" {
		return nil
	}
	return errors.New(message)
}
