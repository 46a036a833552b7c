package compat

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// savedReport holds a NodeReport that the agent of d835668 wrote to a real API server, and the objects that it is about.
const savedReport = "testdata/nodereport-v1alpha1"

func TestASavedNodeReportStillOpensWhole(t *testing.T) {
	recordings(t, savedReport)
	original := read(t, filepath.Join(savedReport, "nodereport.json"))
	encoded, err := json.Marshal(decode[api.NodeReport](t, original))
	must(t, err)
	before, after := surface{}, surface{}
	before.addLeaves("", json.RawMessage(original))
	after.addLeaves("", encoded)
	for _, fact := range after.lacks(before) {
		t.Errorf("the report loses %s", fact)
	}

	want := decode[struct{ Status report }](t, original).Status.Findings
	got := decode[report](t, run(t, withReport+"-A -o json").stdout).Findings
	// No condition has a stage or a culprit, so these show that the report was used.
	byName := cmpopts.SortSlices(func(a, b finding) bool { return a.Name < b.Name })
	if diff := cmp.Diff(want, got, byName); diff != "" || len(want) == 0 {
		t.Errorf("the plugin shows other findings (-written +shown):\n%s", diff)
	}
}

// openAPISchema is the part of a CRD's schema that names fields. The API server drops any field that it lacks.
type openAPISchema struct {
	Type       string                   `json:"type"`
	Properties map[string]openAPISchema `json:"properties"`
	Items      *openAPISchema           `json:"items"`
}

func (s surface) addFields(path string, schema openAPISchema) {
	s.add(path, schema.Type)
	for name, property := range schema.Properties {
		s.addFields(path+"."+name, property)
	}
	if schema.Items != nil {
		s.addFields(path+"[]", *schema.Items)
	}
}

func TestNodeReportFields(t *testing.T) {
	var crd struct {
		Spec struct {
			Versions []struct {
				Name   string
				Schema struct{ OpenAPIV3Schema openAPISchema }
			}
		}
	}
	must(t, yaml.Unmarshal([]byte(read(t, filepath.Join(root, "deploy/helm/pastgrace/files/nodereports.yaml"))), &crd))
	facts := surface{}
	for _, version := range crd.Spec.Versions {
		facts.addFields(version.Name+" ", version.Schema.OpenAPIV3Schema)
	}
	facts.mustKeep(t, "nodereport")
}
