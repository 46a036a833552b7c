// Package v1alpha1 defines how pastgrace describes a stuck deletion. A [Finding] has the same form in the output of both
// programs and in the agent's log, so one decoder reads all of them.
//
// Later releases add fields and values, and never rename or remove one. A reader must expect unknown reasons, culprit kinds
// and checks.
package v1alpha1
