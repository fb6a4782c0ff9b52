package analysis

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/internal/remedy"
	"github.com/stateline-go/stateline/trace"
)

// A frame is what calls must share to be counted together.
type frame struct {
	name     string
	category callstack.Category
}

func (f frame) compare(other frame) int {
	return cmp.Or(strings.Compare(f.name, other.name), cmp.Compare(f.category, other.category))
}

// frames numbers the frames that it is shown. The zero value tells all apart.
//
// One from [Options.frames] does so while it has room. From then on a new name gets a number only if it is
// among those with most time, and any other counts as [Rest]. So all calls of one name get the same number.
type frames struct {
	list   []frame
	index  [callstack.MaxCategory + 1]map[string]int32
	recent *recent.Strings[numberedFrame]
	// rename, if set, gives the name that a call is counted under. It leaves its own results alone.
	rename  func(string, callstack.Category) string
	room    int
	renamed int                   // names in the index that stand for another
	heavy   func() map[frame]bool // nil, or gives nil, if all names are kept
}

// roomForNames is how many names an analysis tells apart, at the least.
func (o *Options) roomForNames() int { return int(max(o.memory()>>12, 1<<10)) }

// frames returns a numbering, which fits in the options' memory, for the names in a window of some tracks.
// It suits an analysis that gives no name more time than its calls took.
func (o *Options) frames(ctx context.Context, run *trace.Run, tracks []*callstack.Track, rename func(string, callstack.Category) string) frames {
	room, filter := o.roomForNames(), o.Filter.On(tracks...)
	return frames{rename: rename, room: room, heavy: sync.OnceValue(func() map[frame]bool {
		stats, err := run.Stats(ctx, filter)
		if err != nil {
			return nil // the analysis meets it too
		}
		heavy := map[frame]bool{}
		for s := range stats {
			if rename != nil {
				s.Name = rename(s.Name, s.Category)
			}
			if heavy[frame{strings.Clone(s.Name), s.Category}] = true; len(heavy) == room {
				break
			}
		}
		return heavy
	})}
}

// framesOfProfiles is frames for an analysis that reads profiles. Where the history's totals make that
// cheap, it finds the names with most time at once, so that two large profiles are not held together.
func (o *Options) framesOfProfiles(ctx context.Context, run *trace.Run, tracks []*callstack.Track) frames {
	f := o.frames(ctx, run, tracks, nil)
	if from, to := o.Filter.Window(); run.CallCount() > int64(f.room) && from <= run.Start() && to > run.End() {
		f.heavy()
	}
	return f
}

// close makes any further name count as [Rest].
func (f *frames) close() {
	none := map[frame]bool{}
	f.heavy = func() map[frame]bool { return none }
}

type numberedFrame struct {
	category callstack.Category
	number   int32
}

// nameOf returns the name that a call is counted under.
func (f *frames) nameOf(c *callstack.Call) string {
	n := f.number(c.Name, c.Category)
	return f.list[n].name
}

// number spares hashing a name that comes again and again, as the few strings of most histories do.
func (f *frames) number(name string, category callstack.Category) int32 {
	if f.recent == nil {
		f.recent = new(recent.Strings[numberedFrame])
	}
	known := f.recent.Get(name)
	if known.category != category || category == 0 {
		// Of very many names, each would hold on to a block of the history.
		if known = (numberedFrame{category, f.find(name, category)}); len(f.list)+f.renamed < len(f.recent) {
			f.recent.Set(name, known)
		}
	}
	return known.number
}

func (f *frames) find(name string, category callstack.Category) int32 {
	index := f.index[category.Number()]
	if id, ok := index[name]; ok {
		return id
	}
	if index == nil {
		index = map[string]int32{}
		f.index[category.Number()] = index
	}
	counted := name
	if f.rename != nil {
		counted = f.rename(name, category)
	}
	if counted == name && category != 0 && f.heavy != nil && len(f.list) >= f.room && f.heavy() != nil && !f.heavy()[frame{name, category}] {
		counted = Rest
	}
	id := int32(len(f.list))
	if counted == name {
		name = strings.Clone(name) // it may be part of a large block
		f.list = append(f.list, frame{name, category})
	} else if id, f.renamed = f.find(counted, category), f.renamed+1; f.renamed > mostRenamed {
		return id
	}
	index[name] = id
	return id
}

// mostRenamed is how many names are spared being renamed again.
const mostRenamed = 1 << 14

// profile returns the flat profile. Past the names that there is room for, it has one
// [Rest] for each category.
func profile(ctx context.Context, run *trace.Run, f callstack.Filter, room int) (kept []callstack.Stat, err error) {
	stats, err := run.Stats(ctx, f)
	var rests [callstack.MaxCategory + 1]callstack.Stat
	for s := range stats {
		if len(kept) < room {
			kept = append(kept, s)
		} else {
			pool(&rests[s.Category.Number()], &s)
		}
	}
	for i, category := range callstack.Categories() {
		if rest := rests[i+1]; rest.Calls > 0 {
			rest.Name, rest.Category = Rest, category
			kept = append(kept, rest)
		}
	}
	return kept, err
}

// profile is that of the options' filter, which must select some calls.
func (o *Options) profile(ctx context.Context, run *trace.Run) ([]callstack.Stat, error) {
	stats, err := profile(ctx, run, o.Filter, o.roomForNames())
	if err == nil && len(stats) == 0 {
		err = o.missing(run, "calls", remedy.Calls)
	}
	return stats, err
}
