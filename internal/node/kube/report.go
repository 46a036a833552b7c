package kube

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// ReportHandler is told what the API server has of the node's report.
type ReportHandler interface {
	// ReportStored gets nil if there is no report.
	ReportStored(*api.NodeReport)
	// ReportUnavailable gets the API server's refusal, when the CRD or a right to read is missing.
	ReportUnavailable(error)
}

// Each of these times is stretched by up to as much again, so that a fleet drifts apart.
const (
	reportWatchTimeout = 30 * time.Minute
	reportListTimeout  = 15 * time.Second
	// maxRelistBackoff is the reflector's, so that this watch comes back after an outage as that of the pods does.
	maxRelistBackoff = 30 * time.Second
	// retryAfterRefusal is the pause after a refusal, which may be meant to last.
	retryAfterRefusal = 3 * time.Minute
)

// WatchReport follows the node's own report until ctx ends. It outlasts any outage, and the absence of the CRD.
func (c *Client) WatchReport(ctx context.Context, handler ReportHandler) {
	// A refusal too is retried soon at first: the CRD and the rights may be installed in the same moment as the agent.
	retries := func(longest time.Duration) wait.Backoff {
		return wait.Backoff{Duration: time.Second, Factor: 2, Jitter: 1, Steps: math.MaxInt, Cap: longest}
	}
	afterFailure, afterRefusal := retries(maxRelistBackoff), retries(retryAfterRefusal)
	for ctx.Err() == nil {
		began := time.Now()
		err := c.followReport(ctx, handler)
		// A load balancer may cut every quiet stream after a minute. Backing off after that would delay refresh requests.
		if time.Since(began) > maxRelistBackoff {
			afterFailure, afterRefusal = retries(maxRelistBackoff), retries(retryAfterRefusal)
		}
		backoff := &afterFailure
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			handler.ReportUnavailable(err)
			backoff = &afterRefusal
		}
		select {
		case <-time.After(backoff.Step()):
		case <-ctx.Done():
		}
	}
}

// ownReport lists, because a get answers 404 alike for a missing report and a missing CRD.
func (c *Client) ownReport() *rest.Request {
	return c.get().AbsPath("/apis", api.APIVersion).Resource(api.NodeReportResource).SetHeader("Accept", runtime.ContentTypeJSON).
		Param("fieldSelector", fields.OneTermEqualSelector(metav1.ObjectNameField, c.node).String())
}

// followReport lists the report, and watches it until the watch ends.
func (c *Client) followReport(ctx context.Context, handler ReportHandler) error {
	// Version 0 is served from the API server's cache rather than from etcd.
	body, err := c.ownReport().Param("resourceVersion", "0").Timeout(reportListTimeout).Do(ctx).Raw()
	if err != nil {
		return err
	}
	var list struct {
		Metadata metav1.ListMeta
		Items    []storedReport
	}
	if err := json.Unmarshal(body, &list); err != nil {
		return err
	}

	lasts := wait.Jitter(reportWatchTimeout, 1)
	ctx, cancel := context.WithTimeout(ctx, lasts+reportListTimeout)
	defer cancel()
	stream, err := c.ownReport().Param("watch", "true").Param("resourceVersion", list.Metadata.ResourceVersion).
		Param("allowWatchBookmarks", "true").Param("timeoutSeconds", strconv.Itoa(int(lasts.Seconds()))).Stream(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	// The handler hears of the list only now, so that an agent which may list but not watch is refused once and for all.
	var listed *api.NodeReport
	if len(list.Items) > 0 {
		listed = list.Items[0].decode()
	}
	handler.ReportStored(listed)
	return readReportEvents(stream, handler)
}

func readReportEvents(stream io.Reader, handler ReportHandler) error {
	for {
		var event struct {
			Type   watch.EventType
			Object storedReport
		}
		// Each event has its own decoder, because a decoder's buffer stays as large as the largest report.
		decoder := json.NewDecoder(stream)
		if err := decoder.Decode(&event); err != nil {
			return err
		}
		stream = io.MultiReader(decoder.Buffered(), stream)
		switch event.Type {
		case watch.Added, watch.Modified:
			handler.ReportStored(event.Object.decode())
		case watch.Deleted:
			handler.ReportStored(nil)
		case watch.Error:
			return errors.New("the watch has expired")
		}
	}
}

// storedReport leaves the status raw, so that one which cannot be read breaks neither the watch nor a refresh request.
type storedReport struct {
	Metadata struct{ UID types.UID }
	Spec     api.NodeReportSpec
	Status   json.RawMessage
}

func (s storedReport) decode() *api.NodeReport {
	report := &api.NodeReport{ObjectMeta: metav1.ObjectMeta{UID: s.Metadata.UID}, Spec: s.Spec}
	if err := json.Unmarshal(s.Status, &report.Status); err != nil {
		report.Status = api.NodeReportStatus{}
	}
	return report
}
