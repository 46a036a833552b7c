package simnode

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// Proxy stands between an agent and the API server. It records each request,
// and passes the agent's own token on.
type Proxy struct {
	server   *httptest.Server
	upstream http.Handler

	mu       sync.Mutex
	fault    ProxyFault
	requests []*Request
}

// Request is one request of the agent.
type Request struct {
	Method, Path, Token string
	Query               url.Values
	At                  time.Time
	// Status is zero until it is answered.
	Status int
}

// IsWrite reports whether the request could change something.
func (r Request) IsWrite() bool {
	return r.Method != http.MethodGet && !strings.HasSuffix(r.Path, "/selfsubjectaccessreviews")
}

// IsAboutReport reports whether the request reads or writes a NodeReport.
func (r Request) IsAboutReport() bool { return strings.Contains(r.Path, api.NodeReportResource) }

// IsReportWrite reports whether the request writes a NodeReport.
func (r Request) IsReportWrite() bool { return r.IsWrite() && r.IsAboutReport() }

// IsPodWrite reports whether the request writes a condition or an Event.
func (r Request) IsPodWrite() bool { return r.IsWrite() && !r.IsAboutReport() }

// IsAcceptedWrite reports whether the request has written a condition or an Event.
func (r Request) IsAcceptedWrite() bool {
	return r.IsPodWrite() && (r.Status == http.StatusOK || r.Status == http.StatusCreated)
}

// IsConditionWrite reports whether the request writes to a pod.
func (r Request) IsConditionWrite() bool { return r.IsWrite() && strings.Contains(r.Path, "/pods/") }

// IsWatch reports whether the request starts a watch of pods.
func (r Request) IsWatch() bool { return r.Query.Has("watch") && !r.IsAboutReport() }

func describe(r *http.Request) Request {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	return Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Token: token, At: time.Now()}
}

func startProxy(tb testing.TB, config *rest.Config) *Proxy {
	tb.Helper()
	target, err := url.Parse(config.Host)
	Must(tb, err)
	quiet := log.New(io.Discard, "", 0)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(config))
	Must(tb, err)
	forward.FlushInterval, forward.ErrorLog = -1, quiet
	// An API server that is unreachable gives no answer, so neither does the proxy.
	forward.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }

	p := &Proxy{upstream: forward}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2, p.server.Config.ErrorLog = true, quiet
	p.server.StartTLS()
	tb.Cleanup(p.server.Close)
	return p
}

func (p *Proxy) certificate() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
}

// Config signs in through the proxy with a token.
func (p *Proxy) Config(token string) *rest.Config {
	return &rest.Config{Host: p.server.URL, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: p.certificate()}}
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	request := describe(r)
	p.mu.Lock()
	p.requests = append(p.requests, &request)
	handler := p.upstream
	if p.fault != nil {
		handler = p.fault(handler)
	}
	p.mu.Unlock()
	handler.ServeHTTP(beforeHeader{w, func(status int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		request.Status = status
	}}, r)
}

// beforeHeader calls a hook just before a reply begins.
type beforeHeader struct {
	http.ResponseWriter
	hook func(status int)
}

func (b beforeHeader) WriteHeader(status int) {
	b.hook(status)
	b.ResponseWriter.WriteHeader(status)
}

func (b beforeHeader) Unwrap() http.ResponseWriter { return b.ResponseWriter }

// Inject sets the fault for the requests to come. Nil clears it.
func (p *Proxy) Inject(fault ProxyFault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
}

// DropConnections ends the requests under way, and so the watch.
func (p *Proxy) DropConnections() { p.server.CloseClientConnections() }

// Requests returns the requests so far that match.
func (p *Proxy) Requests(match func(Request) bool) []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := make([]Request, len(p.requests))
	for i, request := range p.requests {
		all[i] = *request
	}
	return slices.DeleteFunc(all, func(r Request) bool { return !match(r) })
}
