package v1alpha1_test

import (
	"encoding/json"
	"fmt"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// Decode what `kubectl pastgrace -o json` or `pastgrace check -o json` prints.
func Example() {
	const printed = `{"schemaVersion": 1, "findings": [{
		"kind": "Pod", "namespace": "shop", "name": "db-0", "blocker": "Runtime", "reason": "RuntimeProcessUnkillable",
		"culprit": {"kind": "process", "name": "postgres", "pid": 4121}, "forceDelete": "unsafe"}]}`

	var document api.Document
	if err := json.Unmarshal([]byte(printed), &document); err != nil {
		fmt.Println(err)
	}
	for _, finding := range document.Findings {
		if finding.Blocked() && !finding.ForceDelete.Reassures() {
			fmt.Printf("%s waits for %s: %s\n", finding.Name, finding.Culprit.Name, finding.ForceDelete.Meaning())
		}
	}
	// Output: db-0 waits for postgres: the pod may still be running or writing to its volumes
}
