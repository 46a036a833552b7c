package kube

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
)

type reportRecorder struct {
	stored   []*api.NodeReport
	refusals int
}

func (r *reportRecorder) ReportStored(report *api.NodeReport) { r.stored = append(r.stored, report) }
func (r *reportRecorder) ReportUnavailable(error)             { r.refusals++ }

func TestAMissingCRDIsAskedForEveryFewMinutes(t *testing.T) {
	inBubble(t, func(t *testing.T, server *stub, client *Client) {
		server.status = http.StatusNotFound
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Hour)
		defer cancel()
		var got reportRecorder
		client.WatchReport(ctx, &got)
		if asked := len(server.requests); asked < 100 || asked > 200 || got.refusals != asked || len(got.stored) > 0 {
			t.Errorf("asked %d times in 10 hours, and told %+v", asked, got)
		}
	})
}

func TestAStatusThatCannotBeReadCostsNoRequest(t *testing.T) {
	var got reportRecorder
	err := readReportEvents(strings.NewReader(`
		{"type":"MODIFIED","object":{"spec":{"lookRequest":"a"},"status":{"stuck":2,"observedAt":"yesterday"}}}
		{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"9"}}}
		{"type":"DELETED","object":{}}
		{"type":"ERROR","object":{"kind":"Status","status":"Failure","code":410}}`), &got)
	if err == nil || len(got.stored) != 2 || got.stored[0].Spec.LookRequest != "a" || got.stored[0].Status.Stuck != 0 || got.stored[1] != nil {
		t.Errorf("got %+v and %v", got, err)
	}
}

func TestRightsAreAskedAboutAgainOnlyInDoubt(t *testing.T) {
	inBubble(t, func(t *testing.T, server *stub, client *Client) {
		rights, all := NewRights(client), len(client.Permissions())
		want := func(when string, allowed bool, missing, requests int) {
			t.Helper()
			server.object = &authorizationv1.SelfSubjectAccessReview{Status: authorizationv1.SubjectAccessReviewStatus{Allowed: allowed}}
			server.status, server.requests = http.StatusCreated, nil
			if got, err := rights.Missing(t.Context()); err != nil || len(got) != missing || len(server.requests) != requests {
				t.Errorf("%s: got %q and %v after %d requests", when, got, err, len(server.requests))
			}
		}
		want("at first", true, 0, all)
		time.Sleep(time.Hour)
		want("an hour later", true, 0, 0)

		server.status = http.StatusForbidden
		if _, err := client.NodeUID(t.Context()); err == nil {
			t.Fatal("the request was not refused")
		}
		want("after a refusal", false, all, all)
		want("at once again", true, all, 0)
		time.Sleep(retryAfterRefusal)
		want("while some are missing", true, 0, all)
	})
}
