package survivors

import (
	"path"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/node/host"
)

// place is a file or directory, named so that every mount of it gives the same.
type place struct {
	filesystem filesystem
	path       string
}

// filesystem is a device or, since one export can be mounted as several devices, a server.
type filesystem struct {
	device evidence.Device
	server string
}

func onDevice(device evidence.Device, path string) place {
	return place{filesystem{device: device}, path}
}

func onServer(server, export string) place {
	return place{filesystem{server: strings.Trim(server, "[]")}, path.Join("/", export)}
}

func (p place) holds(other place) bool {
	return p.filesystem == other.filesystem && host.Within(other.path, p.path)
}

// below is what is left of a path beneath a directory. It is empty if a rename has come between the two reads.
func below(path, folder string) string {
	if !host.Within(path, folder) {
		return ""
	}
	return strings.TrimPrefix(path, folder)
}

// placesOf names what is at a path in a mount.
func placesOf(mount host.Mount, at string) []place {
	inside := path.Join(mount.Root, below(at, mount.Point))
	server, export, remote := evidence.Export(mount.Type, mount.Source)
	if !remote {
		return []place{onDevice(mount.Device, inside)}
	}
	inside = path.Join(export, inside)
	if mount.Tunnel {
		return []place{onDevice(mount.Device, inside)}
	}
	places := []place{onDevice(mount.Device, inside), onServer(server, inside)}
	if mount.Address != "" {
		places = append(places, onServer(mount.Address, inside))
	}
	return places
}
