// Command outsider uses the public packages from a module of its own.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/pastgrace/pastgrace/agent"
	"github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/cri"
	"github.com/pastgrace/pastgrace/evidence"
)

func main() {
	var document v1alpha1.Document
	must(json.NewDecoder(os.Stdin).Decode(&document))
	finding := document.Findings[0]
	fmt.Println("finding:", finding.Reason == v1alpha1.RuntimeShimUnresponsive, finding.ForceDelete)

	data, err := os.ReadFile(os.Args[1])
	must(err)
	saved, err := evidence.Unmarshal(data)
	must(err)
	options := agent.Options{NodeName: saved.Node, StuckAfter: saved.StuckAfter.Duration}
	fmt.Println("evidence:", options.NodeName, options.StuckAfter)

	runtime, _, err := cri.Snapshot(context.Background(), cri.Query{Socket: os.Args[2]})
	must(err)
	fmt.Println("runtime answers:", runtime.Answers())
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
