package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// ErrChanged means that the object is no longer the one in the plan. Nothing was written.
var ErrChanged = errors.New("the object has changed since the plan")

// Writer carries plans out.
type Writer struct {
	Client dynamic.Interface
	// BackupFolder takes a copy of each object before it is written.
	BackupFolder string
}

// ErrUncertain means that the write was sent, and that it is not known whether it took effect.
var ErrUncertain = errors.New("the release may have happened")

// settleTimeout bounds each request that follows the write. Those run even after an interrupt.
const settleTimeout = 10 * time.Second

// Prepared is a plan whose object is saved, and whose write and Event the API server has accepted as dry runs.
type Prepared struct {
	// Backup is the path of the saved object.
	Backup string

	writer   Writer
	plan     *Plan
	resource dynamic.ResourceInterface
	object   *unstructured.Unstructured
	event    *corev1.Event
}

// Prepare changes nothing in the cluster, so that a missing right costs nothing.
func (w Writer) Prepare(ctx context.Context, plan *Plan) (*Prepared, error) {
	if !plan.Allowed {
		return nil, errors.New("the plan is refused")
	}
	target := plan.target
	resource := w.Client.Resource(target.Kind.GroupVersion().WithResource(target.Kind.Resource)).Namespace(target.Namespace)
	object, err := resource.Get(ctx, target.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || (err == nil && (object.GetUID() != target.UID || object.GetResourceVersion() != target.Version)) {
		return nil, ErrChanged
	}
	if err != nil {
		return nil, err
	}
	if err := plan.write(ctx, resource, object, metav1.DryRunAll); err != nil {
		return nil, err
	}
	event, err := w.prepareEvent(ctx, plan)
	if err != nil {
		return nil, fmt.Errorf("cannot leave an Event, and releases nothing without one: %w", err)
	}
	backup, err := save(w.BackupFolder, object)
	if err != nil {
		return nil, fmt.Errorf("cannot save the object: %w", err)
	}
	return &Prepared{backup, w, plan, resource, object, event}, nil
}

// Write sends the one write. If that returns no success, it reads the object to see what happened, since a reply can be
// lost and client-go can send a request twice. lostReply is the error of a write whose effect was then seen.
func (p *Prepared) Write(ctx context.Context) (lostReply, err error) {
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("%w; nothing was changed", context.Cause(ctx))
	}
	failure := p.plan.write(ctx, p.resource, p.object)
	if failure == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	switch done, err := p.tookEffect(ctx); {
	case err != nil:
		return nil, fmt.Errorf("%w: the write returned %q, and the object could not be read afterwards: %w", ErrUncertain, failure.Error(), err)
	case done:
		return failure, nil
	case errors.Is(failure, ErrChanged):
		return nil, failure
	case rejected(failure):
		return nil, fmt.Errorf("%w; nothing was changed", failure)
	}
	return nil, fmt.Errorf("%w: the write returned %q. The object is unchanged so far, but the request may still arrive", ErrUncertain, failure.Error())
}

// rejected reports whether the API server itself has answered that it did not carry a request out.
func rejected(err error) bool {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	return isStatus && !apierrors.IsUnexpectedServerError(err) && status.ErrStatus.Code < http.StatusInternalServerError
}

func (p *Prepared) tookEffect(ctx context.Context) (bool, error) {
	now, err := p.resource.Get(ctx, p.object.GetName(), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err) && rejected(err):
		return true, nil
	case err != nil:
		return false, err
	case now.GetUID() != p.object.GetUID():
		return true, nil
	case p.plan.finalizer == nil:
		return false, nil
	}
	inSpec, _, _ := unstructured.NestedStringSlice(now.Object, "spec", "finalizers")
	return !slices.Contains(append(now.GetFinalizers(), inSpec...), p.plan.finalizer.Name), nil
}

// Record leaves the Event of a write that has happened, and returns its namespace/name.
func (p *Prepared) Record(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	return p.writer.createEvent(ctx, p.event)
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
