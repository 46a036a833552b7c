// Command props plays the third parties that faults need on the lab's node.
package main

import (
	"context"
	"log"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"
)

var roles = map[string]func(ctx context.Context, argument string) error{
	"csi-driver":        serveCSI,
	"dra-driver":        serveDRA,
	"hung-fuse":         serveHungFUSE,
	"write-in-thread":   writeInThread,
	"foreign-container": startForeignContainer,
	"seal":              holdSealedCopy,
	"hold-descriptors":  holdDescriptors,

	"beat-by-path":       beatByPath,
	"beat-by-descriptor": beatByDescriptor,
	"beat-by-directory":  beatByDirectory,
	"beat-by-map":        beatByMap,
	"beat-as-zombie":     beatAsZombie,
	"beat-in-cold-map":   beatInColdMap,
	"read-directly":      readDirectly,
	"dirty-page":         dirtyPage,
}

func main() {
	if len(os.Args) != 3 || roles[os.Args[1]] == nil {
		log.Fatalf("usage: props ROLE ARGUMENT, where ROLE is one of %v", slices.Sorted(maps.Keys(roles)))
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	err := roles[os.Args[1]](ctx, os.Args[2])
	stop()
	if err != nil {
		log.Fatal(err)
	}
}
