package simnode

import (
	"fmt"
	"os"
	"time"
)

// KubeletLog is the file that LogToFile makes the kubelet's standard error.
const KubeletLog = "/var/log/kubelet.log"

// LogToFile does what StandardError=append: does, and writes a line from long ago.
func (h *Host) LogToFile() {
	descriptors := "/proc/" + h.kubelet.String() + "/fd"
	h.mkdir(descriptors)
	h.write(KubeletLog, "")
	Must(h.tb, os.Symlink(KubeletLog, h.Path(descriptors+"/2")))
	h.logAt(time.Now().Add(-time.Hour), `"Kubelet version"`)
}

// Log appends a line to KubeletLog.
func (h *Host) Log(message string) { h.logAt(time.Now(), message) }

// logAt stamps the line in a time zone that the agent does not have.
func (h *Host) logAt(at time.Time, message string) {
	const tokyo = 9 * 60 * 60
	file, err := os.OpenFile(h.Path(KubeletLog), os.O_WRONLY|os.O_APPEND, 0)
	Must(h.tb, err)
	defer file.Close()
	_, err = fmt.Fprintf(file, "E%s %7d file.go:1] %s\n", at.In(time.FixedZone("", tokyo)).Format("0102 15:04:05.000000"), h.kubelet, message)
	Must(h.tb, err)
	Must(h.tb, os.Chtimes(file.Name(), at, at))
}
