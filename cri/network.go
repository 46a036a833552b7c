package cri

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Network asks the runtime whether its network is ready, and which CNI plugins it runs. It leaves Missing empty.
func Network(ctx context.Context, socket string) (*evidence.Network, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, err := connect(ctx, socket)
	if err != nil {
		return nil, err
	}
	defer conn.close()
	reply, err := conn.Status(ctx, &runtimeapi.StatusRequest{Verbose: true})
	if err != nil {
		return nil, err
	}
	network := &evidence.Network{}
	for _, condition := range reply.GetStatus().GetConditions() {
		if condition.GetType() == runtimeapi.NetworkReady && !condition.GetStatus() {
			network.NotReady = text.Excerpt(cmp.Or(condition.GetMessage(), condition.GetReason(), "no reason given"))
		}
	}
	// The reply holds the runtime's whole configuration. A few names are read, and nothing else kept.
	if config := reply.GetInfo()["cniconfig"]; config != "" {
		network.Plugins, network.Folders, err = cniPlugins(config)
	}
	return network, err
}

// delegatingPlugins always run their IPAM plugin as a program. Others may name one that they have built in.
var delegatingPlugins = []string{"bridge", "ptp", "macvlan", "ipvlan", "vlan", "host-device"}

// cniPlugins reads go-cni's ConfigResult.
func cniPlugins(config string) (plugins, folders []string, err error) {
	type plugin struct {
		Network struct {
			Type string
			IPAM struct{ Type string }
		}
	}
	var result struct {
		PluginDirs []string
		Networks   []struct{ Config struct{ Plugins []plugin } }
	}
	if err := json.Unmarshal([]byte(config), &result); err != nil {
		return nil, nil, fmt.Errorf("the runtime's CNI configuration: %w", err)
	}
	for _, network := range result.Networks {
		for _, plugin := range network.Config.Plugins {
			plugins = append(plugins, plugin.Network.Type)
			if slices.Contains(delegatingPlugins, plugin.Network.Type) {
				plugins = append(plugins, plugin.Network.IPAM.Type)
			}
		}
	}
	slices.Sort(plugins)
	return values.Filter(slices.Compact(plugins), func(name string) bool { return name != "" }), result.PluginDirs, nil
}
