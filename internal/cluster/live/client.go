package live

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/pastgrace/pastgrace/internal/cluster"
)

// maxInFlight is the only limit on the load; the API server's flow control does the rest.
const maxInFlight = 16

type client struct {
	rest      *rest.RESTClient
	metadata  metadata.Interface
	discovery *discovery.DiscoveryClient
	dynamic   dynamic.Interface
	dates     *dates
}

func newClient(base *rest.Config) (*client, error) {
	c := &client{dates: &dates{}}
	config := rest.CopyConfig(base)
	config.QPS = -1
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	config.Wrap(c.dates.wrap)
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
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	c.rest, err = rest.UnversionedRESTClientForConfigAndClient(config, httpClient)
	return c, err
}

// read visits the objects that answer a query, a page at a time. An object points into its page: detach what you keep.
func (c *client) read(ctx context.Context, query cluster.Query, visit func(cluster.Object)) error {
	if query.Name == "" {
		_, err := c.eachPage(ctx, query, visit)
		return err
	}
	item, err := c.get(ctx, query)
	if err != nil {
		return err
	}
	object, err := objectOf(query.Kind, item)
	if err == nil {
		visit(object)
	}
	return err
}

func (c *client) get(ctx context.Context, query cluster.Query) (runtime.Object, error) {
	if query.Kind.MetadataOnly() {
		return c.metadataOf(query).Get(ctx, query.Name, metav1.GetOptions{})
	}
	request := at(c.rest.Get(), query).Name(query.Name)
	if query.Kind.HasClientType() {
		return request.Do(ctx).Get()
	}
	body, err := asJSON(ctx, request)
	return &runtime.Unknown{Raw: body}, err
}

func (c *client) list(ctx context.Context, query cluster.Query, page metav1.ListOptions) (runtime.Object, error) {
	if query.Kind.MetadataOnly() {
		return c.metadataOf(query).List(ctx, page)
	}
	request := at(c.rest.Get(), query).SpecificallyVersionedParams(&page, metav1.ParameterCodec, metav1.SchemeGroupVersion)
	if query.Kind.HasClientType() {
		return request.Do(ctx).Get()
	}
	body, err := asJSON(ctx, request)
	if err != nil {
		return nil, err
	}
	// Its items stay undecoded, so that a malformed one costs only itself.
	var list metav1.List
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, err
	}
	if list.Kind != query.Kind.Kind+"List" {
		return nil, fmt.Errorf("the server sent a %q for a list of %s", list.Kind, query.Kind.Resource)
	}
	for i, item := range list.Items {
		list.Items[i].Object = &runtime.Unknown{Raw: item.Raw}
	}
	return &list, nil
}

func (c *client) watch(ctx context.Context, query cluster.Query, options metav1.ListOptions) (watch.Interface, error) {
	switch {
	case query.Kind.MetadataOnly():
		return c.metadataOf(query).Watch(ctx, options)
	case query.Kind.HasClientType():
		return at(c.rest.Get(), query).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Watch(ctx)
	}
	return c.dynamic.Resource(query.Kind.GroupVersion().WithResource(query.Kind.Resource)).Namespace(query.Namespace).Watch(ctx, options)
}

func (c *client) metadataOf(query cluster.Query) metadata.ResourceInterface {
	return c.metadata.Resource(query.Kind.GroupVersion().WithResource(query.Kind.Resource)).Namespace(query.Namespace)
}

func at(request *rest.Request, query cluster.Query) *rest.Request {
	root := "/apis"
	if query.Kind.Group == "" {
		root = "/api"
	}
	return request.AbsPath(root, query.Kind.Group, query.Kind.Version).
		NamespaceIfScoped(query.Namespace, query.Namespace != "").Resource(query.Kind.Resource)
}

func asJSON(ctx context.Context, request *rest.Request) ([]byte, error) {
	result := request.SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	body, _ := result.Raw()
	return body, result.Error() // unlike Raw's, this error has the server's own words
}

func objectOf(kind cluster.Kind, item runtime.Object) (cluster.Object, error) {
	if undecoded, ok := item.(*runtime.Unknown); ok {
		return cluster.Decode(kind, undecoded.Raw)
	}
	if untyped, ok := item.(*unstructured.Unstructured); ok {
		data, err := untyped.MarshalJSON()
		if err != nil {
			return cluster.Object{}, err
		}
		return cluster.Decode(kind, data)
	}
	object, ok := item.(metav1.Object)
	if !ok || !kind.Holds(reflect.TypeOf(item)) {
		return cluster.Object{}, fmt.Errorf("the server sent a %T for %s", item, kind.Resource)
	}
	return cluster.NewObject(kind, object), nil
}

// detach copies an object out of its page, without the bulk that no rule reads.
func detach(object cluster.Object) cluster.Object {
	object.Trim()
	if whole, ok := object.Typed.(runtime.Object); ok {
		object.Typed = whole.DeepCopyObject().(metav1.Object)
	}
	return object
}
