package triage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	api "github.com/pastgrace/pastgrace/api/v1alpha1"
	"github.com/pastgrace/pastgrace/internal/catalogue"
	"github.com/pastgrace/pastgrace/internal/lifecycle"
)

// PodFinding is a finding with what the tables show beside it.
type PodFinding struct {
	api.Finding
	// Status is what kubectl prints for the pod, which need not be Terminating.
	Status string
	// Deadline is zero for a pod whose object is gone.
	Deadline time.Time
}

// podCase is one terminating pod and what is known around it.
type podCase struct {
	judge
	pod  *corev1.Pod
	node Node
}

// answer is a rule's part of a finding.
type answer struct {
	reason   api.Reason
	stage    api.Stage
	culprit  api.Culprit
	summary  string
	evidence []string
	steps    []api.Step
}

// podRules judge a pod from the API alone; the first answer stands. What holds
// the object comes before the node: with grace 0, the kubelet has no part left.
// Summaries leave out what differs between pods with one cause.
var podRules = []func(podCase) *answer{
	podCase.notYetStuck,
	podCase.finalizerPending,
	podCase.deleteIncomplete,
	podCase.kubeletUnreachable,
	podCase.undetermined,
}

func (j judge) pods() []PodFinding {
	findings := j.ghosts()
	for _, pod := range j.Pods {
		if pod.DeletionTimestamp != nil {
			findings = append(findings, podCase{j, pod, j.Nodes[pod.Spec.NodeName]}.find())
		}
	}
	for i := range findings {
		clean(&findings[i].Finding)
	}
	slices.SortFunc(findings, func(a, b PodFinding) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID))
	})
	return findings
}

func (c podCase) find() PodFinding {
	finding := api.Finding{
		Kind: api.KindPod, Namespace: c.pod.Namespace, Name: c.pod.Name, UID: c.pod.UID,
		Node: c.pod.Spec.NodeName, Phase: string(c.pod.Status.Phase), Since: c.deadline(),
		Evidence: c.facts(), Unseen: c.nodeUnseen(),
	}
	if word, spoke := c.agentWord(); !spoke {
		c.fromAPI(&finding)
	} else if doubt := c.doubt(word); doubt != "" {
		c.fromAPI(&finding)
		finding.Evidence = append(finding.Evidence, word.setAside(c.Clock, doubt))
	} else {
		c.fromAgent(&finding, word)
	}
	if !finding.Blocked() {
		finding.Since = time.Time{}
	}
	return PodFinding{Finding: finding, Status: c.kubectlStatus(), Deadline: c.deadline()}
}

func (c podCase) fromAPI(f *api.Finding) {
	var a *answer
	for _, rule := range podRules {
		if a = rule(c); a != nil {
			break
		}
	}
	verdict, why := c.verdict()
	f.Origin, f.ForceDelete = api.OriginAPI, verdict
	f.Reason, f.Blocker, f.Stage, f.Culprit = a.reason, catalogue.Lookup(a.reason).Blocker, a.stage, a.culprit
	f.Summary, f.NextSteps = a.summary, a.steps
	f.Evidence = slices.Concat(f.Evidence, a.evidence, c.warnings(), []string{fmt.Sprintf("Force delete is %s: %s", verdict, why)})
	f.Unseen = append(f.Unseen, c.unseen(SourceEvents)...)
}

func (c podCase) notYetStuck() *answer {
	switch {
	case c.Clock.Now.Before(c.deadline()):
		return &answer{reason: api.WithinGracePeriod, summary: "The pod is within its grace period"}
	case !c.scope.Overdue(c.deadline(), c.Clock.Now):
		return &answer{reason: api.Progressing, summary: fmt.Sprintf("The pod's deadline passed less than %s ago", c.scope.StuckAfter)}
	}
	return nil
}

func (c podCase) finalizerPending() *answer {
	if !c.graceIsZero() || len(c.pod.Finalizers) == 0 {
		return nil
	}
	finalizers := lifecycle.FinalizersOf(&c.pod.ObjectMeta)
	a := &answer{
		reason: api.APIServerFinalizerPending, stage: api.StageFinalizers, culprit: c.finalizerCulprit(),
		summary: "Only finalizers hold the object: " + describeFinalizers(finalizers),
		steps: []api.Step{withKubectl("Bring back "+lifecycle.FinalizerOwner(finalizers[0])+", or let it finish",
			"kubectl -n %s get pod %s -o yaml --show-managed-fields", c.pod.Namespace, c.pod.Name)},
	}
	switch {
	case c.pod.Spec.NodeName == "":
		a.steps = append(a.steps, removeFinalizer(c.pod.Namespace, "pod/"+c.pod.Name, finalizers, finalizers[0].Name))
	case c.silence() != "":
		a.steps = append(a.steps, withKubectl("Leave the finalizers until the machine is back or fenced: grace 0 does not prove that the pod has stopped", ""))
	default:
		a.steps = append(a.steps, c.lookAtNode("Leave the finalizers until the node is seen clean: a force delete also sets grace to 0"))
	}
	return a
}

func (c podCase) finalizerCulprit() api.Culprit {
	return api.Culprit{Kind: api.CulpritFinalizer, Name: strings.Join(c.pod.Finalizers, ", ")}
}

func (c podCase) deleteIncomplete() *answer {
	if !c.graceIsZero() {
		return nil
	}
	a := &answer{
		reason: api.APIServerDeleteIncomplete, stage: api.StageFinalDelete,
		summary: "Grace is 0 and there is no finalizer, yet the API server still stores the object: its removal was cut short",
	}
	if c.pod.Spec.NodeName != "" {
		a.steps = append(a.steps, c.lookAtNode("Check that nothing of the pod still runs"))
	}
	a.steps = append(a.steps, withKubectl("Once nothing of it runs, delete it again. Any other write, even a label, would remove it too",
		"kubectl -n %s delete pod %s --grace-period=0 --force", c.pod.Namespace, c.pod.Name))
	return a
}

func (c podCase) lookAtNode(action string) api.Step {
	return onNode(action, "crictl ps -a --label io.kubernetes.pod.uid=%s", string(c.pod.UID))
}

func (c podCase) deadline() time.Time { return c.pod.DeletionTimestamp.UTC() }

// graceIsZero is false where a dump left the field out: that proves nothing.
func (c podCase) graceIsZero() bool { return ptr.Deref(c.pod.DeletionGracePeriodSeconds, -1) == 0 }

func (c podCase) grace() time.Duration {
	return time.Duration(ptr.Deref(c.pod.DeletionGracePeriodSeconds, 0)) * time.Second
}
