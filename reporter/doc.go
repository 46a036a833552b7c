// Package reporter publishes an agent's findings, one file per output: the pod
// condition, the Event, metrics, the log, and the report for a terminal.
//
// JSON and YAML, which the kubectl plugin prints too, are in internal/output
// (encode.go), so that the plugin links none of the agent's outputs.
package reporter
