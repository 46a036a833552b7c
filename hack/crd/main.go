// Command crd prints the spec of the CustomResourceDefinition of NodeReports. Run it from the repository's root.
package main

import (
	"log"
	"os"
	"reflect"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/pastgrace/pastgrace/api/v1alpha1"
)

type definition struct {
	Group    string    `json:"group"`
	Scope    string    `json:"scope"`
	Names    names     `json:"names"`
	Versions []version `json:"versions"`
}

type names struct {
	Kind     string `json:"kind"`
	ListKind string `json:"listKind"`
	Plural   string `json:"plural"`
	Singular string `json:"singular"`
}

type version struct {
	Name         string   `json:"name"`
	Served       bool     `json:"served"`
	Storage      bool     `json:"storage"`
	Columns      []column `json:"additionalPrinterColumns"`
	Subresources struct {
		Status struct{} `json:"status"`
	} `json:"subresources"`
	Validation struct {
		Schema *schema `json:"openAPIV3Schema"`
	} `json:"schema"`
}

type column struct {
	Name string   `json:"name"`
	Type jsonType `json:"type"`
	Path string   `json:"jsonPath"`
}

var columns = []column{
	{"Stuck", integerType, ".status.stuck"},
	{"Reason", stringType, ".status.firstReason"},
	{"Failing", stringType, ".status.failingSources"},
	{"Version", stringType, ".status.agentVersion"},
	{"Age", "date", ".metadata.creationTimestamp"},
}

func main() {
	spec, err := generate("api/v1alpha1")
	if err == nil {
		_, err = os.Stdout.Write(spec)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// generate returns only the spec, since the chart supplies the labels.
func generate(sourceDir string) ([]byte, error) {
	docs, err := readDocs(sourceDir)
	if err != nil {
		return nil, err
	}
	v := version{Name: v1alpha1.Version, Served: true, Storage: true, Columns: columns}
	if v.Validation.Schema, err = docs.schemaOf(reflect.TypeFor[v1alpha1.NodeReport]()); err != nil {
		return nil, err
	}
	const kind = v1alpha1.NodeReportKind
	return yaml.Marshal(map[string]definition{"spec": {
		Group:    v1alpha1.Group,
		Scope:    "Cluster",
		Names:    names{Kind: kind, ListKind: kind + "List", Plural: v1alpha1.NodeReportResource, Singular: strings.ToLower(kind)},
		Versions: []version{v},
	}})
}
