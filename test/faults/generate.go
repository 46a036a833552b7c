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
	worksOn(VolumeKind) bool
}

// deal gives each subject its turn, each time on another kind of volume while there is one.
func deal[S subject](random *rand.Rand, count int, all []S, newCase func(int, S) Case) (cases []Case) {
	subjects, kinds := deck[S]{all: all}, deck[VolumeKind]{all: volumeKinds}
	held, observed := deck[Hold]{all: holds}, deck[Observer]{all: observers}
	untried := map[S][]VolumeKind{}
	for n := range count {
		s := subjects.draw(random, all)
		if len(untried[s]) == 0 {
			untried[s] = slices.DeleteFunc(slices.Clone(volumeKinds), func(kind VolumeKind) bool { return !s.worksOn(kind) })
		}
		c := newCase(n+1, s)
		c.Volume, c.Hold, c.Observer = kinds.draw(random, untried[s]), held.draw(random, holds), observed.draw(random, observers)
		untried[s] = slices.DeleteFunc(untried[s], func(kind VolumeKind) bool { return kind == c.Volume })
		cases = append(cases, c)
	}
	return cases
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
