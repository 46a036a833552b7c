package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/text"
)

// What a release's Event goes by.
const (
	EventReason     = "Released"
	EventController = "pastgrace/release"
)

// save writes the object to a new file that only its owner can read, since it may hold a secret.
func save(folder string, object *unstructured.Unstructured) (path string, err error) {
	content, err := yaml.Marshal(object.Object)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(folder, fmt.Sprintf("%s-%s-*.yaml", strings.ToLower(object.GetKind()), object.GetUID()))
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	return file.Name(), errors.Join(err, file.Sync(), file.Close())
}

// prepareEvent returns an Event that the API server has admitted in a dry run. It stands with the object or, where a
// namespace is going and takes none, in the default one.
func (w Writer) prepareEvent(ctx context.Context, plan *Plan) (*corev1.Event, error) {
	user, err := w.whoAmI(ctx)
	if err != nil {
		return nil, err
	}
	event := &corev1.Event{
		TypeMeta:       metav1.TypeMeta{APIVersion: "v1", Kind: "Event"},
		ObjectMeta:     metav1.ObjectMeta{GenerateName: "pastgrace-release-", Namespace: cmp.Or(plan.Object.Namespace, metav1.NamespaceDefault)},
		InvolvedObject: plan.reference(), Type: corev1.EventTypeWarning, Reason: EventReason, Action: "Release", Message: plan.record(user),
		EventTime: metav1.NowMicro(), ReportingController: EventController, ReportingInstance: text.Truncate(user, lifecycle.InstanceLimit),
	}
	if _, err = w.createEvent(ctx, event, metav1.DryRunAll); apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		event.Namespace = metav1.NamespaceDefault
		_, err = w.createEvent(ctx, event, metav1.DryRunAll)
	}
	return event, err
}

// record says who released what on which evidence. What was overridden comes first, since the message may be cut.
func (p *Plan) record(user string) string {
	var overridden, passed []string
	for _, guard := range p.Guards {
		if guard.Result == Overridden {
			overridden = append(overridden, fmt.Sprintf(" Overridden with %s: %s.", guard.Override, guard.Detail))
		} else {
			passed = append(passed, string(guard.Name))
		}
	}
	record := fmt.Sprintf("%s, by %s.%s", p.Action, user, strings.Join(overridden, ""))
	if f := p.Finding; f.Origin == api.OriginAgent {
		record += fmt.Sprintf(" The agent of %s saw %s at %s.", f.Node, f.ForceDelete, f.ObservedAt.Format(time.RFC3339))
	}
	if len(passed) > 0 {
		record += " Guards passed: " + strings.Join(passed, ", ") + "."
	}
	return text.Truncate(text.Clean(record+" The finding was "+string(p.Finding.Reason)+"."), api.MessageLimit)
}

func (w Writer) whoAmI(ctx context.Context) (string, error) {
	version := authenticationv1.SchemeGroupVersion
	question := &unstructured.Unstructured{}
	question.SetGroupVersionKind(version.WithKind("SelfSubjectReview"))
	answer, err := w.Client.Resource(version.WithResource("selfsubjectreviews")).Create(ctx, question, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	user, _, err := unstructured.NestedString(answer.Object, "status", "userInfo", "username")
	return user, err
}

func (w Writer) createEvent(ctx context.Context, event *corev1.Event, dryRun ...string) (name string, err error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(event)
	if err != nil {
		return "", err
	}
	events := w.Client.Resource(corev1.SchemeGroupVersion.WithResource("events")).Namespace(event.Namespace)
	created, err := events.Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{DryRun: dryRun})
	if err != nil {
		return "", err
	}
	return created.GetNamespace() + "/" + created.GetName(), nil
}
