//go:build integration

package plugin

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/test/controlplane"
	"github.com/pastgrace/pastgrace/test/simnode"
)

// interceptor answers a request itself, or passes it to the API server.
type interceptor func(w http.ResponseWriter, r *http.Request, apiServer http.Handler)

// intercepted is an administrator whose requests go through an interceptor.
func (u user) intercepted(c *simnode.Cluster, intercept interceptor) user {
	target, err := url.Parse(c.Config.Host)
	simnode.Must(u, err)
	apiServer := httputil.NewSingleHostReverseProxy(target)
	apiServer.Transport, err = rest.TransportFor(c.Config)
	simnode.Must(u, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { intercept(w, r, apiServer) }))
	u.Cleanup(server.Close)
	u.kubeconfig = filepath.Join(u.TempDir(), "kubeconfig")
	simnode.Must(u, controlplane.WriteKubeconfig(&rest.Config{Host: server.URL}, u.kubeconfig))
	return u
}

// listsAnswer fails each list of a resource with a status, while discovery still offers the resource.
func listsAnswer(resource string, status int) interceptor {
	return func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/"+resource) {
			http.Error(w, http.StatusText(status), status)
			return
		}
		apiServer.ServeHTTP(w, r)
	}
}
