package lifecycle

// InstanceLimit is the API server's limit on an Event's reportingInstance, in bytes.
const InstanceLimit = 128

// AgentInstance is the reportingInstance of a node's agent. A node's name may be longer than that field.
func AgentInstance(node string) string { return node[:min(len(node), InstanceLimit)] }
