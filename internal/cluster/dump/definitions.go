package dump

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// checkDefinitions refuses a CustomResourceDefinition whose kind has been mistyped. It would seem to have no instances.
func checkDefinitions(s *cluster.Snapshot) error {
	kinds := s.Kinds()
	for _, definition := range cluster.AllAs[cluster.Definition](s.Select(cluster.Query{Kind: cluster.Definitions})) {
		name := definition.Spec.Names.Kind
		if name != "" && len(validation.IsDNS1035Label(strings.ToLower(name))) > 0 {
			return fmt.Errorf("CustomResourceDefinition %s: spec.names.kind %q is no name of a kind", definition.Name, name)
		}
		for _, kind := range kinds {
			if kind.Group == definition.Spec.Group && kind.Kind != name && strings.EqualFold(kind.Kind, name) {
				return fmt.Errorf("CustomResourceDefinition %s: spec.names.kind is %q, and its instances have %q", definition.Name, name, kind.Kind)
			}
		}
	}
	return nil
}
