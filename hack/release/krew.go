package main

import (
	"bytes"
	"strings"
	"text/template"
)

var krewManifest = template.Must(template.New("krew").Parse(`apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: pastgrace
spec:
  version: v{{ .Version }}
  shortDescription: Explain pods and namespaces stuck Terminating
  description: |
    Says who blocks the deletion of a stuck pod or any other object, why, whether
    a force delete is safe, and what to do next. It deletes or patches an object
    only with release --apply, and runs a pod on a node only with --probe.
  platforms:
  {{- range .Downloads }}
    - selector:
        matchLabels:
          os: {{ .OS }}
          arch: {{ .Arch }}
      uri: {{ printf "%q" .URI }}
      sha256: {{ printf "%q" .SHA256 }}
      bin: {{ .Bin }}
  {{- end }}
`))

type krewDownload struct{ OS, Arch, URI, SHA256, Bin string }

func (r *release) writeKrewManifest(binaries []binary) error {
	var downloads []krewDownload
	for _, b := range binaries {
		if b.program != plugin {
			continue
		}
		archive := r.archiveName(b)
		sum, err := r.checksum(archive)
		if err != nil {
			return err
		}
		downloads = append(downloads, krewDownload{b.os, b.arch, r.uri(archive), sum, b.fileName()})
	}
	var manifest bytes.Buffer
	err := krewManifest.Execute(&manifest, struct {
		Version   string
		Downloads []krewDownload
	}{r.version, downloads})
	if err != nil {
		return err
	}
	return r.write("krew.yaml", manifest.Bytes())
}

// uri is a bare file name unless a download URL is set.
func (r *release) uri(name string) string {
	if r.downloadURL == "" {
		return name
	}
	return strings.TrimSuffix(r.downloadURL, "/") + "/" + name
}
