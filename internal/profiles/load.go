package profiles

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
)

//go:embed projects/*/profile.yaml
var embedded embed.FS

// BuiltIn returns the profiles that are part of the program.
var BuiltIn = sync.OnceValue(func() Set {
	set, err := loadAll(embedded, "projects/*/profile.yaml")
	if err != nil {
		panic(err) // the package's tests load them
	}
	return set
})

// Load reads one profile, or each profile.yaml in a directory and in those directly beneath it.
func Load(name string) (Set, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		profile, err := load(os.DirFS(filepath.Dir(name)), filepath.Base(name))
		return Set{profile}, err
	}
	set, err := loadAll(os.DirFS(name), "profile.yaml", "*/profile.yaml")
	if err == nil && len(set) == 0 {
		err = fmt.Errorf("%s has no profile.yaml", name)
	}
	return set, err
}

func loadAll(files fs.FS, patterns ...string) (set Set, _ error) {
	for _, pattern := range patterns {
		names, _ := fs.Glob(files, pattern) // the patterns are valid
		for _, name := range names {
			profile, err := load(files, name)
			if err != nil {
				return nil, err
			}
			set = append(set, profile)
		}
	}
	return set, nil
}

func load(files fs.FS, name string) (profile Profile, _ error) {
	content, err := fs.ReadFile(files, name)
	if err != nil {
		return profile, err
	}
	if err = yaml.UnmarshalStrict(content, &profile); err == nil {
		err = profile.validate()
	}
	if err != nil {
		return profile, fmt.Errorf("%s: %w", name, err)
	}
	return profile, nil
}

func (p Profile) validate() error {
	if p.Name == "" {
		return errors.New("name is required")
	}
	var problems []error
	for i, entry := range p.Finalizers {
		problems = append(problems, within("finalizers", i, entry.validate()))
	}
	for i, entry := range p.Budgets {
		problems = append(problems, within("budgets", i, entry.validate(entry.Pods)))
	}
	for i, entry := range p.Evictions {
		problems = append(problems, within("evictions", i, entry.validate(entry.Pods)))
	}
	return errors.Join(problems...)
}

func within(list string, index int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s[%d]: %w", list, index, err)
}

func (f Finalizer) validate() error {
	for _, pattern := range slices.Concat(f.Names, f.Kinds, f.Owner.Workloads) {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q: %w", pattern, err)
		}
	}
	switch {
	case len(f.Names) == 0:
		return errors.New("names is required")
	case slices.ContainsFunc(f.KeptBy, func(r Referrer) bool { return r.Kind == "" || r.Field == "" }):
		return errors.New("each keptBy needs a kind and a field")
	case slices.ContainsFunc(f.Children, func(c Children) bool { return c.Field == "" }):
		return errors.New("each of children needs a field")
	}
	return nil
}

func (a Advice) validate(pods Selector) error {
	if pods == "" || a.Why == "" || a.Instead == "" || a.Show == "" {
		return errors.New("pods, why, instead and show are required")
	}
	_, err := labels.Parse(string(pods))
	return err
}
