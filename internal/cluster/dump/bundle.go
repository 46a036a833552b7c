package dump

import (
	"encoding/json"
	"errors"
	"io"
	"path"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pastgrace/pastgrace/internal/text"
)

var (
	// bundleSign matches a file that only a support bundle has: OpenShift's must-gather, troubleshoot.sh, or Rancher's
	// support-bundle-kit. Its group is the bundle's root.
	bundleSign = regexp.MustCompile(`^((?:.*?/)?)(?:cluster-scoped-resources/|namespaces/[^/]+/core/|` +
		`cluster-resources/(?:pods/|nodes\.json|namespaces\.json)|yamls/(?:cluster|namespaced)/)`)
	// objectFolder matches the folders in which those bundles keep API objects.
	objectFolder = regexp.MustCompile(`(?:^|/)(?:cluster-scoped-resources|namespaces|cluster-resources|yamls)(?:/|$)`)
	gatheredNode = regexp.MustCompile(`(?:^|/)cluster-scoped-resources/[^/]+/nodes/[^/]+$`)

	troubleshootFile      = regexp.MustCompile(`(?:^|/)cluster-resources/([a-z-]+)(?:/[^/]+)?\.(?:json|yaml)$`)
	troubleshootErrors    = regexp.MustCompile(`(?:^|/)cluster-resources/(?:[^/]+/)?[^/]+-errors\.json$`)
	troubleshootNoObjects = regexp.MustCompile(
		`(?:^|/)cluster-resources/(?:pods/logs/|auth-cani-list|image-pull-secrets|(?:groups|resources)(?:-errors)?\.json$)`)
)

// bundles holds the roots of the support bundles met so far.
type bundles map[string]bool

func (b *bundles) note(file string) {
	if match := bundleSign.FindStringSubmatch(file); match != nil {
		if *b == nil {
			*b = bundles{}
		}
		(*b)[path.Clean(match[1])] = true
	}
}

// isExtra reports whether a file is in a bundle, but apart from its API objects. Logs and whatever else the collectors
// saved are there, some of it named like JSON or YAML, so a file that does not decode is no loss.
func (b bundles) isExtra(file string) bool {
	for folder, last := path.Dir(file), ""; folder != last; folder, last = path.Dir(folder), folder {
		if b[folder] {
			return !objectFolder.MatchString(strings.TrimPrefix(file, folder+"/"))
		}
	}
	return false
}

// troubleshootKinds gives the kinds that some releases of troubleshoot.sh leave out of the objects that they save.
var troubleshootKinds = map[string]metav1.TypeMeta{
	"custom-resource-definitions": {APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"},
	"cronjobs":                    {APIVersion: "batch/v1", Kind: "CronJob"},
	"daemonsets":                  {APIVersion: "apps/v1", Kind: "DaemonSet"},
	"deployments":                 {APIVersion: "apps/v1", Kind: "Deployment"},
	"events":                      {APIVersion: "v1", Kind: "Event"},
	"ingress":                     {APIVersion: "networking.k8s.io/v1", Kind: "Ingress"},
	"jobs":                        {APIVersion: "batch/v1", Kind: "Job"},
	"namespaces":                  {APIVersion: "v1", Kind: "Namespace"},
	"nodes":                       {APIVersion: "v1", Kind: "Node"},
	"pods":                        {APIVersion: "v1", Kind: "Pod"},
	"pvcs":                        {APIVersion: "v1", Kind: "PersistentVolumeClaim"},
	"pvs":                         {APIVersion: "v1", Kind: "PersistentVolume"},
	"replicasets":                 {APIVersion: "apps/v1", Kind: "ReplicaSet"},
	"services":                    {APIVersion: "v1", Kind: "Service"},
	"statefulsets":                {APIVersion: "apps/v1", Kind: "StatefulSet"},
}

func impliedKind(file string) metav1.TypeMeta {
	return troubleshootKinds[text.Submatch(troubleshootFile, file)]
}

// readCollectorErrors returns what troubleshoot.sh wrote in place of a list that it could not get.
func readCollectorErrors(input io.Reader) error {
	var saved json.RawMessage
	if err := json.NewDecoder(io.LimitReader(input, maxYAMLSize)).Decode(&saved); err != nil {
		return ignoreEOF(err)
	}
	said := strings.Trim(strings.Join(strings.Fields(string(saved)), " "), "[]{} ")
	if said == "" || said == "null" {
		return nil
	}
	return errors.New("the bundle's collector failed: " + text.Excerpt(said))
}
