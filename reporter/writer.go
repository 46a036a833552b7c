package reporter

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/workqueue"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
	"github.com/pastgrace/pastgrace/internal/text"
)

// These limit what one output sends, however many pods are stuck: a burst, then a steady rate, and one attempt per backoff
// while the API server fails.
const (
	writeBurst     = 30
	writesPerSec   = 10
	initialBackoff = time.Second
	maxBackoff     = time.Minute
	writeTimeout   = 15 * time.Second
)

type outputName string

const (
	outputCondition     outputName = "condition"
	outputEvent         outputName = "event"
	outputReport        outputName = "report"
	outputNodeCondition outputName = "node-condition"
)

// An output updates one pod's record in the cluster, and returns when to do so again, or zero for never. It sends its
// requests through w.
type output interface {
	reconcile(ctx context.Context, w *writer, uid types.UID) (time.Duration, error)
}

// writer drives one output.
type writer struct {
	*Reporter
	name    outputName
	output  output
	queue   workqueue.TypedRateLimitingInterface[types.UID]
	limiter flowcontrol.RateLimiter
	// backoff doubles while the API server fails, and halves with each successful write, because one success does not show
	// that it has recovered.
	backoff time.Duration
	resume  time.Time
}

func (r *Reporter) newWriter(name outputName, o output) *writer {
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[types.UID](initialBackoff, api.RefreshEvery/2)
	return &writer{
		Reporter: r,
		name:     name,
		output:   o,
		queue:    workqueue.NewTypedRateLimitingQueue(retries),
		limiter:  flowcontrol.NewTokenBucketRateLimiter(writesPerSec, writeBurst),
	}
}

func (w *writer) run(ctx context.Context) {
	context.AfterFunc(ctx, w.queue.ShutDown)
	for {
		select {
		case <-time.After(time.Until(w.resume)):
		case <-ctx.Done():
		}
		uid, shutDown := w.queue.Get()
		if shutDown || ctx.Err() != nil {
			return
		}
		w.handle(ctx, uid)
		w.queue.Done(uid)
	}
}

func (w *writer) handle(ctx context.Context, uid types.UID) {
	if w.withheld(uid) {
		return
	}
	again, err := w.output.reconcile(ctx, w, uid)
	if err == nil {
		w.queue.Forget(uid)
		if again > 0 {
			// Jitter spreads out the renewals of pods that became stuck at the same time.
			w.queue.AddAfter(uid, again+rand.N(again/20+1))
		}
		return
	}
	if ctx.Err() != nil {
		return
	}
	w.metrics.writeFailures.WithLabelValues(string(w.name)).Inc()
	w.options.Log.Warn("write failed", "output", w.name, "uid", uid, "error", text.Excerpt(err.Error()))
	if !isServerFailure(err) {
		w.queue.AddRateLimited(uid)
		return
	}
	w.queue.Add(uid)
	w.backoff = min(max(2*w.backoff, initialBackoff), maxBackoff)
	retryAfter, _ := apierrors.SuggestsClientDelay(err)
	w.pause(min(time.Duration(retryAfter)*time.Second, maxBackoff) + initialBackoff/2)
}

// pause uses full jitter, which spreads a fleet's requests over the whole backoff.
func (w *writer) pause(atLeast time.Duration) {
	w.resume = time.Now().Add(atLeast + rand.N(w.backoff+1))
}

// send makes one request, with none of client-go's own retries.
func (w *writer) send(ctx context.Context, request *rest.Request) error {
	if err := w.limiter.Wait(ctx); err != nil {
		return err
	}
	if time.Since(w.resume) > maxBackoff {
		w.backoff = 0 // the last failure was long ago
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	err := request.MaxRetries(0).Do(ctx).Error()
	if err == nil {
		w.backoff /= 2
		w.pause(0)
	}
	return err
}

// isServerFailure separates errors that would affect every pod from a rejection by one pod's policy or webhook.
func isServerFailure(err error) bool {
	var reply apierrors.APIStatus
	if !errors.As(err, &reply) {
		return true
	}
	code := reply.Status().Code
	ownFailure := code >= http.StatusInternalServerError && len(lifecycle.Refusers(reply.Status().Message)) == 0
	return ownFailure || code == http.StatusUnauthorized || code == http.StatusTooManyRequests
}
