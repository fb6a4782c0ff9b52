package callstack

import "math/bits"

// A Role is something that a call does, whatever its name and source. Roles are bits,
// and a call may have several. Analyses go by them.
type Role uint32

// The roles. Their bits are those in the history file.
const (
	Launches     Role = 1 << iota // it always starts work on a device: a kernel or a graph
	Communicates                  // it moves data between ranks, or starts a kernel that does
	Operator                      // it is an operation of a framework, such as a matrix product
	IsStep                        // it is one round of the program's main loop

	// A call with one of these three waits for a device. The argument [WaitsFor] may say for which part.
	WaitsForDevice // for all work that was launched before it
	WaitsForStream // for that of one stream
	WaitsForEvent  // for that of one stream, up to some point
	WaitsForOwn    // it may wait for what it launches itself, as an asynchronous copy does

	Waits         // it does nothing but wait for other threads or ranks
	WaitsForTasks // for tasks that other threads run
	Forks         // it begins a thread's share of a parallel region
	Serves        // it runs on a helper thread while the main thread stands still
	Immediate     // it sends, and returns whether or not a receive is posted
	SetsUp        // it takes time to start a library or to use a file, and not for a peer's work

	BeginsCapture // launches after it are recorded in a graph, and start nothing
	EndsCapture

	Profiles    // it is the profiler's own work, such as getting ready to record
	Initializes // it joins its rank to the run, as MPI_Init does
	Finalizes   // it takes its rank out again

	// Blocks is all the ways to wait for a device's earlier work.
	Blocks = WaitsForDevice | WaitsForStream | WaitsForEvent
)

// WaitsFor names the argument in which a call that [Blocks] says what it waited for: a
// track, or a device's tracks, as [Track.String] gives the path.
const WaitsFor = "waits_for"

var roleNames = [...]string{
	"launches", "communicates", "operator", "step", "waits_for_device", "waits_for_stream", "waits_for_event", "waits_for_own",
	"waits", "waits_for_tasks", "forks", "serves", "immediate", "sets_up", "begins_capture", "ends_capture",
	"profiles", "initializes", "finalizes",
}

// String returns the names of the roles in snake case, joined by commas.
func (r Role) String() string {
	if r &= 1<<len(roleNames) - 1; r == 0 {
		return ""
	} else if rest := r & (r - 1); rest != 0 {
		return (r - rest).String() + "," + rest.String()
	}
	return roleNames[bits.TrailingZeros32(uint32(r))]
}

// MarshalText returns what String does.
func (r Role) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// With returns what to give a builder in place of c, for a call with just these roles:
//
//	track.Span(start, end, "sync", callstack.API.With(callstack.WaitsForDevice))
//
// A call that is made without has the roles that [RolesOf] gives its name.
func (c Category) With(roles Role) Category {
	return c&allCategories | Category(storedRoles(roles)<<1|1)<<MaxCategory
}

// rolesGiven is the bit of a Category that says that it comes from With.
const rolesGiven = 1 << MaxCategory

// storedRoles is a call's roles as they are kept: shifted up, over a bit that is set if they were given.
type storedRoles uint32

func (s storedRoles) of(name string, category Category) Role {
	if s&1 == 0 {
		return RolesOf(name, category)
	}
	return Role(s >> 1)
}

// Roles returns the call's roles.
func (c Call) Roles() Role { return c.roles.of(c.Name, c.Category) }

// Is reports whether the call has any of some roles.
func (c *Call) Is(roles Role) bool { return c.roles.of(c.Name, c.Category)&roles != 0 }

// Is reports whether any of the calls has any of some roles.
func (s *Stat) Is(roles Role) bool { return s.roles.of(s.Name, s.Category)&roles != 0 }
