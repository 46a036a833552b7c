package cluster

import (
	stdjson "encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

// Decode reads an object from JSON. If only its metadata is valid, the object is returned with Err set.
func Decode(kind Kind, data []byte) (Object, error) {
	var failure error
	if !kind.MetadataOnly() {
		typed, err := decodeLeniently(func() metav1.Object { return reflect.New(kind.goType).Interface().(metav1.Object) }, data)
		if failure = err; err == nil {
			object := NewObject(kind, typed)
			if kind == kind.Generic() && kind.IsCustom() {
				object.content = contentOf(data, object.Deleting())
			}
			return object, nil
		}
	}
	metadata, err := decodeLeniently(func() metav1.Object { return &metav1.PartialObjectMetadata{} }, data)
	if err != nil {
		return Object{}, err
	}
	object := NewObject(kind.Metadata(), metadata)
	object.Err = failure
	return object, nil
}

// requiredField matches the fields that rules draw conclusions from. An invalid value there is an error, because
// dropping it would change the answer. An invalid value anywhere else is dropped.
var requiredField = regexp.MustCompile(`^\.(` + strings.Join([]string{
	`metadata(\.(name|namespace|uid|deletionTimestamp|deletionGracePeriodSeconds|finalizers|ownerReferences)\b.*)?`,
	`spec(\.(nodeName|finalizers|taints|unschedulable|renewTime|replicas|selector|claimRef|service|source)\b.*)?`,
	`spec\.volumes(\.name|\.persistentVolumeClaim.*|\.ephemeral)?`,
	`status(\.(phase|disruptionsAllowed|readyReplicas|numberReady|findings)\b.*)?`,
	`status\.conditions(\.type|\.status)?`,
	`status\.\w*[cC]ontainerStatuses(\.state(\.\w+)?)?`,
	`(involvedObject|regarding|webhooks|endpoints)\b.*`,
}, "|") + `)$`)

// decodeLeniently accepts two things that the standard decoder rejects: Rancher's support bundles write "null" for a
// null, and anonymized must-gathers have numbers where the schema has strings.
func decodeLeniently(newObject func() metav1.Object, data []byte) (metav1.Object, error) {
	if object := newObject(); json.Unmarshal(data, object) == nil {
		return object, nil
	}
	data, err := repair(data, "", func(value string) error { return json.Unmarshal([]byte(value), newObject()) })
	if err != nil {
		return nil, err
	}
	object := newObject()
	return object, json.Unmarshal(data, object)
}

// repair returns a valid replacement for the value at a path. try decodes an object that has only a value at that path.
func repair(value []byte, path string, try func(value string) error) (_ []byte, err error) {
	var fields map[string]stdjson.RawMessage
	var elements []stdjson.RawMessage
	invalid, quoted := try(string(value)), strconv.Quote(string(value))
	switch {
	case invalid == nil:
		return value, nil
	case string(value) == `"null"`:
		return []byte("null"), nil
	case json.Unmarshal(value, &fields) == nil && try("{}") == nil:
		for name := range fields {
			key, _ := json.Marshal(name) // a string always encodes
			tryField := func(value string) error { return try("{" + string(key) + ":" + value + "}") }
			if fields[name], err = repair(fields[name], path+"."+name, tryField); err != nil {
				return nil, err
			}
		}
		return json.Marshal(fields)
	case json.Unmarshal(value, &elements) == nil && try("[]") == nil:
		for i := range elements {
			if elements[i], err = repair(elements[i], path, func(value string) error { return try("[" + value + "]") }); err != nil {
				return nil, err
			}
		}
		return json.Marshal(elements)
	case !strings.ContainsAny(string(value), `"[{`) && try(quoted) == nil:
		return []byte(quoted), nil
	case path == "":
		return nil, invalid
	case requiredField.MatchString(path):
		return nil, fmt.Errorf("%s: %w", path[1:], invalid)
	}
	return []byte("null"), nil
}
