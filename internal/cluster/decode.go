package cluster

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

// Decode reads an object from JSON. One whose metadata alone is sound comes back with its Err set.
func Decode(kind Kind, data []byte) (Object, error) {
	var failure error
	if !kind.MetadataOnly() {
		whole, err := decodeAs(kind.goType, data)
		if failure = err; err == nil {
			return NewObject(kind, whole), nil
		}
	}
	metadata, err := decodeAs(reflect.TypeFor[metav1.PartialObjectMetadata](), data)
	if err != nil {
		return Object{}, err
	}
	object := NewObject(kind.Metadata(), metadata)
	object.Err = failure
	return object, nil
}

// decisive matches the fields from which rules conclude. A value there that does not decode is an error, since its absence
// would read as a fact. Anywhere else it is dropped.
var decisive = regexp.MustCompile(`^\.(` + strings.Join([]string{
	`metadata(\.(name|namespace|uid|deletionTimestamp|deletionGracePeriodSeconds|finalizers|ownerReferences)\b.*)?`,
	`spec(\.(nodeName|finalizers|taints|unschedulable|renewTime|replicas|selector|claimRef|service|source)\b.*)?`,
	`spec\.volumes(\.name|\.persistentVolumeClaim.*|\.ephemeral)?`,
	`status(\.(phase|disruptionsAllowed|readyReplicas|numberReady|findings)\b.*)?`,
	`status\.conditions(\.type|\.status)?`,
	`status\.\w*[cC]ontainerStatuses(\.state(\.\w+)?)?`,
	`(involvedObject|regarding|webhooks|endpoints)\b.*`,
}, "|") + `)$`)

// decodeAs forgives what support bundles and anonymisers do to an object: a number for a string, or "null" for a null.
func decodeAs(goType reflect.Type, data []byte) (metav1.Object, error) {
	object := reflect.New(goType).Interface().(metav1.Object)
	if json.Unmarshal(data, object) == nil {
		return object, nil
	}
	mended, err := fit(data, goType, "")
	if err != nil {
		return nil, err
	}
	object = reflect.New(goType).Interface().(metav1.Object)
	return object, json.Unmarshal(mended, object)
}

var null = stdjson.RawMessage("null")

// fit returns a value in a form that decodes into a Go type. path holds the names of the fields above it.
func fit(value stdjson.RawMessage, goType reflect.Type, path string) (stdjson.RawMessage, error) {
	err := json.Unmarshal(value, reflect.New(goType).Interface())
	for goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	decodesItself := reflect.PointerTo(goType).Implements(reflect.TypeFor[stdjson.Unmarshaler]())
	isObject, isArray := bytes.HasPrefix(value, []byte("{")), bytes.HasPrefix(value, []byte("["))
	switch kind := goType.Kind(); {
	case err == nil:
		return value, nil
	case string(value) == `"null"`:
		return null, nil
	case decodesItself:
	case kind == reflect.String && !isObject && !isArray:
		return stdjson.RawMessage(strconv.Quote(string(value))), nil
	case isObject && (kind == reflect.Struct || kind == reflect.Map):
		return fitMembers(value, goType, path)
	case isArray && kind == reflect.Slice:
		return fitElements(value, goType.Elem(), path)
	}
	if decisive.MatchString(path) {
		return nil, fmt.Errorf("%s: %w", path[1:], err)
	}
	return null, nil
}

func fitMembers(value stdjson.RawMessage, goType reflect.Type, path string) (stdjson.RawMessage, error) {
	var members map[string]stdjson.RawMessage
	err := json.Unmarshal(value, &members)
	for name, member := range members {
		if memberType := typeOfMember(goType, name); memberType != nil && err == nil {
			members[name], err = fit(member, memberType, path+"."+name)
		}
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(members)
}

func fitElements(value stdjson.RawMessage, elementType reflect.Type, path string) (stdjson.RawMessage, error) {
	var elements []stdjson.RawMessage
	err := json.Unmarshal(value, &elements)
	for i := 0; i < len(elements) && err == nil; i++ {
		elements[i], err = fit(elements[i], elementType, path)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(elements)
}

// typeOfMember returns nil for a member that the type does not have.
func typeOfMember(goType reflect.Type, name string) reflect.Type {
	if goType.Kind() == reflect.Map {
		return goType.Elem()
	}
	for field := range goType.Fields() {
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if tag == name {
			return field.Type
		}
		if tag == "" && field.Anonymous && field.Type.Kind() == reflect.Struct {
			if inlined := typeOfMember(field.Type, name); inlined != nil {
				return inlined
			}
		}
	}
	return nil
}
