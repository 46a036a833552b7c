package lab

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/pastgrace/pastgrace/test/toolbox"
)

// Files of a running lab.
const (
	recordFile     = "lab.json"
	supervisorLog  = "supervisor.log"
	kubeconfigFile = "admin.kubeconfig"
	apiSocket      = "api.sock"
	sshSocket      = "ssh.sock"
	sshKeyFile     = "id_ed25519"
	nodeDiskFile   = "node.qcow2"
	localDiskFile  = "local.img"
	machinePIDFile = "machine.pid"
	localTree      = "local"
)

// stateDir is the directory of the one lab that a cache can hold.
type stateDir string

// record is the state that the supervisor publishes for Attach.
type record struct {
	PID      int
	Ready    bool
	Settings Settings
}

func findStateDir() (stateDir, error) {
	cache, err := toolbox.CacheDir()
	return stateDir(filepath.Join(cache, "lab")), err
}

func (d stateDir) path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// The supervisor holds this lock for life, so a recorded PID is never trusted after a crash.
func (d stateDir) supervisorLock() string { return string(d) + ".supervisor.lock" }

// Whoever starts a lab holds this lock; a temporary lab ends once it is free.
func (d stateDir) starterLock() string { return string(d) + ".starter.lock" }

func (d stateDir) supervised() bool {
	unlock, err := toolbox.TryLock(d.supervisorLock())
	if err == nil {
		unlock()
	}
	return errors.Is(err, toolbox.ErrLocked)
}

func (d stateDir) read() (record, error) {
	var r record
	content, err := os.ReadFile(d.path(recordFile))
	if err != nil {
		return r, err
	}
	return r, json.Unmarshal(content, &r)
}

func (d stateDir) write(r record) error {
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	draft := d.path(recordFile + ".new")
	if err := os.WriteFile(draft, content, 0o644); err != nil {
		return err
	}
	return os.Rename(draft, d.path(recordFile))
}
