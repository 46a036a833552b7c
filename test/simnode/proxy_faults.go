package simnode

import (
	"encoding/json"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// A ProxyFault wraps the handler that leads to the API server.
type ProxyFault func(upstream http.Handler) http.Handler

func proxyFault(serve func(w http.ResponseWriter, r *http.Request, upstream http.Handler)) ProxyFault {
	return func(upstream http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r, upstream) })
	}
}

// On limits a fault to the requests that match.
func (f ProxyFault) On(match func(Request) bool) ProxyFault {
	return proxyFault(func(w http.ResponseWriter, r *http.Request, upstream http.Handler) {
		if match(describe(r)) {
			upstream = f(upstream)
		}
		upstream.ServeHTTP(w, r)
	})
}

// Refuse answers with an error of the API server's own.
func Refuse(code int) ProxyFault {
	return proxyFault(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		if code == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
		http.Error(w, http.StatusText(code), code)
	})
}

// Unreachable gives no answer at all.
func Unreachable() ProxyFault {
	return proxyFault(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
}

// SkewDate dates replies by a clock that is that far ahead.
func SkewDate(skew time.Duration) ProxyFault {
	return proxyFault(func(w http.ResponseWriter, r *http.Request, upstream http.Handler) {
		upstream.ServeHTTP(beforeHeader{w, func(int) {
			w.Header().Set("Date", time.Now().Add(skew).UTC().Format(http.TimeFormat))
		}}, r)
	})
}

// HoldRequests keeps requests from the API server until release is closed.
func HoldRequests(release <-chan struct{}) ProxyFault {
	return proxyFault(func(w http.ResponseWriter, r *http.Request, upstream http.Handler) {
		hold(r, release)
		upstream.ServeHTTP(w, r)
	})
}

// HoldReplies lets requests take effect, but never replies.
func HoldReplies() ProxyFault {
	return proxyFault(func(w http.ResponseWriter, r *http.Request, upstream http.Handler) {
		upstream.ServeHTTP(beforeHeader{w, func(int) { hold(r, nil) }}, r)
	})
}

// ExpireWatch holds a watch until release is closed, and then ends it as the
// API server does one whose resourceVersion it no longer has.
func ExpireWatch(release <-chan struct{}) ProxyFault {
	return proxyFault(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		hold(r, release)
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		w.WriteHeader(http.StatusOK)
		_ = json.NewEncoder(w).Encode(metav1.WatchEvent{Type: string(watch.Error), Object: runtime.RawExtension{Object: &metav1.Status{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
			Status:   metav1.StatusFailure, Code: http.StatusGone, Reason: metav1.StatusReasonExpired, Message: "too old resource version",
		}}})
	})
}

func hold(r *http.Request, release <-chan struct{}) {
	select {
	case <-release:
	case <-r.Context().Done():
		panic(http.ErrAbortHandler)
	}
}
