package systemd

import (
	"context"
	"time"

	sddbus "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"github.com/pastgrace/pastgrace/evidence"
)

// Service is what decides whether to stop a service, or only one of its processes.
type Service struct {
	MainPID evidence.PID
	// Restarts says that systemd starts it again when it exits, and Required that other units stop together with it.
	Restarts, Required bool
}

// Services reads some of the system's services. With an error it still returns those that it has read.
func (s *Systemd) Services(ctx context.Context, names []string) (map[string]Service, error) {
	if err := s.booted(); err != nil {
		return nil, err
	}
	const timeout = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := sddbus.NewConnection(func() (*dbus.Conn, error) { return s.dial(ctx, systemBus, true) })
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	services := map[string]Service{}
	for _, name := range names {
		properties, err := conn.GetAllPropertiesContext(ctx, name)
		if err != nil {
			return services, err
		}
		mainPID, _ := properties["MainPID"].(uint32)
		restart, _ := properties["Restart"].(string)
		requiredBy, _ := properties["RequiredBy"].([]string)
		boundBy, _ := properties["BoundBy"].([]string)
		services[name] = Service{
			MainPID: evidence.PID(mainPID), Restarts: restart != "" && restart != "no", Required: len(requiredBy)+len(boundBy) > 0,
		}
	}
	return services, nil
}
