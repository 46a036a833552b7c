package simnode

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/evidence"
)

// kubeletManager is the field manager of the simulated kubelet. A write under the test's own name would count as activity
// of the controller that added a pod's finalizer.
const kubeletManager = "kubelet"

// Node is a Ready node with a heartbeat, and all that an agent can see from it.
type Node struct {
	Name string
	// Namespace is where Run puts pods that name none.
	Namespace string
	Host      *Host
	Runtime   *Runtime
	Proxy     *Proxy
	// Kubeconfig leads through Proxy, with Token.
	Kubeconfig, Token string

	tb       testing.TB
	cluster  *Cluster
	agentPod string
	// stopHeartbeat returns once the Lease is no longer renewed.
	stopHeartbeat func()
}

// NewNode adds a node. When the test ends, it checks that every call to the runtime was harmless.
func (c *Cluster) NewNode(tb testing.TB) *Node {
	tb.Helper()
	object, err := c.Core.Nodes().Create(tb.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "node-"},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}, metav1.CreateOptions{})
	Must(tb, err)
	n := &Node{Name: object.Name, Namespace: c.NewNamespace(tb), Host: newHost(tb), Proxy: startProxy(tb, c.Config), tb: tb, cluster: c}
	n.Runtime = StartRuntime(tb, n.Host.Path(socketPath), evidence.Containerd)
	tb.Cleanup(n.Runtime.RequireHarmless)
	n.startHeartbeat()
	n.signIn()
	return n
}

func (n *Node) startHeartbeat() {
	const seconds = 40
	_, err := n.cluster.leases.Create(n.tb.Context(), &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name},
		Spec:       coordinationv1.LeaseSpec{LeaseDurationSeconds: new(int32(seconds)), RenewTime: new(metav1.NowMicro())},
	}, metav1.CreateOptions{FieldManager: kubeletManager})
	Must(n.tb, err)
	ctx, stop := context.WithCancel(n.tb.Context())
	var beating sync.WaitGroup
	beating.Go(func() {
		// Some tests stop the API server.
		wait.Until(func() { _ = n.renewLease(time.Now()) }, seconds*time.Second/4, ctx.Done())
	})
	n.stopHeartbeat = func() { stop(); beating.Wait() }
}

func (n *Node) renewLease(at time.Time) error {
	patch := fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, at.UTC().Format(metav1.RFC3339Micro))
	_, err := n.cluster.leases.Patch(n.tb.Context(), n.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: kubeletManager})
	return err
}

// LoseKubelet ends the kubelet's process, and leaves a Lease that it last renewed a minute ago.
func (n *Node) LoseKubelet() {
	n.Host.StopKubelet()
	n.stopHeartbeat()
	Must(n.tb, n.renewLease(time.Now().Add(-time.Minute)))
}

// signIn creates the agent's own pod, since only a token that is bound to one names a node.
func (n *Node) signIn() {
	pod, err := n.cluster.Core.Pods(installation).Create(n.tb.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "agent-"},
		Spec:       corev1.PodSpec{NodeName: n.Name, ServiceAccountName: installation, Containers: []corev1.Container{{Name: "agent", Image: "pastgrace"}}},
	}, metav1.CreateOptions{})
	Must(n.tb, err)
	n.agentPod, n.Kubeconfig = pod.Name, filepath.Join(n.tb.TempDir(), "kubeconfig")
	n.RotateToken()
	Must(n.tb, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{n.Name: {Server: n.Proxy.server.URL, CertificateAuthorityData: n.Proxy.certificate()}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{n.Name: {TokenFile: n.tokenFile()}},
		Contexts:       map[string]*clientcmdapi.Context{n.Name: {Cluster: n.Name, AuthInfo: n.Name}},
		CurrentContext: n.Name,
	}, n.Kubeconfig))
}

func (n *Node) tokenFile() string { return n.Kubeconfig + ".token" }

// RotateToken replaces the token's file, as the kubelet does.
func (n *Node) RotateToken() {
	config, err := n.cluster.ServiceAccountConfig(n.tb.Context(), installation, installation, n.agentPod)
	Must(n.tb, err)
	n.Token = config.BearerToken
	Must(n.tb, os.WriteFile(n.tokenFile()+".new", []byte(n.Token), 0o600))
	Must(n.tb, os.Rename(n.tokenFile()+".new", n.tokenFile()))
}

// Events returns the agent's Events about the Node itself.
func (n *Node) Events() []corev1.Event {
	return n.events(api.NodeEventNamespace, types.UID(n.Name))
}

func (n *Node) events(namespace string, about types.UID) []corev1.Event {
	list, err := n.cluster.Core.Events(namespace).List(n.tb.Context(), metav1.ListOptions{
		FieldSelector: fmt.Sprintf("involvedObject.uid=%s,reportingComponent=%s", about, api.EventController),
	})
	Must(n.tb, err)
	return list.Items
}
