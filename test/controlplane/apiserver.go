package controlplane

import (
	"context"
	"fmt"
	"os"

	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

// ServiceIP is the address of the "kubernetes" Service.
const ServiceIP = "10.96.0.1"

const (
	serviceRange = "10.96.0.0/16"

	caFile          = "ca.crt"
	certFile        = "apiserver.crt"
	keyFile         = "apiserver.key"
	auditPolicyFile = "audit-policy.json"
	auditLogFile    = "audit.log"
)

func (c *ControlPlane) configureAPIServer(ctx context.Context) (err error) {
	if _, err := toolbox.Path(ctx, toolbox.KubeAPIServer); err != nil {
		return err
	}
	if c.port, err = FreePort(ctx); err != nil {
		return err
	}
	if c.authority, err = newAuthority(); err != nil {
		return err
	}
	serving, err := c.authority.issueServer(c.options.Address, ServiceIP)
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{
		caFile: c.authority.pem, certFile: serving.cert, keyFile: serving.key, auditPolicyFile: []byte(auditPolicy),
	} {
		if err := os.WriteFile(c.path(name), content, 0o600); err != nil {
			return err
		}
	}
	if c.Config, err = c.UserConfig("admin", "system:masters"); err != nil {
		return err
	}
	c.Kubeconfig = c.path("admin.kubeconfig")
	return WriteKubeconfig(c.Config, c.Kubeconfig)
}

// StartAPIServer brings the API server back after StopAPIServer, on the same port.
func (c *ControlPlane) StartAPIServer(ctx context.Context) (err error) {
	if c.apiServer, err = c.run(ctx, toolbox.KubeAPIServer, c.apiServerFlags()...); err != nil {
		return err
	}
	client, err := corev1.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	return c.apiServer.Await(ctx, startTimeout, func(ctx context.Context) error {
		// The first namespaces are created in the background, possibly after /readyz passes.
		for _, path := range []string{"/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system"} {
			if err := client.RESTClient().Get().AbsPath(path).Do(ctx).Error(); err != nil {
				return err
			}
		}
		return nil
	})
}

// StopAPIServer kills the API server and leaves etcd running.
func (c *ControlPlane) StopAPIServer() { c.apiServer.Stop() }

func (c *ControlPlane) apiServerFlags() []string {
	flags := []string{
		"--etcd-servers=" + c.etcdURL,
		"--bind-address=" + c.options.Address,
		"--advertise-address=" + c.options.Address,
		fmt.Sprintf("--secure-port=%d", c.port),
		"--service-cluster-ip-range=" + serviceRange,
		"--client-ca-file=" + c.path(caFile),
		"--tls-cert-file=" + c.path(certFile),
		"--tls-private-key-file=" + c.path(keyFile),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.path(keyFile),
		"--service-account-signing-key-file=" + c.path(keyFile),
		"--kubelet-client-certificate=" + c.path(certFile),
		"--kubelet-client-key=" + c.path(keyFile),
		"--kubelet-preferred-address-types=InternalIP",
		"--authorization-mode=Node,RBAC",
		"--enable-admission-plugins=NodeRestriction",
		"--allow-privileged",
	}
	if c.options.Address == loopback {
		// Endpoints may not hold a loopback address.
		flags = append(flags, "--endpoint-reconciler-type=none")
	}
	if !c.options.ControllerManager {
		flags = append(flags, "--disable-admission-plugins=ServiceAccount")
	}
	if c.options.Audit {
		flags = append(flags, "--audit-policy-file="+c.path(auditPolicyFile), "--audit-log-path="+c.path(auditLogFile))
	}
	return append(flags, c.options.APIServerFlags...)
}
