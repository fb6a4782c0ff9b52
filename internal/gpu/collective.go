package gpu

import (
	"encoding/json"
	"hash/fnv"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/internal/symbol"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// A communication kernel is its device's turn in a collective. What that is, and in which group,
// is said by the kernel's arguments or by a host call around its launch: PyTorch's
// record_param_comms or nccl:… annotation, or the call of NCCL or RCCL.

// A description is what is known of a collective.
type description struct {
	op, group   string
	named, root bool
	size        int
	bytes       int64
	each        bool // bytes is for each member
	// A send or a receive has the ranks of both its ends, if paired.
	from, to uint64
	paired   bool
}

// collectives is the Writer's state for them.
type collectives struct {
	launched recent.Map[ID, *description]
	ops      recent.Map[string, *string]
	firstID  map[uint64]uint64 // by Space: the id of the first host call
	handles  map[handle]string // the groups of communicators, numbered as each process first uses them
	perSpace map[uint64]int
}

type handle struct {
	space   uint64
	pointer string
}

// announce notes a host call that describes the collective which is launched inside it.
func (w *Writer) announce(c *Call) {
	t, d := w.thread(c.Track), w.describe(c)
	// The calls before ncclGroupEnd launch nothing themselves, and become one kernel there.
	switch before, grouped := t.collective, !t.collectiveBegan && strings.HasPrefix(c.Name, "nccl") && !strings.Contains(c.Name, ":"); {
	case before == nil:
	case c.Start < t.announcedUntil: // the outer call says more
		return
	case grouped && c.Name == "ncclGroupEnd":
		d = before
	case grouped && before.op == d.op && before.group == d.group:
		d.bytes += before.bytes
	case grouped && (d.op == "send" || d.op == "recv") && (before.op == "send" || before.op == "recv" || before.op == "sendrecv"):
		d = &description{op: "sendrecv", group: d.group + " in pairs"}
	}
	t.collective, t.announcedUntil, t.collectiveBegan = d, c.End, c.Name == "ncclGroupEnd"
	if d.op == "" && d.group == "" {
		t.collective = nil
	}
}

// noteLaunch gives the work of a launch the description that is in force on its thread.
func (w *Writer) noteLaunch(t *thread, c *Call) {
	if c.Start < t.announcedUntil {
		w.launched.Limit, t.collectiveBegan = 1<<12, true
		w.launched.Set(c.ID, t.collective)
	}
}

// turn adds a communication kernel to those that are matched across devices.
func (w *Writer) turn(b *trace.Builder, c *Call, ref callstack.Ref) {
	d, launch := w.describe(c), w.launched.Get(c.ID)
	if launch != nil {
		if w.launched.Delete(c.ID); d.named {
			d.root = d.root || launch.root
		}
		if !d.named || launch.paired {
			d = launch
		}
	}
	if d.paired {
		d.message(b, c, ref)
		return
	}
	t := callstack.Turn{
		Member: callstack.Member{Ref: ref, Enter: c.Start, Exit: c.End, Op: d.op, Root: d.root, Size: d.size, Bytes: d.bytes},
		Group:  d.group, Named: d.named, Order: c.ID.Number, Name: c.Name, Each: d.each,
	}
	if t.Op == "" {
		t.Op = symbol.Function(c.Name)
	}
	if first, ok := w.firstID[c.ID.Space]; d.named {
		t.Name = t.Op // a library may pick another kernel on each rank
	} else if d.group == "" {
		t.Early = !ok || c.ID.Number < first
	}
	if t.Op == "send" || t.Op == "recv" {
		b.Diagnostics.Count(unmatched, "%s at %d ns: a kernel sends or receives, and the trace does not name the other rank", statesystem.JoinPath(c.Track.Path()), c.Start)
	} else if d.size != 1 {
		b.Calls.Turn(t)
	}
}

// message adds a kernel that sends or receives as an end of a message. Both ranks know the group by one name.
func (d *description) message(b *trace.Builder, c *Call, ref callstack.Ref) {
	group := fnv.New64a()
	_, _ = group.Write([]byte(d.group)) // it cannot fail
	key := callstack.Key{math.MaxUint64, group.Sum64(), d.from<<32 | d.to}
	if d.op == "send" {
		b.Calls.From(callstack.Message, key, callstack.End{Ref: ref, Time: c.Start, Bytes: d.bytes})
	} else {
		b.Calls.To(callstack.Message, key, callstack.End{Ref: ref, Time: c.End, Posted: c.Start, HasPosted: true, Bytes: d.bytes})
	}
}

// isDescribing reports whether describe reads the argument of a name.
func isDescribing(name string) bool {
	switch name {
	case "Collective name", "Group size", "Process Group Name", "Process Group Ranks", "Rank", "Src Rank", "Dst Rank",
		"Process Group ID", "Global rank start", "Global rank stride", "In msg nelems", "Out msg nelems", "dtype",
		"comm", "datatype", "count", "sendcount", "recvcount", "Input Dims", "Input type":
		return true
	}
	return false
}

// operation returns the operation that the name of a kernel or a function tells, or "".
func (w *Writer) operation(name string) string {
	known := w.ops.Get(name)
	if known == nil {
		w.ops.Limit, known = 1<<8, new(operationIn(symbol.Function(name)))
		w.ops.Set(strings.Clone(name), known)
	}
	return *known
}

// describe reads a call's name and arguments.
func (w *Writer) describe(c *Call) *description {
	var args map[string]string // most sources have none
	note := func(name, value string) {
		if args == nil {
			args = map[string]string{}
		}
		args[name] = value
	}
	for _, arg := range c.Args {
		if arg.Name == "args" { // as ROCm has them
			for pair := range strings.SplitSeq(arg.Value.String(), ",") {
				name, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
				note(name, value)
			}
		} else if isDescribing(arg.Name) {
			note(arg.Name, arg.Value.String())
		}
	}
	if args == nil {
		return &description{op: w.operation(c.Name)}
	}
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(args[name], 0, 64) // 0 stands for unknown
		return max(n, 0)
	}
	d := &description{op: operationIn(args["Collective name"]), size: int(min(number("Group size"), callstack.MaxGroupSize))}
	if d.op == "" {
		d.op = w.operation(c.Name)
	}
	switch name, ranks := args["Process Group Name"], args["Process Group Ranks"]; {
	case name != "" || ranks != "":
		d.group, d.named = name+" "+ranks, true
		// In a rooted operation, the rank that PyTorch gives is the root's, within the group.
		var members []int
		if info, root := c.Track.Info(), int(number("Rank")); info.HasRank && args["Rank"] != "" && json.Unmarshal([]byte(ranks), &members) == nil {
			pattern := callstack.PatternOf(d.op)
			d.root = slices.Index(members, info.Rank) == root && (pattern == callstack.AllForRoot || pattern == callstack.RootForAll)
		}
		switch info := c.Track.Info(); {
		case info.HasRank && d.op == "send" && args["Dst Rank"] != "":
			d.from, d.to, d.paired = uint64(info.Rank), uint64(number("Dst Rank")), true
		case info.HasRank && d.op == "recv" && args["Src Rank"] != "":
			d.from, d.to, d.paired = uint64(number("Src Rank")), uint64(info.Rank), true
		}
	case args["Process Group ID"] != "":
		d.group, d.named = args["Process Group ID"]+" "+args["Global rank start"]+" "+args["Global rank stride"], true
	case args["comm"] != "":
		d.group = w.groupOf(handle{c.ID.Space, args["comm"]})
	}
	switch elements := max(number("In msg nelems"), number("Out msg nelems")); {
	case elements > 0:
		d.bytes = elements * elementBytes(args["dtype"])
	case args["datatype"] != "":
		d.bytes = max(number("count"), number("sendcount"), number("recvcount")) * elementBytes(args["datatype"])
		d.each = slices.Contains([]string{"allgather", "reduce_scatter", "alltoall", "gather", "scatter"}, d.op)
	default:
		d.bytes, d.each = tensorBytes(args["Input Dims"], args["Input type"]), d.op == "allgather" || d.op == "gather"
	}
	return d
}

// groupOf names the group of a communicator, which each process knows by an address of its own.
func (w *Writer) groupOf(h handle) string {
	if w.handles == nil || len(w.handles) == 1<<16 {
		w.handles, w.perSpace = map[handle]string{}, map[uint64]int{}
	}
	if w.handles[h] == "" {
		w.perSpace[h.space]++
		w.handles[h] = "communicator " + strconv.Itoa(w.perSpace[h.space])
	}
	return w.handles[h]
}

// operations has the words that name each operation, less underscores. The first that a name contains counts.
var operations = [][2]string{
	{"allreduce", "allreduce"}, {"crossdevicereduce", "allreduce"}, {"reducescatter", "reduce_scatter"}, {"allgather", "allgather"},
	{"alltoallv", "alltoallv"}, {"alltoall", "alltoall"}, {"broadcast", "bcast"}, {"bcast", "bcast"}, {"barrier", "barrier"},
	{"sendrecv", "sendrecv"}, {"send", "send"}, {"recv", "recv"}, {"reduce", "reduce"}, {"gather", "gather"}, {"scatter", "scatter"},
}

var separators = strings.NewReplacer("_", "", "-", "")

// operationIn returns the operation that a name tells, as MPI's are called, or "".
func operationIn(name string) string {
	name = strings.ToLower(separators.Replace(name))
	for _, o := range operations {
		if strings.Contains(name, o[0]) {
			return o[1]
		}
	}
	return ""
}

var bitsInName = regexp.MustCompile(`(?:int|float)(8|16|32|64)`)

// elementBytes returns the size of a type of PyTorch's or NCCL's, or 0.
func elementBytes(name string) int64 {
	name = strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(name), "c10::"), "nccl")
	if n, err := strconv.Atoi(name); err == nil && n >= 0 && n < 12 { // ncclDataType_t
		return [...]int64{1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1}[n]
	}
	if m := bitsInName.FindStringSubmatch(name); m != nil {
		bits, _ := strconv.ParseInt(m[1], 10, 64)
		return bits / 8
	}
	return map[string]int64{
		"bool": 1, "byte": 1, "char": 1, "signed char": 1, "unsigned char": 1, "half": 2, "short": 2, "short int": 2, "int": 4, "float": 4,
		"long": 8, "long int": 8, "double": 8, "complexfloat": 8, "complexdouble": 16,
	}[name]
}

// tensorBytes returns the size of an operator's first input, or 0.
func tensorBytes(shapes, types string) int64 {
	var dimensions [][]int64
	var names []string
	if json.Unmarshal([]byte(shapes), &dimensions) != nil || json.Unmarshal([]byte(types), &names) != nil || len(dimensions) != 1 || len(names) == 0 {
		return 0
	}
	bytes := elementBytes(names[0])
	for _, n := range dimensions[0] {
		bytes *= n
	}
	return bytes
}
