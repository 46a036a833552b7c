package cluster

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

// Reports are the agents' NodeReports.
var Reports = KindOf[Report](api.APIVersion, api.NodeReportKind, api.NodeReportResource)

// Report is a NodeReport as the plugin reads it. One that is huge, malformed or of a later version is still an object,
// so that it costs only its own node's detail.
type Report struct {
	metav1.ObjectMeta `json:"metadata"`

	Status api.NodeReportStatus `json:"status"`
	// Flaw says why Status was not read.
	Flaw error `json:"-"`
}

// reportSizeLimit leaves room for the metadata, and for the indentation of a dump.
const reportSizeLimit = 4 * api.NodeReportSizeLimit

// UnmarshalJSON fails only if the metadata is invalid.
func (r *Report) UnmarshalJSON(data []byte) error {
	var head metav1.PartialObjectMetadata
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	head.ManagedFields = nil
	*r = Report{ObjectMeta: head.ObjectMeta}
	var full api.NodeReport
	if head.APIVersion != "" && head.APIVersion != api.APIVersion {
		r.Flaw = fmt.Errorf("it is of version %s, and this plugin reads %s", head.APIVersion, api.APIVersion)
	} else if len(data) > reportSizeLimit {
		r.Flaw = fmt.Errorf("it has %d KiB, and agents write at most %d", len(data)>>10, api.NodeReportSizeLimit>>10)
	} else if err := json.Unmarshal(data, &full); err != nil {
		r.Flaw = fmt.Errorf("it is malformed: %w", err)
	} else {
		r.Status = full.Status
	}
	return nil
}
