package main

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type jsonType string

const (
	objectType  jsonType = "object"
	arrayType   jsonType = "array"
	stringType  jsonType = "string"
	integerType jsonType = "integer"
	booleanType jsonType = "boolean"
)

// schema has no enums, limits or required fields: the report of a newer agent must not be rejected.
type schema struct {
	Type        jsonType           `json:"type"`
	Format      string             `json:"format,omitempty"`
	Description string             `json:"description,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Values      *schema            `json:"additionalProperties,omitempty"`
}

// schemaOf describes the JSON encoding of a type.
func (d docs) schemaOf(typ reflect.Type) (s *schema, err error) {
	switch typ {
	case reflect.TypeFor[time.Time]():
		return &schema{Type: stringType, Format: "date-time"}, nil
	case reflect.TypeFor[metav1.ObjectMeta]():
		return &schema{Type: objectType}, nil // the API server allows nothing more here
	}
	s = &schema{Description: d.ofType(typ)}
	switch typ.Kind() {
	case reflect.Pointer:
		return d.schemaOf(typ.Elem())
	case reflect.String:
		s.Type = stringType
	case reflect.Bool:
		s.Type = booleanType
	case reflect.Int, reflect.Int32, reflect.Int64:
		s.Type = integerType
	case reflect.Slice:
		s.Type = arrayType
		s.Items, err = d.schemaOf(typ.Elem())
	case reflect.Map:
		s.Type = objectType
		s.Values, err = d.schemaOf(typ.Elem())
	case reflect.Struct:
		s.Type, s.Properties = objectType, map[string]*schema{}
		err = d.addFields(s, typ)
	default:
		err = fmt.Errorf("%s has no schema", typ)
	}
	return s, err
}

func (d docs) addFields(s *schema, typ reflect.Type) error {
	for field := range typ.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "-" || !field.IsExported():
			continue
		case name == "" && field.Anonymous:
			if err := d.addFields(s, field.Type); err != nil {
				return err
			}
			continue
		case name == "":
			return fmt.Errorf("%s.%s has no JSON name", typ, field.Name)
		}
		property, err := d.schemaOf(field.Type)
		if err != nil {
			return err
		}
		property.Description = d.ofField(typ, field)
		s.Properties[name] = property
	}
	return nil
}
