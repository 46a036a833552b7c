package live

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

const (
	pageSize = 500
	// A list goes on after this many failures in a row, with a pause that grows by retryPause.
	pageRetries = 3
	retryPause  = 200 * time.Millisecond
)

// eachPage lists a query, and goes on where it was when a later page fails. A failure of the first page is the answer.
// It returns the resourceVersion of that page.
func (c *client) eachPage(ctx context.Context, query cluster.Query, visit func(cluster.Object)) (version string, err error) {
	options := metav1.ListOptions{LabelSelector: query.Labels, FieldSelector: query.FieldSelector(), Limit: pageSize}
	// A list is in the order of its keys, so one that starts over can skip up to the last key that it gave.
	var last, skipUpTo string
	for failures := 0; ; {
		page, err := c.list(ctx, query, options)
		if err != nil {
			status, isStatus := errors.AsType[*apierrors.StatusError](err)
			switch failures++; {
			case !isStatus || failures > pageRetries || (options.Continue == "" && skipUpTo == ""):
				return "", err
			case status.ErrStatus.Code == http.StatusGone:
				// The API server offers a token that goes on from the same key, at a newer version.
				if options.Continue = status.ErrStatus.Continue; options.Continue == "" {
					skipUpTo = last
				}
			case status.ErrStatus.Code < http.StatusInternalServerError:
				return "", err
			}
			select {
			case <-ctx.Done():
				return "", ctx.Err()
			case <-time.After(time.Duration(failures) * retryPause):
			}
			continue
		}
		err = meta.EachListItem(page, func(item runtime.Object) error {
			object, err := objectOf(query.Kind, item)
			if key := object.Namespace + "/" + object.Name; err == nil && key > skipUpTo {
				last, failures = key, 0
				visit(object)
			}
			return err
		})
		if err != nil {
			return "", err
		}
		list, err := meta.ListAccessor(page)
		if err != nil {
			return "", err
		}
		if version = cmp.Or(version, list.GetResourceVersion()); list.GetContinue() == "" {
			return version, nil
		}
		options.Continue = list.GetContinue()
	}
}
