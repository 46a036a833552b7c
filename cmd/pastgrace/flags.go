package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pastgrace/pastgrace/agent"
	"github.com/pastgrace/pastgrace/internal/node/collect"
	"github.com/pastgrace/pastgrace/internal/node/host"
	"github.com/pastgrace/pastgrace/internal/node/kube"
	"github.com/pastgrace/pastgrace/internal/render"
)

// nodeFlags are shared by the commands that look at a node.
type nodeFlags struct {
	kubeconfig string
	collect.Options
	// Node is the name of the node in the cluster.
	Node string
}

func (f *nodeFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Node, "node-name", os.Getenv("NODE_NAME"), "this node's name in the cluster (default $NODE_NAME)")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig file (default: the pod's service account or, for check and doctor, the kubelet's)")
	flags.DurationVar(&f.StuckAfter, "stuck-after", agent.DefaultStuckAfter, "how long a teardown may make no progress before it counts as stuck")
	flags.StringVar(&f.HostRoot, "host-root", agent.DefaultHostRoot, "the host's root directory; other paths are relative to it")
	flags.StringVar(&f.Layout.CRIEndpoint, "cri-endpoint", "",
		"the runtime's socket, such as unix:///run/containerd/containerd.sock (default: discovered)")
	flags.StringVar(&f.Layout.KubeletUnit, "kubelet-unit", "", "the kubelet's systemd unit (default: discovered)")
	flags.StringVar(&f.Layout.RuntimeUnit, "runtime-unit", "", "the runtime's systemd unit (default: discovered)")
	flags.StringVar(&f.Layout.KubeletRoot, "kubelet-root", "", "the kubelet's --root-dir (default: discovered)")
}

// validate also expands short unit names and relative paths.
func (f *nodeFlags) validate() (err error) {
	layout := &f.Layout
	switch {
	case f.Node == "":
		return errors.New("no node name: set --node-name or $NODE_NAME")
	case len(validation.IsDNS1123Subdomain(f.Node)) > 0:
		return fmt.Errorf("--node-name %q is not a valid node name", f.Node)
	case f.StuckAfter <= 0:
		return fmt.Errorf("--stuck-after must be more than 0, not %s", f.StuckAfter)
	case layout.CRIEndpoint != "" && !filepath.IsAbs(strings.TrimPrefix(layout.CRIEndpoint, "unix://")):
		return fmt.Errorf("--cri-endpoint %q is not a socket such as unix:///run/containerd/containerd.sock", layout.CRIEndpoint)
	case layout.KubeletRoot != "" && !filepath.IsAbs(layout.KubeletRoot):
		return fmt.Errorf("--kubelet-root %q is not an absolute path", layout.KubeletRoot)
	}
	// Permission denied is evidence, which doctor explains. A missing directory is a typo.
	if _, err := os.Stat(f.HostRoot); os.IsNotExist(err) {
		return fmt.Errorf("--host-root: %w", err)
	}
	for _, unit := range []*string{&layout.KubeletUnit, &layout.RuntimeUnit} {
		if *unit != "" && !strings.HasSuffix(*unit, ".service") {
			*unit += ".service"
		}
	}
	f.HostRoot, err = filepath.Abs(f.HostRoot)
	return err
}

// connectOnce lists the node's pods for a one-shot command, which continues
// without them if the list fails. It fails only for bad input.
func (f *nodeFlags) connectOnce(ctx context.Context) (collect.Cluster, error) {
	const timeout = 10 * time.Second
	if hostname, err := os.Hostname(); f.Node == "" && err == nil {
		f.Node = strings.ToLower(hostname) // as the kubelet does
	}
	if err := f.validate(); err != nil {
		return collect.Cluster{}, err
	}
	config, err := f.restConfig()
	asKubelet := err != nil && f.kubeconfig == ""
	if asKubelet {
		config, err = f.kubeletConfig(ctx)
	}
	if err != nil && asKubelet {
		return collect.Cluster{Err: err}, nil
	}
	if err != nil {
		return collect.Cluster{}, err
	}
	client, err := kube.NewClient(config, f.Node)
	if err != nil {
		return collect.Cluster{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cluster := collect.Cluster{Client: client, Pods: kube.NewPods(client), Unwatched: true, AsKubelet: asKubelet}
	cluster.Err = cluster.Pods.List(ctx)
	// Under a wrong name there would be no pods, and so nothing stuck.
	if cluster.Err == nil && cluster.Pods.Len() == 0 {
		if _, err := kube.NewNodeReader(client).Ready(ctx); apierrors.IsNotFound(err) {
			return cluster, fmt.Errorf("the cluster has no node named %q: set --node-name or $NODE_NAME", f.Node)
		}
	}
	return cluster, nil
}

// kubeletConfig borrows the kubelet's credentials, which may read all that a check needs but Events.
func (f *nodeFlags) kubeletConfig(ctx context.Context) (*rest.Config, error) {
	node := host.New(f.HostRoot)
	found, _ := node.Discover(ctx, f.Layout, host.Discovery{}) // the scan reports the error
	if found.Kubeconfig == "" {
		return nil, errors.New("no --kubeconfig was given, this is not a pod, and the kubelet's kubeconfig was not found")
	}
	path, err := node.Resolve(found.Kubeconfig)
	if err != nil {
		return nil, err
	}
	return clientcmd.BuildConfigFromFlags("", path)
}

func registerFormat(cmd *cobra.Command, format *render.Format) {
	*format = render.Table
	cmd.Flags().VarP(format, "output", "o", "table, wide, json or yaml")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(render.FormatNames(), cobra.ShellCompDirectiveNoFileComp)))
}

// restConfig falls back on the pod's service account.
func (f *nodeFlags) restConfig() (*rest.Config, error) {
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: f.kubeconfig}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if f.kubeconfig == "" && clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no --kubeconfig was given, and this is not a pod")
	}
	return config, err
}
