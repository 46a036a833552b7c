package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/pastgrace/pastgrace/test/lab"
)

// One pod serves these CSI drivers. They repeat manifests/csi-drivers.yaml.
const (
	stagedDriver   = "staged.example.com"
	nestedDriver   = "nested.example.com"
	unstagedDriver = "unstaged.example.com"
)

const csiDrivers manifest = "csi-drivers"

// driver is the CSI driver that mounts this kind of volume, if any does.
func (k VolumeKind) driver() string {
	return map[VolumeKind]string{
		CSIVolume: stagedDriver, InlineCSI: stagedDriver, CSIBlock: stagedDriver, NestedCSI: nestedDriver, UnstagedCSI: unstagedDriver,
	}[k]
}

// startDriverPod starts the CSI drivers of the faults that do not uninstall theirs. The pod stays until the lab ends.
func startDriverPod(ctx context.Context, t *Trial) error {
	if err := csiDrivers.apply()(ctx, t); err != nil {
		return err
	}
	return lab.Eventually(ctx, patience, func() error {
		var node storagev1.CSINode
		err := t.lab.Core.RESTClient().Get().AbsPath("/apis/storage.k8s.io/v1/csinodes", lab.NodeName).Do(ctx).Into(&node)
		for _, name := range []string{stagedDriver, nestedDriver, unstagedDriver} {
			if !slices.ContainsFunc(node.Spec.Drivers, func(driver storagev1.CSINodeDriver) bool { return driver.Name == name }) {
				return errors.Join(fmt.Errorf("%s has not registered", name), err)
			}
		}
		return nil
	})
}
