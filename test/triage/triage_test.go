//go:build integration

package triage

import (
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// liveNode's clock is an hour slow, which must not make it look silent.
	liveNode        = "live"
	unreachableNode = "silent"
)

// TestTriage shares one control plane. Its subtests mostly wait, so they run
// side by side whatever the number of processors.
func TestTriage(t *testing.T) {
	c := startCluster(t)
	c.createLiveNode(liveNode, -time.Hour)
	c.createNode(unreachableNode, corev1.ConditionUnknown)

	var slow, quick sync.WaitGroup
	slow.Go(func() { c.subtest("node becomes unreachable", testNodeBecomesUnreachable) })
	for name, test := range map[string]func(cluster){
		"agent conditions":                testAgentConditions,
		"agent events":                    testAgentEvents,
		"drain":                           testDrain,
		"user of one namespace":           testRestrictedUser,
		"namespace held by a pod":         testNamespaceHeldByPod,
		"namespace held by a finalizer":   testNamespaceHeldByFinalizer,
		"webhook denies deletes":          testWebhookDenies,
		"webhook is down":                 testWebhookDown,
		"claim in use":                    testClaimInUse,
		"foreground deletion":             testForegroundDeletion,
		"cycle":                           testCycle,
		"definition with a dead operator": testDefinitionWithDeadOperator,
		"all, as a restricted user":       testAllAsARestrictedUser,
		"policy denies deletes":           testPolicyDenies,
	} {
		quick.Go(func() { c.subtest(name, test) })
	}
	quick.Wait()
	c.subtest("requests", testRequests)
	c.subtest("dumps of the cluster", testDumps)
	c.subtest("completion", testCompletion)
	// These hold every namespace, so they come last.
	c.subtest("broken APIServices", testBrokenAPIServices)
	c.subtest("broken conversion webhook", testBrokenConversion)
	slow.Wait()
}
