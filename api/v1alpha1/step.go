package v1alpha1

// Step is something to do next. Its command can be pasted into a shell.
type Step struct {
	// ID names the step's template. A reader that does not trust the writer builds the command from it and Params.
	ID StepID `json:"id,omitempty"`
	// Params holds the values of the template's placeholders.
	Params StepParams `json:"params,omitempty"`

	Where   Place  `json:"where"`
	Action  string `json:"action"`
	Command string `json:"command,omitempty"`
	// RawCommand does the same as Command without the plugin's guards. The kubectl plugin sets it.
	RawCommand string `json:"rawCommand,omitempty"`
}

// StepID names a step's template, such as restart-kubelet.
type StepID string

// StepParam names a placeholder in a step's template, such as kubelet-unit.
type StepParam string

// StepParams holds the values of a step's placeholders.
type StepParams map[StepParam]string

// Place says where a step runs.
type Place string

// OnNode means a root shell reached without the kubelet, such as by SSH or a
// console. OnWorkstation means anywhere that has kubectl.
const (
	OnNode        Place = "node"
	OnWorkstation Place = "workstation"
)

// Phrase returns the text that follows an action.
func (p Place) Phrase() string {
	if p == OnNode {
		return "(on the node)"
	}
	return "(from a workstation)"
}

// String formats the step on one line, with where it runs.
func (s Step) String() string {
	line := s.Action + " " + s.Where.Phrase()
	if s.Command != "" {
		line += ": " + s.Command
	}
	return line
}
