package main

import (
	"bytes"
	"debug/buildinfo"
	"fmt"
	"maps"
	"path"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/package-url/packageurl-go"
)

// writeSBOM lists what the linker recorded in each binary. Unlike go.mod, that
// leaves out what only the tests or the other program use.
func (r *release) writeSBOM(binaries []binary) error {
	components := map[string]cdx.Component{}
	var dependencies []cdx.Dependency
	for _, b := range binaries {
		info, err := buildinfo.Read(bytes.NewReader(b.content))
		if err != nil {
			return fmt.Errorf("read the modules of %s: %w", r.archiveName(b), err)
		}
		standardLibrary := &debug.Module{Path: "stdlib", Version: strings.TrimPrefix(info.GoVersion, "go")}
		var linked []string
		for _, module := range slices.Concat(info.Deps, []*debug.Module{standardLibrary}) {
			component := library(module)
			components[component.BOMRef] = component
			linked = append(linked, component.BOMRef)
		}
		application := r.application(b)
		components[application.BOMRef] = application
		dependencies = append(dependencies, cdx.Dependency{Ref: application.BOMRef, Dependencies: &linked})
	}

	bom := cdx.NewBOM()
	bom.Metadata = &cdx.Metadata{
		Timestamp: r.date.Format(time.RFC3339),
		Component: &cdx.Component{Type: cdx.ComponentTypeApplication, Name: "pastgrace", Version: r.version},
	}
	bom.Components = new(slices.SortedFunc(maps.Values(components), func(a, b cdx.Component) int {
		return strings.Compare(a.BOMRef, b.BOMRef)
	}))
	bom.Dependencies = &dependencies

	var encoded bytes.Buffer
	if err := cdx.NewBOMEncoder(&encoded, cdx.BOMFileFormatJSON).SetPretty(true).EncodeVersion(bom, cdx.SpecVersion1_5); err != nil {
		return err
	}
	return r.write(fmt.Sprintf("pastgrace_%s_sbom.cdx.json", r.version), encoded.Bytes())
}

func (r *release) application(b binary) cdx.Component {
	return cdx.Component{
		BOMRef:      r.archiveName(b),
		Type:        cdx.ComponentTypeApplication,
		Name:        string(b.program),
		Version:     r.version,
		Description: fmt.Sprintf("for %s/%s, from commit %s", b.os, b.arch, r.commit),
		Hashes:      &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: digest(b.content)}},
	}
}

func library(module *debug.Module) cdx.Component {
	namespace, name := path.Split(module.Path)
	url := packageurl.NewPackageURL(packageurl.TypeGolang, namespace, name, module.Version, nil, "").ToString()
	return cdx.Component{BOMRef: url, PackageURL: url, Type: cdx.ComponentTypeLibrary, Name: module.Path, Version: module.Version}
}
