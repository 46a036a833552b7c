package profiles

import (
	"regexp"
	"testing"
)

func TestBuiltInProfilesLinkToPinnedSources(t *testing.T) {
	pinned := regexp.MustCompile(`^https://github\.com/[\w-]+/[\w-]+/blob/(v?\d+\.\d+\.\d+|[0-9a-f]{40})/`)
	for _, profile := range BuiltIn() {
		if len(profile.Sources) == 0 {
			t.Errorf("%s has no source", profile.Name)
		}
		for _, source := range profile.Sources {
			if !pinned.MatchString(source) {
				t.Errorf("%s: %s is not at a tag or a commit", profile.Name, source)
			}
		}
	}
}
