package forecast

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/pastgrace/pastgrace/internal/triage"
)

const manifestLimit = 64 << 20

// document is an object of a manifest, or a list of them.
type document struct {
	metav1.PartialObjectMetadata
	Items []document `json:"items"`
}

// FromManifest asks about the objects in YAML or JSON. defaults has the namespace for those that name none.
func FromManifest(input io.Reader, defaults triage.Scope) (Question, error) {
	q := Question{FromManifest: true}
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), manifestLimit+1))
	if err != nil {
		return q, err
	}
	if len(content) > manifestLimit {
		return q, fmt.Errorf("it is larger than the limit of %d MiB", manifestLimit>>20)
	}
	byHelm := bytes.Contains(content, []byte("# Source: "))
	for decoder, number := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(content), 4096), 1; ; number++ {
		var next *document
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF) && len(q.Subjects) == 0:
			return q, errors.New("it has no objects that would be deleted; the command that printed it may have failed")
		case errors.Is(err, io.EOF):
			return q, nil
		case err != nil:
			return q, fmt.Errorf("document %d is not a Kubernetes object: %w", number, err)
		case next != nil:
			if err := q.add(*next, defaults, byHelm); err != nil {
				return q, fmt.Errorf("document %d: %w", number, err)
			}
		}
	}
}

func (q *Question) add(d document, scope triage.Scope, byHelm bool) error {
	group := d.GroupVersionKind().Group
	scope.Type, scope.Name, scope.Namespace = strings.TrimSuffix(strings.ToLower(d.Kind)+"."+group, "."), d.Name, cmp.Or(d.Namespace, scope.Namespace)
	switch {
	case strings.HasSuffix(d.Kind, "List") && d.Name == "":
		for _, item := range d.Items {
			if err := q.add(item, scope, byHelm); err != nil {
				return err
			}
		}
	case d.APIVersion == "" || d.Kind == "" || d.Name == "":
		return errors.New("an object lacks its apiVersion, kind or metadata.name")
	case byHelm && d.Annotations["helm.sh/resource-policy"] == "keep":
		q.Kept = append(q.Kept, scope.Type+"/"+d.Name)
	default:
		q.Subjects = append(q.Subjects, scope)
	}
	return nil
}
