package v1alpha1

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
)

// populate gives every slice, map and pointer below a value one element.
func populate(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				populate(value)
			}
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		populate(v.Index(0))
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.Zero(v.Type().Key()), reflect.Zero(v.Type().Elem()))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		populate(v.Elem())
	default:
	}
}

func requireUnshared(t *testing.T, path string, a, b reflect.Value) {
	switch a.Kind() {
	case reflect.Struct:
		for field := range a.Type().Fields() {
			if field.IsExported() {
				requireUnshared(t, path+"."+field.Name, a.FieldByIndex(field.Index), b.FieldByIndex(field.Index))
			}
		}
	case reflect.Slice, reflect.Map, reflect.Pointer:
		switch {
		case a.UnsafePointer() == b.UnsafePointer():
			t.Errorf("a copy shares %s with its original: clone it in nodereport_copy.go", path)
		case a.Kind() == reflect.Slice:
			requireUnshared(t, path+"[0]", a.Index(0), b.Index(0))
		case a.Kind() == reflect.Pointer:
			requireUnshared(t, path, a.Elem(), b.Elem())
		}
	default:
	}
}

func TestACopyOfAReportSharesNothing(t *testing.T) {
	var list NodeReportList
	populate(reflect.ValueOf(&list).Elem())
	clone := list.DeepCopyObject()
	if !reflect.DeepEqual(&list, clone) {
		t.Fatalf("the copy of %+v is %+v", list, clone)
	}
	requireUnshared(t, "list", reflect.ValueOf(&list), reflect.ValueOf(clone))
}

func TestASchemeDecodesAReportOfALaterAgent(t *testing.T) {
	scheme := runtime.NewScheme()
	if err := AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	object, err := runtime.Decode(serializer.NewCodecFactory(scheme).UniversalDeserializer(), []byte(`{
		"apiVersion": "pastgrace.github.io/v1alpha1", "kind": "NodeReport", "metadata": {"name": "worker-1"},
		"status": {"stuck": 1, "later": true, "findings": [{"name": "db-0", "reason": "LaterReason"}]}}`))
	if err != nil {
		t.Fatal(err)
	}
	report, isReport := object.(*NodeReport)
	if !isReport || report.Name != "worker-1" || report.Status.Stuck != 1 || report.Status.Findings[0].Reason != "LaterReason" {
		t.Errorf("decoded %+v", object)
	}
}
