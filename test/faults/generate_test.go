package faults

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
)

func TestTheSeedDecidesTheCases(t *testing.T) {
	if !slices.Equal(Generate(7, 60), Generate(7, 60)) {
		t.Error("one seed gave different cases")
	}
	if slices.Equal(Generate(7, 60), Generate(8, 60)) {
		t.Error("two seeds gave the same cases")
	}
}

func distinct[T comparable](cases []Case, of func(Case) T) int {
	values := sets.New[T]()
	for _, c := range cases {
		values.Insert(of(c))
	}
	return values.Len()
}

func TestEverySeedCoversEveryValue(t *testing.T) {
	for seed := range uint64(200) {
		cases := Generate(seed, 60)
		clean := slices.DeleteFunc(slices.Clone(cases), func(c Case) bool { return !c.Clean() })
		writers := slices.DeleteFunc(slices.Clone(cases), Case.Clean)
		want := func(what string, got, want int) {
			if got != want {
				t.Fatalf("seed %d gives %d %s, want %d", seed, got, what, want)
			}
		}
		want("names", distinct(cases, func(c Case) string { return c.Name }), 60)
		want("clean cases", len(clean), 20)
		want("ways", distinct(writers, func(c Case) Way { return c.Way }), len(recipes))
		want("pairs of way and volume", distinct(writers, func(c Case) Case { return Case{Way: c.Way, Volume: c.Volume} }), len(writers))
		want("bystanders", distinct(clean, func(c Case) Bystander { return c.Bystander }), len(bystanders))
		want("stacks", distinct(cases, func(c Case) Stack { return c.Stack }), len(stacks))
		for _, group := range [][]Case{clean, writers} {
			want("kinds of volume", distinct(group, func(c Case) VolumeKind { return c.Volume }), len(volumeKinds))
			want("filesystems, and none", distinct(group, func(c Case) Filesystem { return c.Filesystem }), len(filesystems)+1)
			want("states of the storage", distinct(group, func(c Case) bool { return c.Dead }), 2)
			want("states of the pod", distinct(group, func(c Case) bool { return c.Finished }), 2)
			want("holds", distinct(group, func(c Case) Hold { return c.Hold }), len(holds))
			want("observers", distinct(group, func(c Case) Observer { return c.Observer }), len(observers))
		}
		for _, c := range cases {
			possible := c.Volume.supports(c.Stack) && c.Way.worksOn(c.volume()) && c.Bystander.worksOn(c.volume())
			if !possible || (c.Dead && c.Stack == Loop) || (c.Finished && c.Hold != Finalizer) || validation.IsDNS1123Label(c.Name) != nil {
				t.Fatalf("seed %d gives %s, which cannot be made", seed, c)
			}
		}
	}
}

func TestWhatACaseWants(t *testing.T) {
	for _, test := range []struct {
		c            Case
		want         Verdict
		mayBeUnknown bool
	}{
		{Case{Bystander: Monitor, Volume: CSIVolume, Hold: Policy, Observer: LateAgent}, Safe, false},
		{Case{Bystander: Nobody, Volume: LocalDisk, Hold: Finalizer, Observer: OneShot}, Ineffective, false},
		{Case{Way: Mapped, Volume: LocalDisk, Hold: Finalizer, Observer: OneShot}, Unsafe, false},
		{Case{Way: Mapped, Volume: CSIVolume, Hold: Webhook, Observer: RunningAgent}, Unsafe, false},
		{Case{Way: Mapped, Volume: CSIVolume, Hold: Webhook, Observer: LateAgent}, Unsafe, true},
		{Case{Way: Mapped, Volume: CSIVolume, Finished: true, Hold: Finalizer, Observer: RunningAgent}, Unsafe, true},
		{Case{Way: Detached, Volume: InTreeNFS, Dead: true, Hold: Policy, Observer: OneShot}, Unsafe, false},
		{Case{Bystander: Nobody, Volume: CSIVolume, Stack: ISCSI, Dead: true, Hold: Policy, Observer: OneShot}, Safe, false},
	} {
		if got := test.c.Fault().Want.Verdict; got != test.want || test.c.MayBeUnknown() != test.mayBeUnknown {
			t.Errorf("%+v wants %s, and may be unknown: %t", test, got, test.c.MayBeUnknown())
		}
	}
}
