package host

import (
	"bufio"
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/pastgrace/pastgrace/evidence"
	"github.com/pastgrace/pastgrace/internal/text"
)

// scanMounts keeps nothing of a table, which can be huge.
func scanMounts(file string, visit func(Mount)) error {
	const longestLine = 1 << 20 // an overlay lists every layer
	table, err := open(file)
	if err != nil {
		return err
	}
	defer table.Close()
	lines := bufio.NewScanner(table)
	lines.Buffer(nil, longestLine)
	for lines.Scan() {
		mount, err := parseMount(lines.Text())
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		visit(mount)
	}
	return lines.Err()
}

// parseMount reads a line of /proc/PID/mountinfo without allocating. On a node with 500,000 of them, the garbage of
// moby/sys/mountinfo took half of a scan's CPU time.
func parseMount(line string) (Mount, error) {
	ofMount, ofFilesystem, _ := strings.Cut(line, " - ")
	next := func(rest *string) (field string) {
		field, *rest, _ = strings.Cut(*rest, " ")
		return field
	}
	id, idErr := strconv.Atoi(next(&ofMount))
	parent, parentErr := strconv.Atoi(next(&ofMount))
	number, root, point, options := next(&ofMount), next(&ofMount), next(&ofMount), next(&ofMount)
	kind, source, superOptions := next(&ofFilesystem), next(&ofFilesystem), ofFilesystem
	if cmp.Or(idErr, parentErr) != nil || options == "" || superOptions == "" {
		return Mount{}, fmt.Errorf("a line is malformed: %s", text.Excerpt(line))
	}
	address, port := mountOption(superOptions, ",addr="), mountOption(superOptions, ",port=")
	return Mount{
		MountOrigin: evidence.MountOrigin{
			ID: evidence.MountID(id), Device: evidence.Device(number), Root: unescape(root), Source: unescape(source), Address: address,
			Tunnel: strings.HasPrefix(address, "127.") && port != "" && port != "0" && port != "2049",
		},
		Parent: evidence.MountID(parent), Point: unescape(point), Type: unescape(kind),
		Writable: strings.HasPrefix(options, "rw") && strings.HasPrefix(superOptions, "rw"),
	}, nil
}

func mountOption(options, prefix string) string {
	_, value, _ := strings.Cut(options, prefix)
	value, _, _ = strings.Cut(value, ",")
	return value
}

// mountEscapes undoes those of mangle() in the kernel's fs/proc_namespace.c.
var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`, `\043`, "#")

func unescape(field string) string {
	if !strings.Contains(field, `\`) {
		return field
	}
	return mountEscapes.Replace(field)
}
