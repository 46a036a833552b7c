// Package kube holds the agent's reads from the API server.
//
// It uses one plain REST client on a scheme of its own: the generated clientset
// would cost every node about 10 MiB of memory.
package kube

import (
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/internal/version"
)

// Client is the API server, as one node's agent sees it.
type Client struct {
	rest   *rest.RESTClient
	server string
	node   string
	link   *link
}

// NewClient makes a client. It does not connect.
func NewClient(config *rest.Config, node string) (*Client, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, coordinationv1.AddToScheme, authorizationv1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	c := &Client{server: config.Host, node: node, link: &link{}}
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.UserAgent = "pastgrace/" + version.Version()
	config.QPS = -1 // reads are few by design, and the reporter rate-limits the writes
	config.Wrap(c.link.observe)
	var err error
	if c.rest, err = rest.RESTClientFor(config); err != nil {
		return nil, fmt.Errorf("API client: %w", err)
	}
	return c, nil
}

// REST returns the underlying client, for the reporter's writes.
func (c *Client) REST() rest.Interface { return c.rest }

func (c *Client) get() *rest.Request { return singleTry{c.rest}.Get() }

// singleTry leaves retrying to the next pass or to the watch's backoff. client-go
// would send an overloaded API server each request ten more times, a second apart.
type singleTry struct{ client rest.Interface }

func (s singleTry) Get() *rest.Request { return s.client.Get().MaxRetries(0) }
