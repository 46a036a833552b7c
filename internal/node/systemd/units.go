// Package systemd reads the kubelet's and the runtime's units over D-Bus, and
// their lines in the journal.
package systemd

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"strconv"
	"time"

	sddbus "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"github.com/pastgrace/pastgrace/evidence"
)

// ErrAbsent is returned on a host that does not run systemd.
var ErrAbsent = errors.New("the host does not run systemd")

const systemBus = "/run/dbus/system_bus_socket"

// Resolver turns a path on the host into one that this process can open.
type Resolver func(path string) (string, error)

// Systemd is a host's service manager and journal.
type Systemd struct {
	root    string
	resolve Resolver
	// journalctl holds a token while that program runs.
	journalctl chan struct{}
}

// New returns the systemd of the host whose root directory is at root.
func New(root string, resolve Resolver) *Systemd {
	return &Systemd{root: root, resolve: resolve, journalctl: make(chan struct{}, 1)}
}

func (s *Systemd) stat(path string) error {
	resolved, err := s.resolve(path)
	if err == nil {
		_, err = os.Stat(resolved)
	}
	return err
}

// booted is sd_booted(3).
func (s *Systemd) booted() error {
	if err := s.stat("/run/systemd/system"); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return ErrAbsent
}

// Units reads the layout's two units. One that systemd does not know is left nil.
//
// Each call opens a new connection, since a connection does not outlive a restart of the
// bus. systemd's private socket serves while the bus is down or hung.
func (s *Systemd) Units(ctx context.Context, layout evidence.Layout) (units *evidence.Units, silent evidence.SystemdPart, err error) {
	if err := s.booted(); err != nil {
		return nil, "", err
	}
	ask := func(socket string, isBus bool, part evidence.SystemdPart) error {
		const timeout = 2 * time.Second
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel() // which also closes the connections
		if units, err = s.readUnits(ctx, socket, isBus, layout); err != nil && ctx.Err() != nil {
			silent = part
		}
		return err
	}
	busErr := ask(systemBus, true, evidence.SystemBus)
	if busErr == nil || ask("/run/systemd/private", false, evidence.ServiceManager) == nil {
		return units, silent, nil
	}
	return nil, silent, errors.Join(busErr, err)
}

func (s *Systemd) readUnits(ctx context.Context, socket string, isBus bool, layout evidence.Layout) (*evidence.Units, error) {
	conn, err := sddbus.NewConnection(func() (*dbus.Conn, error) { return s.dial(ctx, socket, isBus) })
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	var units evidence.Units
	if units.Kubelet, err = readUnit(ctx, conn, layout.KubeletUnit); err != nil {
		return nil, err
	}
	if units.Runtime, err = readUnit(ctx, conn, layout.RuntimeUnit); err != nil {
		return nil, err
	}
	return &units, nil
}

func (s *Systemd) dial(ctx context.Context, socket string, isBus bool) (*dbus.Conn, error) {
	path, err := s.resolve(socket)
	if err != nil {
		return nil, err
	}
	stream, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	conn, err := dbus.NewConn(stream, dbus.WithContext(ctx))
	if err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	err = conn.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(os.Getuid()))})
	if err == nil && isBus {
		err = conn.Hello()
	}
	return conn, err
}

func readUnit(ctx context.Context, conn *sddbus.Conn, name string) (*evidence.Unit, error) {
	if name == "" {
		return nil, nil
	}
	properties, err := conn.GetUnitPropertiesContext(ctx, name)
	// systemd makes up an inactive stub for a name that it does not know.
	if err != nil || properties["LoadState"] == "not-found" {
		return nil, err
	}
	state, _ := properties["ActiveState"].(string)
	unit := &evidence.Unit{Name: name, State: evidence.UnitState(state)}
	unit.SubState, _ = properties["SubState"].(string)
	if changed, _ := properties["StateChangeTimestamp"].(uint64); changed != 0 {
		unit.Since = time.UnixMicro(int64(changed))
	}
	triggers, _ := properties["TriggeredBy"].([]string)
	unit.SocketActivated = len(triggers) > 0
	restarts, restartsErr := serviceNumber(ctx, conn, name, "NRestarts")
	mainPID, pidErr := serviceNumber(ctx, conn, name, "MainPID")
	unit.Restarts, unit.MainPID = restarts, evidence.PID(mainPID)
	return unit, cmp.Or(restartsErr, pidErr)
}

// serviceNumber is 0 for a property that this release of systemd lacks.
func serviceNumber(ctx context.Context, conn *sddbus.Conn, unit, name string) (uint32, error) {
	property, err := conn.GetServicePropertyContext(ctx, unit, name)
	if reply, answered := errors.AsType[dbus.Error](err); answered && reply.Name == "org.freedesktop.DBus.Error.UnknownProperty" {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	number, _ := property.Value.Value().(uint32)
	return number, nil
}
