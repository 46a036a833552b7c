package dump

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/profiles"
	"github.com/pastgrace/pastgrace/internal/values"
)

// redactor takes out of an object what may be a credential. The rules read none of it.
type redactor struct {
	// names holds those of the saved objects, which a custom resource may refer to, and declared the fields that profiles read.
	names    sets.Set[string]
	declared sets.Set[profiles.Field]
}

func newRedactor(objects []cluster.Object, known profiles.Set) redactor {
	return redactor{sets.New(values.Map(objects, func(o cluster.Object) string { return o.Name })...), sets.New(known.Fields()...)}
}

var (
	// droppedField matches the fields in which credentials are passed, in any kind. In managed fields, the keys below
	// a field of the spec can repeat its values. The field's own key stays, since it dates a cordon or a Lease's renewal.
	droppedField = regexp.MustCompile(`\.(env|envFrom|mountOptions|flexVolume\.options|managedFields\.fieldsV1\.f:spec\.f:[^.]*\..*)$`)
	// readField matches the fields of a custom resource that the rules read whatever their value.
	readField = regexp.MustCompile(`^(metadata\..*|spec\.(providerID|cidrs|deletionPolicy|driver|lifecycleHooks\..*)|` +
		`status\.(conditions\..*|message|failureMessage|errorMessage|error\.message|providerID|nodeName|loadBalancer\..*)|` +
		`.*\.(name|namespace|kind|group|apiGroup|apiVersion)|status\..*\.id)$`)
	// readAnnotation matches the keys of Kubernetes, Helm and the drainers.
	readAnnotation = regexp.MustCompile(`^([^/]*\.)?(kubernetes\.io|k8s\.io|x-k8s\.io|helm\.sh|karpenter\.sh|openshift\.io)/`)
	// copyingAnnotation matches those of them that repeat a manifest or a command line.
	copyingAnnotation = regexp.MustCompile(`/(last-applied-configuration|change-cause)$`)
)

const redacted = `"(redacted)"`

func (r redactor) bodyOf(object cluster.Object) (json.RawMessage, error) {
	if object.Typed == nil {
		return nil, nil
	}
	if set := cluster.As[appsv1.DaemonSet](object); set != nil {
		object.Typed = withoutArguments(set)
	}
	body, err := object.JSON()
	if err != nil {
		return nil, err
	}
	return r.redact(body, "", object.Kind == object.Kind.Generic() && object.Kind.IsCustom())
}

// withoutArguments keeps only the arguments by which an agent, and its dry run, are recognised.
func withoutArguments(set *appsv1.DaemonSet) *appsv1.DaemonSet {
	set = set.DeepCopy()
	spec := &set.Spec.Template.Spec
	spec.InitContainers = nil
	for i, c := range spec.Containers {
		arguments := values.Filter(slices.Concat(c.Command, c.Args), func(word string) bool { return word == "agent" || strings.HasPrefix(word, "--dry-run") })
		spec.Containers[i] = corev1.Container{Name: c.Name, Image: c.Image, Command: values.First(c.Command, 1), Args: arguments}
	}
	return set
}

// redact keeps a text of a custom resource only if it is known to be needed, since any field of one can hold a credential.
func (r redactor) redact(value json.RawMessage, path string, custom bool) (_ json.RawMessage, err error) {
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	var text string
	switch {
	case value[0] == '{' && json.Unmarshal(value, &fields) == nil:
		maps.DeleteFunc(fields, func(name string, value json.RawMessage) bool { return isDropped(path, name, value) })
		for name := range fields {
			if fields[name], err = r.redact(fields[name], strings.TrimPrefix(path+"."+name, "."), custom); err != nil {
				return nil, err
			}
		}
		return json.Marshal(fields)
	case value[0] == '[' && json.Unmarshal(value, &items) == nil:
		for i := range items {
			if items[i], err = r.redact(items[i], path, custom); err != nil {
				return nil, err
			}
		}
		return json.Marshal(items)
	case custom && json.Unmarshal(value, &text) == nil && !r.isNeeded(path, text):
		return json.RawMessage(redacted), nil
	}
	return value, nil
}

func isDropped(path, name string, value json.RawMessage) bool {
	switch {
	case strings.HasSuffix(path, ".annotations"):
		// An annotation with structure is a copy of the object, or of its configuration.
		return !readAnnotation.MatchString(name) || copyingAnnotation.MatchString(name) || strings.ContainsAny(string(value), `{\`)
	case strings.HasSuffix(path, ".volumeAttributes"):
		return name != "server" && name != "share"
	}
	return droppedField.MatchString(path + "." + name)
}

func (r redactor) isNeeded(path, text string) bool {
	_, notTime := time.Parse(time.RFC3339, text)
	return text == "" || notTime == nil || r.names.Has(text) || r.declared.Has(profiles.Field(path)) || readField.MatchString(path)
}
