package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
)

// Generate returns count cases, a third of them clean. The same seed gives the same cases.
func Generate(seed uint64, count int) []Case {
	random := rand.New(rand.NewPCG(seed, 0))
	clean := deal(random, count/3, bystanders, func(n int, bystander Bystander) Case {
		return Case{Name: fmt.Sprintf("clean-%02d-%s", n, bystander), Bystander: bystander}
	})
	return append(clean, deal(random, count-len(clean), slices.Sorted(maps.Keys(recipes)), func(n int, way Way) Case {
		return Case{Name: fmt.Sprintf("writer-%02d-%s", n, way), Way: way}
	})...)
}

// subject is what a case is about: a Way or a Bystander.
type subject interface {
	comparable
	worksOn(Volume) bool
	// storageStates lists the values of Case.Dead that make sense.
	storageStates(Volume) []bool
}

func aliveOrDead(canDie bool) []bool {
	if canDie {
		return []bool{false, true}
	}
	return []bool{false}
}

// deal gives each subject its turn, each time on another kind of volume while there is one.
func deal[S subject](random *rand.Rand, count int, all []S, newCase func(int, S) Case) (cases []Case) {
	subjects, kinds, layers := deck[S]{all: all}, deck[VolumeKind]{all: volumeKinds}, deck[Stack]{all: stacks}
	formats, held, observed := deck[Filesystem]{all: filesystems}, deck[Hold]{all: holds}, deck[Observer]{all: observers}
	dead, finished := deck[bool]{all: []bool{false, false, true}}, deck[bool]{all: []bool{false, false, false, true}}
	untried := map[S][]VolumeKind{}
	for n := range count {
		s := subjects.draw(random, all)
		if len(untried[s]) == 0 {
			untried[s] = slices.DeleteFunc(slices.Clone(volumeKinds), func(kind VolumeKind) bool { return len(stacksFor(s, kind)) == 0 })
		}
		c := newCase(n+1, s)
		c.Volume = kinds.draw(random, untried[s])
		untried[s] = slices.DeleteFunc(untried[s], func(kind VolumeKind) bool { return kind == c.Volume })
		c.Stack = layers.draw(random, stacksFor(s, c.Volume))
		if c.volume().hasOwnFilesystem() {
			c.Filesystem = formats.draw(random, filesystems)
		}
		c.Dead, c.Observer = dead.draw(random, s.storageStates(c.volume())), observed.draw(random, observers)
		// The API server deletes a finished pod itself, so there is no final delete to refuse.
		if c.Finished, c.Hold = finished.draw(random, finished.all), Finalizer; !c.Finished {
			c.Hold = held.draw(random, holds)
		}
		cases = append(cases, c)
	}
	return cases
}

func stacksFor[S subject](s S, kind VolumeKind) []Stack {
	return slices.DeleteFunc(slices.Clone(stacks), func(stack Stack) bool {
		return !kind.supports(stack) || !s.worksOn(Volume{Kind: kind, Stack: stack})
	})
}

// deck hands out every value before it repeats one, so that a short run still covers them all.
type deck[T comparable] struct{ all, left []T }

func (d *deck[T]) draw(random *rand.Rand, allowed []T) T {
	for {
		if i := slices.IndexFunc(d.left, func(value T) bool { return slices.Contains(allowed, value) }); i >= 0 {
			value := d.left[i]
			d.left = slices.Delete(d.left, i, i+1)
			return value
		}
		for _, i := range random.Perm(len(d.all)) {
			d.left = append(d.left, d.all[i])
		}
	}
}
