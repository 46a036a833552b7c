package faults

import (
	"context"
	"embed"
	"encoding/json"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/pastgrace/pastgrace/test/lab"
)

//go:embed manifests
var manifests embed.FS

// manifest names a file in manifests/. It may use $FAULT, $NAMESPACE, $NODE,
// $CONTROL_PLANE and $POD_TEMPLATE.
type manifest string

func (m manifest) apply(options ...podOption) Step {
	return m.forEach(options, func(ctx context.Context, client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		_, err := client.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: "faults", Force: true})
		return err
	})
}

func (m manifest) remove() Step {
	return m.forEach(nil, func(ctx context.Context, client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		return ignoreNotFound(client.Delete(ctx, object.GetName(), metav1.DeleteOptions{}))
	})
}

func (m manifest) forEach(options []podOption, act func(context.Context, dynamic.ResourceInterface, *unstructured.Unstructured) error) Step {
	return func(ctx context.Context, t *Trial) error {
		text, err := m.render(t, t.newPod(options...))
		if err != nil {
			return err
		}
		for document := range strings.SplitSeq(text, "\n---\n") {
			object := &unstructured.Unstructured{}
			if err := yaml.Unmarshal([]byte(document), object); err != nil {
				return err
			}
			resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
			if err := act(ctx, t.lab.Dynamic.Resource(resource).Namespace(object.GetNamespace()), object); err != nil {
				return err
			}
		}
		return nil
	}
}

func (m manifest) render(t *Trial, pod *v1.Pod) (string, error) {
	text, err := manifests.ReadFile("manifests/" + string(m) + ".yaml")
	if err != nil {
		return "", err
	}
	template, err := json.Marshal(v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec})
	return strings.NewReplacer("$FAULT", t.Fault.Name, "$NAMESPACE", t.Namespace, "$NODE", lab.NodeName,
		"$CONTROL_PLANE", lab.ControlPlaneAddress, "$POD_TEMPLATE", string(template)).Replace(string(text)), err
}
