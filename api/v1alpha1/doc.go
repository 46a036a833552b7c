// Package v1alpha1 holds what pastgrace says about a stuck deletion. A [Finding] has the same form in the output of
// both programs and in the agent's log, so one decoder serves all of them.
//
// Later releases add fields and values, and never rename or remove one. A reader must expect reasons, culprit kinds
// and checks that it does not know.
package v1alpha1
