package evidence

// Network says whether the runtime has what it needs to take a pod's network down.
type Network struct {
	// NotReady is the runtime's own message, if it says that its network is not ready.
	NotReady string `json:"notReady,omitempty"`
	// Plugins are the programs that its CNI configuration runs, and Folders where it looks for them. Only containerd reports them.
	Plugins []string `json:"plugins,omitempty"`
	Folders []string `json:"folders,omitempty"`
	// Missing holds the plugins that are in none of those directories.
	Missing []string `json:"missing,omitempty"`
}
