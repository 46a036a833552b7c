package lifecycle

import (
	"bytes"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/pastgrace/pastgrace/internal/values"
)

// ManagersOf returns the entries that own a field. One that does not parse owns nothing.
func ManagersOf(object *metav1.ObjectMeta, field fieldpath.Path) []metav1.ManagedFieldsEntry {
	return values.Filter(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		var owned fieldpath.Set
		return entry.FieldsV1 != nil && owned.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) == nil && owned.Has(field)
	})
}
