package survivors

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/pastgrace/pastgrace/internal/values"
)

// distinctive is the length from which a name is not anything else's by chance.
const distinctive = 16

// driverNames returns the names that a driver may give to the volume's directories and devices. The kubelet's CSI plugin
// stages a volume under the hash of its handle.
func (v *volume) driverNames() []string {
	if v.Handle == "" {
		return nil
	}
	names := []string{v.Handle, fmt.Sprintf("%x", sha256.Sum256([]byte(v.Handle)))}
	if v.provisioned() {
		names = append(names, v.Name)
	}
	return values.Filter(names, func(name string) bool { return len(name) >= distinctive })
}

// provisioned reports whether the volume has the name that a provisioner gives, which holds its claim's UID.
func (v *volume) provisioned() bool { return v.Claim != "" && strings.HasPrefix(v.Name, "pvc-") }

// namesDevice reports whether one of a device's names holds the volume's. Punctuation does not count: LVM doubles each
// dash, and an EBS disk's serial number leaves it out.
func (v *volume) namesDevice(deviceNames []string) bool {
	for _, own := range v.driverNames() {
		if own = lettersAndDigits(own); len(own) < distinctive {
			continue
		}
		for _, name := range deviceNames {
			// A further digit makes it another name, as lun-1 and lun-10 are.
			if _, rest, has := strings.Cut(lettersAndDigits(name), own); has && (rest == "" || !unicode.IsDigit(rune(rest[0]))) {
				return true
			}
		}
	}
	return false
}

func lettersAndDigits(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// namesServer reports whether the volume's spec, handle or attributes have one of a server's names or addresses.
func (v *volume) namesServer(names ...string) bool {
	words := strings.FieldsFunc(v.Handle+" "+v.Attributes, func(r rune) bool { return strings.ContainsRune(" #/,@[]", r) })
	words = append(words, strings.Trim(v.Server, "[]"))
	return slices.ContainsFunc(names, func(name string) bool {
		return name != "" && slices.ContainsFunc(words, func(word string) bool { return strings.TrimSuffix(word, ":") == name })
	})
}

// namesPath reports whether a path is where the kubelet mounts the volume for the pod, or has one of its driver's names.
func (v *volume) namesPath(path string) bool {
	if strings.Contains(path, "/pods/"+string(v.pod.NodeUID())+"/volumes/") && strings.Contains(path+"/", "/"+v.Name+"/") {
		return true
	}
	elements := strings.Split(path, "/")
	return slices.ContainsFunc(v.driverNames(), func(name string) bool { return slices.Contains(elements, name) })
}
