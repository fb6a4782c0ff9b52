package trace

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/stateline-go/stateline/internal/recent"
)

// An Effect says what a diagnostic means for a run's figures. A run is sound only
// if all its diagnostics have [NoEffect].
type Effect string

// The effects.
const (
	// Undeclared is that of a diagnostic that nobody has declared. It is a caveat.
	Undeclared    Effect = ""
	NoEffect      Effect = "none"
	EventsLost    Effect = "events_lost"     // counts and totals may be too low
	TimesChanged  Effect = "times_changed"   // some durations are estimates
	LinksMissing  Effect = "links_missing"   // edges or collectives are absent, or may be wrong
	ClocksInDoubt Effect = "clocks_in_doubt" // times may not be comparable
)

var declared = struct {
	sync.Mutex
	effects map[string]Effect
}{effects: map[string]Effect{}}

// Declare gives the diagnostics of a name their effect, and returns the name:
//
//	var lateJob = trace.Declare("late_job", trace.TimesChanged)
//
// A history stores the effect, so it holds in programs that lack the declaration.
// If a name is declared twice, the first effect other than [NoEffect] holds.
func Declare(name string, effect Effect) string {
	declared.Lock()
	defer declared.Unlock()
	if known := declared.effects[name]; known == Undeclared || known == NoEffect {
		declared.effects[name] = effect
	}
	return name
}

func effectOf(name string) Effect {
	declared.Lock()
	defer declared.Unlock()
	return declared.effects[name]
}

// Diagnostic is one kind of thing that was skipped or repaired.
type Diagnostic struct {
	Name   string `json:"name"`             // in snake_case, such as "end_before_start"
	Count  int64  `json:"count"`            // how often it happened
	First  string `json:"first"`            // the first occurrence, as "file:line: what happened"
	Effect Effect `json:"effect,omitempty"` // see [Declare]
	// Rest holds the later occurrences that were given to [Diagnostics.Keep].
	Rest []string `json:"rest,omitempty"`
}

// maxKept is how many occurrences of one name keep their messages.
const maxKept = 1000

// Diagnostics counts by name everything that was skipped or repaired. It is
// safe for concurrent use. The zero value is ready to use, and a nil pointer
// discards what it is given.
type Diagnostics struct {
	mu     sync.Mutex
	byName recent.Memo[string, Diagnostic]
}

// Count records one occurrence of name. The message is formatted and kept only
// for the first.
func (d *Diagnostics) Count(name, format string, args ...any) {
	d.add(name, 1, false, format, args)
}

// Add records n occurrences of name. It does nothing unless n is positive.
func (d *Diagnostics) Add(name string, n int64, format string, args ...any) {
	d.add(name, n, false, format, args)
}

// Keep is Count for what a user needs a list of, such as files that are passed
// over. It keeps the messages of the first thousand occurrences.
func (d *Diagnostics) Keep(name, format string, args ...any) {
	d.add(name, 1, true, format, args)
}

func (d *Diagnostics) add(name string, n int64, keep bool, format string, args []any) {
	if d == nil || n <= 0 {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	known := d.byName.Get(name, func() *Diagnostic {
		return &Diagnostic{Name: name, First: fmt.Sprintf(format, args...), Effect: effectOf(name)}
	})
	if known.Count += n; keep && known.Count > n && len(known.Rest) < maxKept-1 {
		known.Rest = append(known.Rest, fmt.Sprintf(format, args...))
	}
}

// merge adds what another has listed, as if it had been counted here now.
func (d *Diagnostics) merge(list []Diagnostic) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, theirs := range list {
		known := d.byName.Get(theirs.Name, func() *Diagnostic {
			return &Diagnostic{Name: theirs.Name, First: theirs.First, Effect: theirs.Effect, Rest: slices.Clone(theirs.Rest)}
		})
		known.Count += theirs.Count
	}
}

// Restore puts back what List returned, and forgets all that was counted since.
func (d *Diagnostics) Restore(list []Diagnostic) {
	if d == nil {
		return
	}
	d.mu.Lock()
	d.byName = recent.Memo[string, Diagnostic]{}
	d.mu.Unlock()
	d.merge(list)
}

// Get returns how often name was recorded.
func (d *Diagnostics) Get(name string) int64 {
	if d == nil {
		return 0
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if known := d.byName.All[name]; known != nil {
		return known.Count
	}
	return 0
}

// List returns a copy of the diagnostics, sorted by name.
func (d *Diagnostics) List() []Diagnostic {
	if d == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	var list []Diagnostic
	for _, known := range d.byName.All {
		list = append(list, *known)
		list[len(list)-1].Rest = slices.Clone(known.Rest)
	}
	slices.SortFunc(list, func(a, b Diagnostic) int { return strings.Compare(a.Name, b.Name) })
	return list
}
