package compat

import (
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"
)

// Users route and silence alerts by their names and severities.
func TestAlerts(t *testing.T) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert  string
				Labels struct{ Severity string }
			}
		}
	}
	must(t, yaml.Unmarshal([]byte(read(t, filepath.Join(root, "deploy/monitoring/alerts.yaml"))), &file))
	facts := surface{}
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			if rule.Alert != "" {
				facts.add(rule.Alert, "is", rule.Labels.Severity)
			}
		}
	}
	facts.mustKeep(t, "alerts")
}
