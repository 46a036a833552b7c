package host

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// settings is what a kubelet was told about where things are.
type settings struct{ endpoint, root, config, configDir string }

// flagPattern finds a flag in a command line, a unit file or an environment
// file, also inside k3s's --kubelet-arg=root-dir=… and its list in config.yaml.
var flagPattern = regexp.MustCompile(`(?m)(?:^|[\s"'=\[,])(?:--(container-runtime-endpoint|root-dir|config|config-dir)[= ]|(container-runtime-endpoint|root-dir)(?:=|: ))["']?((?:unix://)?/[^\s"',\]\\$]*)(\$?)`)

var comment = regexp.MustCompile(`(?m)^\s*[#;].*$`)

// readFlags lets a later flag override an earlier one, as the kubelet does.
func (s *settings) readFlags(text string) {
	for _, match := range flagPattern.FindAllStringSubmatch(comment.ReplaceAllString(text, ""), -1) {
		name, value, hasVariable := match[1]+match[2], match[3], match[4] != ""
		if hasVariable || name != "container-runtime-endpoint" && !filepath.IsAbs(value) {
			continue
		}
		*map[string]*string{"container-runtime-endpoint": &s.endpoint, "root-dir": &s.root, "config": &s.config, "config-dir": &s.configDir}[name] = value
	}
}

// configuredEndpoint returns the last endpoint that a KubeletConfiguration file sets.
func configuredEndpoint(files []string) string {
	endpoint := ""
	for _, text := range files {
		var config struct {
			Endpoint string `json:"containerRuntimeEndpoint"`
		}
		if yaml.Unmarshal([]byte(text), &config) == nil {
			endpoint = cmp.Or(config.Endpoint, endpoint)
		}
	}
	return endpoint
}

// readSettings works out a kubelet's settings from its flags, the files that
// they point to, and the platform's own files. complete says that every file
// which could have named the endpoint was read.
func (h *Host) readSettings(p platform, flags string) (s settings, complete bool) {
	platformFiles := h.readAll(p.settings...)
	s.readFlags(strings.Join(append(slices.Clip(platformFiles), flags), "\n"))
	config := h.readAll(s.config)
	complete = s.config == "" || len(config) > 0
	if s.configDir != "" {
		config = append(config, h.readAll(filepath.Join(s.configDir, "*.conf"))...)
	}
	s.endpoint = cmp.Or(s.endpoint, configuredEndpoint(config), configuredEndpoint(platformFiles))
	return s, complete
}

// readAll returns the text of each file that matches and can be read. A
// pattern may have wildcards in its last element.
func (h *Host) readAll(patterns ...string) []string {
	var texts []string
	for _, pattern := range patterns {
		folder, err := h.Resolve(filepath.Dir(pattern))
		if pattern == "" || err != nil {
			continue
		}
		matches, _ := fs.Glob(os.DirFS(folder), filepath.Base(pattern))
		for _, match := range matches {
			if text, err := h.readFile(filepath.Join(filepath.Dir(pattern), match)); err == nil {
				texts = append(texts, string(text))
			}
		}
	}
	return texts
}

// unitFolders is in rising order of precedence.
var unitFolders = []string{"/lib/systemd/system", "/usr/lib/systemd/system", "/usr/local/lib/systemd/system", "/run/systemd/system", "/etc/systemd/system"}

var environmentFile = regexp.MustCompile(`(?m)^\s*EnvironmentFile=-?["']?(/[^\s"']+)`)

// unitText returns all the text in which a unit may have its flags, or "" if it is not installed.
func (h *Host) unitText(unit string) string {
	var units, dropIns []string
	for _, folder := range unitFolders {
		units = append(units, h.readAll(filepath.Join(folder, unit))...)
		dropIns = append(dropIns, h.readAll(filepath.Join(folder, unit+".d", "*.conf"))...)
	}
	if len(units) == 0 {
		return ""
	}
	texts := append([]string{units[len(units)-1]}, dropIns...)
	for _, match := range environmentFile.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		texts = append(texts, h.readAll(match[1])...)
	}
	return strings.Join(texts, "\n")
}

// installedUnit finds the kubelet's unit on disk, for when it has no process.
// An enabled one wins: RKE2 installs both of its units on every node.
func (h *Host) installedUnit() string {
	enabled, _ := h.Resolve("/etc/systemd/system/multi-user.target.wants")
	wanted, _ := names(enabled)
	installed := ""
	for _, p := range platforms {
		for _, unit := range p.units {
			if h.unitText(unit) == "" {
				continue
			}
			if slices.Contains(wanted, unit) {
				return unit
			}
			installed = cmp.Or(installed, unit)
		}
	}
	return installed
}
