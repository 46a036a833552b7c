// Command dashboard prints the Grafana dashboard as JSON.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
)

func main() {
	if err := run(os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "dashboard:", err)
		os.Exit(1)
	}
}

func run(out io.Writer) error {
	built, err := fleet().Build()
	if err != nil {
		return err
	}
	// Links to a panel need its ID, which the builders leave unset.
	for i, item := range built.Panels {
		if id := uint32(i + 1); item.Panel != nil {
			item.Panel.Id = &id
		} else {
			item.RowPanel.Id = id
		}
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(built)
}
