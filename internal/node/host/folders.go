package host

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
)

// Folders lists what the kubelet still keeps on disk for the pods. A pod whose
// directory could not be read is left out of the map, and the error says why.
func (h *Host) Folders(
	ctx context.Context, kubeletRoot string, uids []types.UID, mounts map[types.UID][]evidence.Mount,
) (map[types.UID]evidence.Folder, error) {
	type state struct {
		pods   string
		claims map[types.UID][]evidence.Claim
	}
	kubelet, err := guarded(ctx, h.files, kubeletRoot, func() (s state, err error) {
		if s.pods, err = h.Resolve(filepath.Join(kubeletRoot, "pods")); err != nil {
			return s, err
		}
		// In the wrong directory, every pod would look clean.
		if _, err = os.Stat(s.pods); err != nil {
			return s, err
		}
		s.claims, err = h.preparedClaims(kubeletRoot)
		return s, err
	})
	if err != nil {
		return nil, err
	}
	folders := make(map[types.UID]evidence.Folder, len(uids))
	var failure error
	for _, uid := range uids {
		folder := filepath.Join(kubelet.pods, string(uid))
		mounted, mountsSeen := mounts[uid]
		volumes, err := guarded(ctx, h.folders, h.onHost(folder), func() ([]evidence.Volume, error) {
			return h.volumes(folder, func(volume string) bool { return mountsSeen && !coversData(mounted, volume) })
		})
		if err != nil {
			failure = err
			continue
		}
		folders[uid] = evidence.Folder{Volumes: volumes, Claims: kubelet.claims[uid]}
	}
	return folders, failure
}

// coversData reports whether a CSI volume is mounted anywhere but in its usual
// place, the directory "mount" beside vol_data.json.
func coversData(mounts []evidence.Mount, volume string) bool {
	return slices.ContainsFunc(mounts, func(m evidence.Mount) bool {
		covers := filepath.Base(m.Path) == volume || filepath.Base(m.Path) == "vol_data.json"
		return m.Plugin == evidence.CSIPlugin && m.Volume == volume && covers
	})
}

func (h *Host) volumes(podFolder string, mayEnter func(volume string) bool) ([]evidence.Volume, error) {
	var volumes []evidence.Volume
	for _, kind := range []string{"volumes", "volumeDevices"} {
		plugins, err := names(filepath.Join(podFolder, kind))
		if err != nil {
			return nil, err
		}
		for _, plugin := range plugins {
			entries, err := names(filepath.Join(podFolder, kind, plugin))
			if err != nil {
				return nil, err
			}
			for _, name := range entries {
				path := filepath.Join(podFolder, kind, plugin, name)
				volume := evidence.Volume{
					Name: name, Plugin: evidence.VolumePlugin(plugin), Path: h.onHost(path), Block: kind == "volumeDevices",
				}
				switch {
				case volume.Plugin == evidence.CSIPlugin && volume.Block:
					volume.Driver = csiDriver(filepath.Join(podFolder, "../../plugins/kubernetes.io/csi/volumeDevices", name, "data"))
				case volume.Plugin == evidence.CSIPlugin && mayEnter(name):
					volume.Driver = csiDriver(path)
				}
				volumes = append(volumes, volume)
			}
		}
	}
	return volumes, nil
}

// volumeData is the kubelet's vol_data.json.
type volumeData struct {
	DriverName   string `json:"driverName"`
	VolumeHandle string `json:"volumeHandle"`
}

func readVolumeData(folder string) (data volumeData, _ error) {
	content, err := os.ReadFile(filepath.Join(folder, "vol_data.json"))
	if err != nil {
		return data, err
	}
	err = json.Unmarshal(content, &data)
	return data, err
}

// csiDriver is empty if vol_data.json is lost, which is itself a cause that the kubelet logs.
func csiDriver(folder string) string {
	data, _ := readVolumeData(folder)
	return text.Excerpt(data.DriverName)
}

// StagedHandle returns the handle of the CSI volume that is staged below a directory of the kubelet, or nothing.
func (h *Host) StagedHandle(ctx context.Context, folder string) (string, error) {
	return guarded(ctx, h.folders, folder, func() (string, error) {
		data, err := readVolumeData(h.direct(folder))
		return data.VolumeHandle, unlessGone(err)
	})
}

// preparedClaims reads the kubelet's checkpoint, which lists a pod until its
// claims are released.
func (h *Host) preparedClaims(kubeletRoot string) (map[types.UID][]evidence.Claim, error) {
	const file = "dra_manager_state"
	content, err := h.readFile(filepath.Join(kubeletRoot, file))
	if err != nil {
		return nil, unlessGone(err)
	}
	var envelope struct{ Data string }
	var checkpoint struct {
		ClaimInfoStateList []struct {
			ClaimName   string
			PodUIDs     map[types.UID]struct{}
			DriverState map[string]struct{}
		}
	}
	// The alpha releases' checkpoints have no Data.
	if err = json.Unmarshal(content, &envelope); err == nil && envelope.Data != "" {
		err = json.Unmarshal([]byte(envelope.Data), &checkpoint)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	claims := map[types.UID][]evidence.Claim{}
	for _, claim := range checkpoint.ClaimInfoStateList {
		for uid := range claim.PodUIDs {
			claims[uid] = append(claims[uid], evidence.Claim{Name: claim.ClaimName, Drivers: slices.Sorted(maps.Keys(claim.DriverState))})
		}
	}
	return claims, nil
}
