package simnode

import (
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

func (n *Node) reportPath() string {
	return "/apis/" + api.APIVersion + "/" + api.NodeReportResource + "/" + n.Name
}

// Report returns the node's NodeReport, which is empty if there is none.
func (n *Node) Report() (report api.NodeReport) {
	body, err := n.cluster.Core.RESTClient().Get().AbsPath(n.reportPath()).SetHeader("Accept", "application/json").DoRaw(n.tb.Context())
	if !apierrors.IsNotFound(err) {
		Must(n.tb, err)
		Must(n.tb, json.Unmarshal(body, &report))
	}
	return report
}

// RequestRefresh does what `kubectl pastgrace --fresh` does.
func (n *Node) RequestRefresh(token string) {
	patch := fmt.Appendf(nil, `{"spec":{"lookRequest":%q}}`, token)
	Must(n.tb, n.cluster.Core.RESTClient().Patch(types.MergePatchType).AbsPath(n.reportPath()).Body(patch).Do(n.tb.Context()).Error())
}

// DeleteReport deletes the node's NodeReport.
func (n *Node) DeleteReport() {
	Must(n.tb, n.cluster.Core.RESTClient().Delete().AbsPath(n.reportPath()).Do(n.tb.Context()).Error())
}
