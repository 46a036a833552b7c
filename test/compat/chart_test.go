//go:build integration

package compat

import (
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

var chart = filepath.Join(root, "deploy", "helm", "pastgrace")

func helm(t *testing.T, args ...string) string {
	t.Helper()
	path, err := toolbox.Path(t.Context(), toolbox.Helm)
	must(t, err)
	output, err := toolbox.Output(toolbox.Command(t.Context(), append([]string{path}, args...)...))
	must(t, err)
	return output
}

// valuesSchema is the part of a JSON schema that names values.
type valuesSchema struct {
	Properties map[string]valuesSchema `json:"properties"`
}

func (s surface) addSchema(path string, schema valuesSchema) {
	for name, property := range schema.Properties {
		s.add("schema", path+"."+name)
		s.addSchema(path+"."+name, property)
	}
}

func TestChartValues(t *testing.T) {
	values, err := yaml.YAMLToJSON([]byte(helm(t, "show", "values", chart)))
	must(t, err)
	facts := surface{}
	facts.addJSON(t, "values", string(values))
	facts.addSchema("", decode[valuesSchema](t, read(t, filepath.Join(chart, "values.schema.json"))))
	facts.mustKeep(t, "chart")
}

func TestChartTakesTheReleasedValuesFile(t *testing.T) {
	for _, values := range []string{"testdata/values.yaml", "testdata/values-d835668.yaml"} {
		if helm(t, "template", "pastgrace", chart, "--kube-version", "1.34.0", "--values", values) == "" {
			t.Errorf("the chart renders nothing with %s", values)
		}
	}
}
