package live

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/pastgrace/pastgrace/internal/triage"
)

const (
	// maxInFlight is the only limit on the load; the API server's flow control does the rest.
	maxInFlight    = 16
	requestTimeout = 30 * time.Second
)

// client can only get and list.
type client struct {
	rest      *rest.RESTClient
	metadata  metadata.Interface
	discovery *discovery.DiscoveryClient
	date      *firstDate
}

func newClient(base *rest.Config) (*client, error) {
	c := &client{date: &firstDate{}}
	config := rest.CopyConfig(base)
	config.QPS = -1
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		c.date.next = next
		return c.date
	})
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	if c.metadata, err = metadata.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	if c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	c.rest, err = rest.UnversionedRESTClientForConfigAndClient(config, httpClient)
	return c, err
}

// resource locates a built-in resource.
type resource struct{ prefix, name string }

var (
	pods               = resource{"/api/v1", "pods"}
	nodes              = resource{"/api/v1", "nodes"}
	events             = resource{"/api/v1", "events"}
	namespaces         = resource{"/api/v1", "namespaces"}
	services           = resource{"/api/v1", "services"}
	leases             = resource{"/apis/coordination.k8s.io/v1", "leases"}
	budgets            = resource{"/apis/policy/v1", "poddisruptionbudgets"}
	endpointSlices     = resource{"/apis/discovery.k8s.io/v1", "endpointslices"}
	apiServices        = resource{"/apis/apiregistration.k8s.io/v1", "apiservices"}
	definitions        = resource{"/apis/apiextensions.k8s.io/v1", "customresourcedefinitions"}
	validatingWebhooks = resource{"/apis/admissionregistration.k8s.io/v1", "validatingwebhookconfigurations"}
	mutatingWebhooks   = resource{"/apis/admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations"}
)

func (c *client) request(r resource, namespace string) *rest.Request {
	return c.rest.Get().AbsPath(r.prefix).NamespaceIfScoped(namespace, namespace != "").Resource(r.name)
}

func (c *client) get(ctx context.Context, r resource, namespace, name string, into runtime.Object) error {
	return c.request(r, namespace).Name(name).Do(ctx).Into(into)
}

// getJSON gets a cluster-scoped object of a type that client-go does not carry.
func getJSON[T any](ctx context.Context, c *client, r resource, name string) (object T, err error) {
	result := c.request(r, "").Name(name).SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	if err := result.Error(); err != nil {
		return object, err
	}
	body, _ := result.Raw()
	err = json.Unmarshal(body, &object)
	return object, err
}

// list visits a resource's objects a page at a time. An object points into its
// page: copy what you keep.
func list[T runtime.Object](ctx context.Context, c *client, r resource, namespace string, options metav1.ListOptions, visit func(T)) error {
	return eachItem(ctx, options, visit, func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
		return c.request(r, namespace).SpecificallyVersionedParams(&page, metav1.ParameterCodec, metav1.SchemeGroupVersion).Do(ctx).Get()
	})
}

func (c *client) listMetadata(ctx context.Context, r schema.GroupVersionResource, namespace string, visit func(*metav1.PartialObjectMetadata)) error {
	return eachItem(ctx, metav1.ListOptions{}, visit, func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
		return c.metadata.Resource(r).Namespace(namespace).List(ctx, page)
	})
}

func eachItem[T runtime.Object](ctx context.Context, options metav1.ListOptions, visit func(T), page pager.ListPageFunc) error {
	pages := pager.New(page)
	pages.PageBufferSize = 0
	return pages.EachListItem(ctx, options, func(object runtime.Object) error {
		item, ok := object.(T)
		if !ok {
			return fmt.Errorf("the server sent a list of %T", object)
		}
		visit(item)
		return nil
	})
}

// firstDate notes the API server's time at its first answer. Deadlines are on
// that clock, and judging a long scan by its start never makes a pod look late.
type firstDate struct {
	next http.RoundTripper
	seen atomic.Pointer[time.Time]
}

func (d *firstDate) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := d.next.RoundTrip(request)
	if err == nil {
		if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
			d.seen.CompareAndSwap(nil, &date)
		}
	}
	return response, err
}

// WrappedRoundTripper lets client-go cancel a request that has timed out.
func (d *firstDate) WrappedRoundTripper() http.RoundTripper { return d.next }

func (d *firstDate) clock() triage.Clock {
	if date := d.seen.Load(); date != nil {
		return triage.Clock{Now: *date, Basis: "the API server's clock"}
	}
	return triage.Clock{Now: time.Now().UTC().Truncate(time.Second), Basis: "this machine's clock"}
}
