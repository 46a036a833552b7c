package host

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/pastgrace/pastgrace/internal/values"
)

// settings is what a kubelet was told about where things are.
type settings struct {
	endpoint, root, config, configDir, kubeconfig string
	// log and docker are k3s's own flags.
	log    string
	docker bool
}

var (
	// flagPattern finds a flag in a command line, a unit file or an environment
	// file, also inside k3s's --kubelet-arg=root-dir=… and its list in config.yaml.
	flagPattern = regexp.MustCompile(`(?m)(?:^|[\s"'=\[,])(?:--(container-runtime-endpoint|root-dir|config|config-dir|kubeconfig|log)[= ]|` +
		`(container-runtime-endpoint|root-dir|log)(?:=|: ))["']?((?:unix://)?/[^\s"',\]\\$]*)(\$?)`)
	dockerFlag = regexp.MustCompile(`(?m)(?:^|[\s"'])--docker(?:=true)?(?:$|[\s"'])|^docker: *true`)
	// k3s's installer quotes each argument, on a line of its own.
	afterFlag = regexp.MustCompile(`(--[\w-]+)["']?(?:[ \t]|\\\n)+`)
	// unitOutput finds the settings that send a unit's output to a file.
	unitOutput = regexp.MustCompile(`(?m)^\s*Standard(Output|Error)=(?:(?:file|append|truncate):(/\S+))?(\S*)`)
)

var comment = regexp.MustCompile(`(?m)^\s*[#;].*$`)

// readFlags lets a later flag override an earlier one, as the kubelet does.
func (s *settings) readFlags(text string) {
	text = afterFlag.ReplaceAllString(comment.ReplaceAllString(text, ""), "$1 ")
	s.docker = dockerFlag.MatchString(text)
	fields := map[string]*string{
		"container-runtime-endpoint": &s.endpoint, "root-dir": &s.root, "config": &s.config, "config-dir": &s.configDir, "log": &s.log,
		"kubeconfig": &s.kubeconfig,
	}
	for _, match := range flagPattern.FindAllStringSubmatch(text, -1) {
		name, value, hasVariable := match[1]+match[2], match[3], match[4] != ""
		if !hasVariable && (name == "container-runtime-endpoint" || filepath.IsAbs(value)) {
			*fields[name] = value
		}
	}
}

// unitLog returns the file to which a unit's standard error goes, or "".
func unitLog(unitText string) string {
	var output, stderr string
	inherits := true
	for _, match := range unitOutput.FindAllStringSubmatch(unitText, -1) {
		if stream, file, other := match[1], match[2], match[3]; stream == "Output" {
			output = file
		} else {
			stderr, inherits = file, file == "" && (other == "" || other == "inherit")
		}
	}
	if inherits {
		return output
	}
	return stderr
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
	platformFiles, platformErr := h.readAll(p.settings...)
	s.readFlags(strings.Join(append(slices.Clip(platformFiles), flags), "\n"))
	config, configErr := h.readAll(s.config)
	complete = platformErr == nil && configErr == nil && (s.config == "" || len(config) > 0)
	if s.configDir != "" {
		dropIns, err := h.readAll(filepath.Join(s.configDir, "*.conf"))
		config, complete = append(config, dropIns...), complete && err == nil
	}
	s.endpoint = cmp.Or(s.endpoint, configuredEndpoint(config), configuredEndpoint(platformFiles))
	return s, complete
}

// readAll returns the text of each file that matches. A pattern may have wildcards in its last element. The error is
// that of the first file or directory which is there and could not be read.
func (h *Host) readAll(patterns ...string) (texts []string, failure error) {
	for _, pattern := range values.Filter(patterns, func(pattern string) bool { return pattern != "" }) {
		paths, err := h.matching(pattern)
		failure = cmp.Or(failure, err)
		for _, path := range paths {
			text, err := h.readFile(path)
			if failure = cmp.Or(failure, unlessGone(err)); err == nil {
				texts = append(texts, string(text))
			}
		}
	}
	return texts, failure
}

func (h *Host) matching(pattern string) (paths []string, err error) {
	if !strings.ContainsAny(pattern, "*?[") {
		return []string{pattern}, nil
	}
	folder, err := h.Resolve(filepath.Dir(pattern))
	if err != nil {
		return nil, err
	}
	entries, err := names(folder)
	slices.Sort(entries)
	for _, entry := range entries {
		if matches, _ := filepath.Match(filepath.Base(pattern), entry); matches {
			paths = append(paths, filepath.Join(filepath.Dir(pattern), entry))
		}
	}
	return paths, err
}

// unitFolders is in rising order of precedence.
var unitFolders = []string{
	"/lib/systemd/system", "/usr/lib/systemd/system", "/usr/local/lib/systemd/system", "/run/systemd/system", "/etc/systemd/system",
}

var environmentFile = regexp.MustCompile(`(?m)^\s*EnvironmentFile=-?["']?(/[^\s"']+)`)

// unitText returns all the text in which a unit may have its flags, or "" if it is not installed. whole is false if
// some of it could not be read.
func (h *Host) unitText(unit string) (text string, whole bool) {
	whole = true
	read := func(pattern string) []string {
		texts, err := h.readAll(pattern)
		whole = whole && err == nil
		return texts
	}
	var units, dropIns []string
	for _, folder := range unitFolders {
		units = append(units, read(filepath.Join(folder, unit))...)
		dropIns = append(dropIns, read(filepath.Join(folder, unit+".d", "*.conf"))...)
	}
	if len(units) == 0 {
		return "", whole
	}
	texts := append([]string{units[len(units)-1]}, dropIns...)
	for _, match := range environmentFile.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		texts = append(texts, read(match[1])...)
	}
	return strings.Join(texts, "\n"), whole
}

// installedUnit finds the kubelet's unit on disk, for when it has no process.
// An enabled one wins: RKE2 installs both of its units on every node.
func (h *Host) installedUnit() string {
	enabled, _ := h.Resolve("/etc/systemd/system/multi-user.target.wants")
	wanted, _ := names(enabled)
	installed := ""
	for _, p := range platforms {
		for _, unit := range p.units {
			if text, _ := h.unitText(unit); text == "" {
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
