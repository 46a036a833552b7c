package host

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
)

// rootfsPath matches a container's root filesystem in containerd's bundle folder.
var rootfsPath = regexp.MustCompile(`/([0-9a-f]{64})/rootfs(?:/|$)`)

// reference is a path that a process keeps open.
type reference struct{ through, path string }

func (s *helperSearch) addHolder(ctx context.Context, process task) {
	const holdersShown = 8
	if process.PID == s.Kubelet || process.PID == s.Runtime || process.inKernel() {
		return
	}
	folder := s.direct("proc", process.PID.String())
	references, err := guarded(ctx, s.tasks, fmt.Sprintf("the open files of PID %d", process.PID), func() ([]reference, error) {
		return podReferences(folder)
	})
	s.noteOf(process, err)
	if len(references) > 0 {
		process.Thread = s.detailed(ctx, process.Thread)
	}
	for _, ref := range references {
		holder := evidence.Holder{Thread: process.Thread, Through: ref.through}
		uid, mount, inVolume := volumeAt(ref.path)
		if inVolume {
			holder.Volume = mount.Volume
		} else if match := rootfsPath.FindStringSubmatch(ref.path); match != nil {
			holder.Rootfs = evidence.ContainerID(match[1])
			uid = s.owners[holder.Rootfs]
		}
		if helpers := s.found[uid]; helpers != nil && len(helpers.Holders) < holdersShown && !slices.Contains(helpers.Holders, holder) {
			helpers.Holders = append(helpers.Holders, holder)
		}
	}
}

// podReferences only reads links: following one would touch the filesystem behind it.
func podReferences(processFolder string) (references []reference, failure error) {
	add := func(through, link string) {
		path, err := os.Readlink(processFolder + link)
		failure = cmp.Or(failure, unlessGone(err))
		if strings.Contains(path, "/pods/") || strings.Contains(path, "/rootfs") {
			references = append(references, reference{through, strings.TrimSuffix(path, " (deleted)")})
		}
	}
	add("working directory", "/cwd")
	add("root directory", "/root")
	add("executable", "/exe")
	descriptors, err := names(processFolder + "/fd")
	for _, descriptor := range descriptors {
		add("open file", "/fd/"+descriptor)
	}
	return references, cmp.Or(err, failure)
}
