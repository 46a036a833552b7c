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
	// objectDirectory matches the directories in which those bundles store API objects.
	objectDirectory = regexp.MustCompile(`(?:^|/)(?:cluster-scoped-resources|namespaces|cluster-resources|yamls)(?:/|$)`)
	gatheredNode    = regexp.MustCompile(`(?:^|/)cluster-scoped-resources/[^/]+/nodes/[^/]+$`)

	troubleshootFile      = regexp.MustCompile(`(?:^|/)cluster-resources/([a-z-]+)(?:/[^/]+)?\.(?:json|yaml)$`)
	troubleshootErrors    = regexp.MustCompile(`(?:^|/)cluster-resources/(?:[^/]+/)?[^/]+-errors\.json$`)
	troubleshootNoObjects = regexp.MustCompile(
		`(?:^|/)cluster-resources/(?:pods/logs/|auth-cani-list|image-pull-secrets|(?:groups|resources)(?:-errors)?\.json$)`)
)

// bundles holds the roots of the support bundles found so far.
type bundles map[string]bool

func (b *bundles) note(file string) {
	if match := bundleSign.FindStringSubmatch(file); match != nil {
		if *b == nil {
			*b = bundles{}
		}
		(*b)[path.Clean(match[1])] = true
	}
}

// isExtra reports whether a file is in a bundle but outside its API objects. Logs and other collected data are stored there,
// some with JSON or YAML names, so a decoding error there is ignored.
func (b bundles) isExtra(file string) bool {
	for directory, last := path.Dir(file), ""; directory != last; directory, last = path.Dir(directory), directory {
		if b[directory] {
			return !objectDirectory.MatchString(strings.TrimPrefix(file, directory+"/"))
		}
	}
	return false
}

// troubleshootKinds lists the kinds that some releases of troubleshoot.sh omit from the objects that they save.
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

// readCollectorErrors returns the error that troubleshoot.sh saved for a list that it could not get.
func readCollectorErrors(input io.Reader) error {
	var saved json.RawMessage
	if err := json.NewDecoder(io.LimitReader(input, maxObjectSize)).Decode(&saved); err != nil {
		return ignoreEOF(err)
	}
	message := strings.Trim(strings.Join(strings.Fields(string(saved)), " "), "[]{} ")
	if message == "" || message == "null" {
		return nil
	}
	return errors.New("the bundle's collector failed: " + text.Excerpt(message))
}
