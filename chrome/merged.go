package chrome

import (
	"strconv"

	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/internal/recent"
)

// A part is what one profiler recorded. A file has one, unless it merges those of several ranks.
// Their ids then mean nothing to each other, and the file's own rank is only that of the first.
type part struct {
	number uint64 // from 1
	tag    string // what its pids begin with
	rank   int    // or -1
	// launcher is the process that made PyTorch's runtime calls, if just one did.
	launcher  Thread
	launchers int
}

var (
	// SGLang's merger puts a tag such as "[TP03] " or "[TP03-PP01] " before each pid.
	pidTag = lazy.Regexp(`^\[(?:TP(\d+)|(?:-?[TDPE]P\d+)+)\] `)
	// TraceLens's names each process, and adds a multiple of a power of ten to its pid.
	fusedName = lazy.Regexp(`^RANK (\d+) - [CG]PU$`)
)

// divide gives each lane its part.
func (d *decoder) divide() {
	parts, counted := recent.Memo[string, part]{}, map[string]bool{}
	for _, l := range d.lanes {
		own := part{number: uint64(len(parts.All) + 1), rank: -1}
		var rank string
		if m := pidTag().FindStringSubmatch(l.PID); m != nil {
			own.tag, rank = m[0], m[1]
		} else if m := fusedName().FindStringSubmatch(l.ProcessName); m != nil {
			rank = m[1]
		}
		if n, err := strconv.Atoi(rank); err == nil {
			own.rank = n
		}
		if l.part = parts.Get(own.tag+rank, func() *part { return &own }); d.launchers[l.PID] && !counted[l.PID] {
			counted[l.PID], l.launcher = true, Thread{}
			if l.launchers++; l.launchers == 1 {
				l.launcher = Thread{PID: l.PID, ProcessName: l.ProcessName}
			}
		}
	}
	if whole := parts.All[""]; whole != nil && len(parts.All) == 1 && whole.launchers <= 1 {
		d.whole = whole
	}
}

// deviceNumber returns the number of the GPU that a lane's pid stands for.
func (l *lane) deviceNumber() string {
	if n, err := strconv.Atoi(l.PID); err == nil && fusedName().MatchString(l.ProcessName) {
		return strconv.Itoa(n % 100)
	}
	return l.PID[len(pidTag().FindString(l.PID)):]
}
