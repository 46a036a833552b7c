package host

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/moby/sys/mountinfo"
)

func TestMountsAreReadAsRuncReadsThem(t *testing.T) {
	own, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		t.Fatal(err)
	}
	table := string(own) + `30 1 0:50 /a\040b//deleted /mnt/x\011\012\134040 ro shared:1 master:2 - fuse.s3\040fs my\040bucket\0431 rw,user_id=0
31 1 0:51 / /mnt/nameless rw - tmpfs  rw
32 1 0:4 net:[4026532] /run/netns/- rw - nsfs - rw
`
	want, err := mountinfo.GetMountsFromReader(strings.NewReader(table), nil)
	if err != nil {
		t.Fatal(err)
	}
	for i, line := range strings.Split(strings.TrimSpace(table), "\n") {
		m, err := parseMount(line)
		w := want[i]
		diff := cmp.Diff(
			[]string{fmt.Sprint(w.ID, w.Parent), fmt.Sprintf("%d:%d", w.Major, w.Minor), w.Root, w.Mountpoint, w.FSType, w.Source},
			[]string{fmt.Sprint(m.ID, m.Parent), string(m.Device), m.Root, m.Point, m.Type, m.Source})
		if err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", line, err, diff)
		}
		half, _, _ := strings.Cut(line, " - ")
		if _, err := parseMount(half); err == nil {
			t.Errorf("%s: half of it was accepted", line)
		}
	}
}
