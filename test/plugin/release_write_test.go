//go:build integration

package plugin

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"

	"github.com/pastgrace/pastgrace/test/simnode"
)

func isRealWrite(r *http.Request) bool {
	return r.Method == http.MethodPatch && !r.URL.Query().Has("dryRun")
}

func (w workspace) stuckBucket(name string) (release string) {
	w.held("Bucket", name)
	w.run("delete --wait=false bucket/" + name)
	return "release bucket/" + name + " -n " + w.namespace + bucketFinalizer + " --owner-is-gone --apply --yes"
}

func (w workspace) wantReleased(name string) {
	w.Helper()
	if left := w.run("get --ignore-not-found -o name bucket/" + name); left != "" {
		w.Errorf("still there: %s", left)
	}
}

func testLostReply(w workspace) {
	// dropping loses the reply to the write, after it has reached the API server or before. With cut, nothing is answered afterwards.
	dropping := func(arrives, cut bool) user {
		var sent atomic.Bool
		return w.intercepted(w.cluster, func(reply http.ResponseWriter, r *http.Request, apiServer http.Handler) {
			if isRealWrite(r) {
				if sent.Store(true); arrives {
					apiServer.ServeHTTP(httptest.NewRecorder(), r)
				}
				panic(http.ErrAbortHandler)
			}
			if cut && sent.Load() {
				http.Error(reply, "no route", http.StatusBadGateway)
				return
			}
			apiServer.ServeHTTP(reply, r)
		})
	}
	dropping(true, false).expect(w.stuckBucket("seen"), 0, "is saved in", "was not confirmed", "Done", "records it")
	w.wantReleased("seen")
	dropping(true, true).expect(w.stuckBucket("unseen"), 2, "may have happened", "is saved in", "kubectl get bucket", "!nothing was changed")
	w.wantReleased("unseen")
	dropping(false, false).expect(w.stuckBucket("late"), 2, "may have happened", "unchanged so far", "!Done")
	w.wantPresent("bucket/late")
}

func testInterrupt(w workspace) {
	written := make(chan struct{})
	u := w.intercepted(w.cluster, func(reply http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if !isRealWrite(r) {
			apiServer.ServeHTTP(reply, r)
			return
		}
		apiServer.ServeHTTP(httptest.NewRecorder(), r)
		close(written)
		<-r.Context().Done()
	})
	var output bytes.Buffer
	command := u.command(binary, strings.Fields(w.stuckBucket("logs"))...)
	command.Stdout, command.Stderr = &output, &output
	simnode.Must(w, command.Start())
	go func() {
		select {
		case <-written:
			_ = command.Process.Signal(os.Interrupt) // without it the test times out
		case <-w.Context().Done():
		}
	}()
	_ = command.Wait() // the exit code is checked below
	u.check(result{stdout: output.String(), exit: command.ProcessState.ExitCode()}, 0, "is saved in", "Done", "records it")
	w.wantReleased("logs")
}
