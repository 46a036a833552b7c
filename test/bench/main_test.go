//go:build bench

package bench

import (
	"errors"
	"flag"
	"log"
	"testing"

	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/simnode"
)

var cluster *simnode.Cluster

func TestMain(m *testing.M) {
	// Most measurements are long waits, and all but one are of the agent's own CPU time or memory.
	err := flag.Set("test.parallel", "8")
	if err := errors.Join(err, simnode.Main(m, controlplane.Options{}, &cluster)); err != nil {
		log.Fatal(err)
	}
	printFigures()
}
