package kube

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFirstWatchThatIsCutAtOnceLeavesThePodsBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var watch watchState
		if err := watch.follow(http.NoBody).Close(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(2 * watchGap)
		if !watch.behind() {
			t.Error("with no watch, the pods count as current")
		}
	})
}
