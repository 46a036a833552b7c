package text

import "reflect"

// Rewrite returns a deep copy of a document in which edit has replaced every exported string.
func Rewrite[D any](document D, edit func(string) string) D {
	rewrite(reflect.ValueOf(&document).Elem(), edit)
	return document
}

func rewrite(value reflect.Value, edit func(string) string) {
	if value.IsZero() {
		return
	}
	rewritten := func(element reflect.Value) reflect.Value {
		clone := reflect.New(element.Type()).Elem()
		clone.Set(element)
		rewrite(clone, edit)
		return clone
	}
	switch value.Kind() {
	case reflect.String:
		value.SetString(edit(value.String()))
	case reflect.Pointer:
		value.Set(rewritten(value.Elem()).Addr())
	case reflect.Struct:
		for i := range value.NumField() {
			if value.Field(i).CanSet() {
				rewrite(value.Field(i), edit)
			}
		}
	case reflect.Slice:
		value.Set(reflect.AppendSlice(reflect.MakeSlice(value.Type(), 0, value.Len()), value))
		for i := range value.Len() {
			rewrite(value.Index(i), edit)
		}
	case reflect.Map:
		clone := reflect.MakeMap(value.Type())
		for key, element := range value.Seq2() {
			clone.SetMapIndex(key, rewritten(element))
		}
		value.Set(clone)
	}
}
