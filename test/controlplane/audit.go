package controlplane

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const auditPolicy = `{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [{"level": "Metadata"}]}`

// AuditEvent is one request that the API server answered. A watch appears
// twice: at stage ResponseStarted, and at ResponseComplete once it ends.
type AuditEvent struct {
	Stage          string                    `json:"stage"`
	Verb           string                    `json:"verb"`
	RequestURI     string                    `json:"requestURI"`
	User           authenticationv1.UserInfo `json:"user"`
	UserAgent      string                    `json:"userAgent"`
	Object         AuditObject               `json:"objectRef"`
	ResponseStatus metav1.Status             `json:"responseStatus"`
	Received       time.Time                 `json:"requestReceivedTimestamp"`
}

// AuditObject is what a request was about.
type AuditObject struct {
	Resource    string `json:"resource"`
	Subresource string `json:"subresource"`
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
}

// AuditEvents returns the requests so far. It needs Options.Audit.
func (c *ControlPlane) AuditEvents() ([]AuditEvent, error) {
	log, err := os.ReadFile(c.path(auditLogFile))
	if err != nil {
		return nil, err
	}
	// The API server may be in the middle of the last line.
	log = log[:bytes.LastIndexByte(log, '\n')+1]
	var events []AuditEvent
	for line := range bytes.Lines(log) {
		var event AuditEvent
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("read the audit log: %w", err)
		}
		events = append(events, event)
	}
	return events, nil
}
