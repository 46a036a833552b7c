package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// ErrChanged means that the object is no longer the one that the plan has judged. Nothing was written.
var ErrChanged = errors.New("the object has changed since it was judged")

// Writer carries plans out.
type Writer struct {
	Client dynamic.Interface
	// BackupFolder takes a copy of each object before it is written.
	BackupFolder string
}

// Receipt says what a release has left.
type Receipt struct {
	Backup string
	// Event is written namespace/name. EventErr says why there is none.
	Event    string
	EventErr error
}

// Apply makes a plan's one write. It tries that and its Event as dry runs first, so that a missing right changes nothing.
func (w Writer) Apply(ctx context.Context, plan *Plan) (receipt Receipt, err error) {
	if !plan.Allowed {
		return receipt, errors.New("the plan is refused")
	}
	target := plan.target
	resource := w.Client.Resource(target.Kind.GroupVersion().WithResource(target.Kind.Resource)).Namespace(target.Namespace)
	object, err := resource.Get(ctx, target.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || (err == nil && (object.GetUID() != target.UID || object.GetResourceVersion() != target.Version)) {
		return receipt, ErrChanged
	}
	if err != nil {
		return receipt, err
	}
	if err := plan.write(ctx, resource, object, metav1.DryRunAll); err != nil {
		return receipt, err
	}
	event, err := w.prepareEvent(ctx, plan)
	if err != nil {
		return receipt, fmt.Errorf("cannot leave an Event, and releases nothing without one: %w", err)
	}
	if receipt.Backup, err = save(w.BackupFolder, object); err != nil {
		return receipt, fmt.Errorf("cannot save the object: %w", err)
	}
	if err := plan.write(ctx, resource, object); err != nil {
		return receipt, err
	}
	receipt.Event, receipt.EventErr = w.createEvent(ctx, event)
	return receipt, nil
}

// write is conditional on the object's UID and resourceVersion, in whichever form the request takes them.
func (p *Plan) write(
	ctx context.Context, resource dynamic.ResourceInterface, object *unstructured.Unstructured, dryRun ...string,
) (err error) {
	uid, version := object.GetUID(), object.GetResourceVersion()
	switch {
	case p.finalizer == nil:
		err = resource.Delete(ctx, object.GetName(), metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &uid, ResourceVersion: &version}, DryRun: dryRun,
		})
	case p.finalizer.InSpec:
		err = p.finalizeNamespace(ctx, resource, object.DeepCopy(), dryRun)
	default:
		var patch []byte
		if patch, err = json.Marshal(finalizerPatch{finalizerMetadata{uid, version, p.without(object.GetFinalizers())}}); err == nil {
			_, err = resource.Patch(ctx, object.GetName(), types.MergePatchType, patch, metav1.PatchOptions{DryRun: dryRun})
		}
	}
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return ErrChanged
	}
	return err
}

type finalizerPatch struct {
	Metadata finalizerMetadata `json:"metadata"`
}

type finalizerMetadata struct {
	UID             types.UID `json:"uid"`
	ResourceVersion string    `json:"resourceVersion"`
	Finalizers      []string  `json:"finalizers"`
}

func (p *Plan) without(finalizers []string) []string {
	return slices.DeleteFunc(finalizers, func(name string) bool { return name == p.finalizer.Name })
}

func (p *Plan) finalizeNamespace(
	ctx context.Context, namespaces dynamic.ResourceInterface, namespace *unstructured.Unstructured, dryRun []string,
) error {
	finalizers, _, err := unstructured.NestedStringSlice(namespace.Object, "spec", "finalizers")
	if err == nil {
		err = unstructured.SetNestedStringSlice(namespace.Object, p.without(finalizers), "spec", "finalizers")
	}
	if err == nil {
		_, err = namespaces.Update(ctx, namespace, metav1.UpdateOptions{DryRun: dryRun}, "finalize")
	}
	return err
}

func (p *Plan) reference() corev1.ObjectReference {
	o := p.Object
	return corev1.ObjectReference{APIVersion: o.APIVersion, Kind: string(o.Kind), Namespace: o.Namespace, Name: o.Name, UID: o.UID}
}
