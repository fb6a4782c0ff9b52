package callstack

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/internal/strtab"
	"github.com/stateline-go/stateline/internal/tally"
	"github.com/stateline-go/stateline/statesystem"
)

// A namedSum is a Stat in the making.
type namedSum struct {
	name string
	tally.Sum
	category Category
	roles    storedRoles
}

func (t *namedSum) addCall(id CallID, duration, self int64, roles storedRoles) {
	t.roles |= roles
	t.Add(int64(id), duration, self)
}

func (t *namedSum) stat() Stat {
	return Stat{
		Name: t.name, Category: t.category, Calls: t.Calls, Total: t.Total, Self: t.Self, Min: t.Least, Max: t.Greatest,
		Mean: float64(t.Total) / float64(t.Calls), StdDev: t.StdDev(), Slowest: CallID(t.Slowest), roles: t.roles,
	}
}

// A tallyTable holds one tally for each name and category, in the order they came.
type tallyTable struct {
	all   []*namedSum
	index strtab.Index
	spare []namedSum
	names strings.Builder // the latest ones, copied since each may be part of a large block
}

// find returns the tally of a name and category, or nil, and the name's hash.
func (x *tallyTable) find(name string, category Category) (*namedSum, uint32) {
	hash := strtab.Hash(name)
	if i, ok := x.index.Find(hash, func(i int) bool { return x.all[i].category == category && x.all[i].name == name }); ok {
		return x.all[i], hash
	}
	return nil, hash
}

func (x *tallyTable) put(t *namedSum, hash uint32) {
	x.index.Add(hash, len(x.all))
	x.all = append(x.all, t)
}

// of returns the tally of a name and category, which it makes if there is none.
func (x *tallyTable) of(name string, category Category) *namedSum {
	t, hash := x.find(name, category)
	if t == nil {
		if len(x.spare) == 0 {
			x.spare = make([]namedSum, min(len(x.all)+1, 1024))
		}
		if x.names.Len()+len(name) > x.names.Cap() {
			x.names.Reset()
			x.names.Grow(len(name) + min(64*len(x.all), 32<<10))
		}
		x.names.WriteString(name)
		x.spare[0] = namedSum{name: x.names.String()[x.names.Len()-len(name):], category: category}
		t, x.spare = &x.spare[0], x.spare[1:]
		x.put(t, hash)
	}
	return t
}

// absorb merges into x the tallies that another table shares with it, and returns the others.
func (x *tallyTable) absorb(other *tallyTable) []*namedSum {
	other.index = strtab.Index{}
	return slices.DeleteFunc(other.all, func(t *namedSum) bool {
		own, _ := x.find(t.name, t.category)
		if own != nil {
			own.Merge(&t.Sum)
			own.roles |= t.roles
		}
		return own != nil
	})
}

// ranked is a tally with a key to sort it by, so that comparing seldom reads the tally.
type ranked struct {
	key uint64
	*namedSum
}

// rank orders tallies by falling total, then by name and category.
func rank(some, more []*namedSum) ([]ranked, error) {
	order := make([]ranked, 0, len(some)+len(more))
	for _, tallies := range [...][]*namedSum{some, more} {
		for _, t := range tallies {
			if t.Total < 0 {
				return nil, fmt.Errorf("%w: the calls of %.80q add up to more than 292 years", statesystem.ErrLimit, t.name)
			}
			order = append(order, ranked{uint64(t.Total), t})
		}
	}
	slices.SortFunc(order, func(a, b ranked) int { return cmp.Compare(b.key, a.key) })
	for rest := order; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].key == rest[0].key {
			n++
		}
		if n > 1 {
			sortByName(rest[:n])
		}
		rest = rest[n:]
	}
	return order, nil
}

// sortByName takes for a key the eight bytes after what all the names begin with.
func sortByName(order []ranked) {
	shared := order[0].name
	for _, t := range order {
		if !strings.HasPrefix(t.name, shared) {
			n := 0
			for n < len(t.name) && t.name[n] == shared[n] {
				n++
			}
			shared = shared[:n]
		}
	}
	for i, t := range order {
		var word [8]byte
		copy(word[:], t.name[len(shared):])
		order[i].key = binary.BigEndian.Uint64(word[:])
	}
	slices.SortFunc(order, func(a, b ranked) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return cmp.Or(strings.Compare(a.name, b.name), cmp.Compare(a.category, b.category))
	})
}
