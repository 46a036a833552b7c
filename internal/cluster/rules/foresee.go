package rules

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/cluster"
	"github.com/pastgrace/pastgrace/internal/cluster/owner"
	"github.com/pastgrace/pastgrace/internal/values"
)

// Dependence is what one finalizer would wait for, if its object were deleted.
type Dependence struct {
	evidence.Finalizer
	// Owner has to remove it. It is nil for one of Kubernetes' own.
	Owner *owner.Owner
	// KeptBy holds the objects that must be deleted first. Known is false if only a field's name suggests that.
	KeptBy []cluster.Object
	Known  bool
}

// Dependences applies to an object that is not being deleted what the rules use for one that is.
func Dependences(r cluster.Reader, object cluster.Object) []Dependence {
	return values.Map(object.Finalizers, func(finalizer evidence.Finalizer) Dependence {
		d := Dependence{Finalizer: finalizer, Known: true}
		switch full, _ := ReadInFull(r, object); {
		case finalizer.Name == claimProtection:
			d.KeptBy, _ = claimUsers(r, object)
		case finalizer.Name == volumeProtection:
			reference := values.OrZero(values.OrZero(cluster.As[corev1.PersistentVolume](full)).Spec.ClaimRef)
			if claim, _ := r.Get(cluster.Claims, reference.Namespace, reference.Name); claim.Exists() {
				d.KeptBy = []cluster.Object{claim}
			}
		case !belongsToKubernetes(r, object, finalizer.Name):
			referrers, known := referrersOf(r, full, r.Profiles().Finalizer(finalizer.Name, object.Kind.GroupKind()))
			d.Owner, d.Known = new(owner.Find(r, full, finalizer)), known
			d.KeptBy = values.Map(referrers, func(ref referrer) cluster.Object { return ref.Object })
		}
		return d
	})
}
