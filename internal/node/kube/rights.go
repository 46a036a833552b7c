package kube

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Rights finds out which of its permissions the agent lacks. Its methods must be called one at a time.
type Rights struct {
	client  *Client
	asked   time.Time
	missing []string
}

// NewRights returns rights that have not been asked about yet.
func NewRights(client *Client) *Rights { return &Rights{client: client} }

// Missing returns the permissions that the agent lacks. It asks once, and again every few minutes only while one is
// missing or some request has been forbidden since.
func (r *Rights) Missing(ctx context.Context) ([]string, error) {
	inDoubt := len(r.missing) > 0 || r.client.link.lastForbidden().After(r.asked)
	if due := r.asked.IsZero() || (inDoubt && time.Since(r.asked) >= retryAfterRefusal); !due {
		return r.missing, nil
	}
	var missing []string
	for _, permission := range r.client.Permissions() {
		allowed, err := r.client.Allowed(ctx, permission)
		if apierrors.IsForbidden(err) {
			missing = []string{"create selfsubjectaccessreviews.authorization.k8s.io"}
			break
		}
		if err != nil {
			return nil, err
		}
		if !allowed {
			missing = append(missing, permission.String())
		}
	}
	r.asked, r.missing = time.Now(), missing
	return missing, nil
}
