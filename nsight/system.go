package nsight

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/internal/sqlitefile"
	"github.com/stateline-go/stateline/trace"
)

// A global id has the thread in its lowest idBits bits, the process in the next, and then the machine.
const (
	idBits = 24
	idMask = 1<<idBits - 1
)

// metricsClock names the clock of the GPUs' metrics.
const metricsClock = "metrics"

// owned is a number that has a meaning only in one process.
type owned struct {
	process *Process
	number  int64
}

// A card is a GPU of the machine.
type card struct {
	id, cudaNumber int64 // the profiler's own two numbers for it
	uuid           string
	Device
}

// A system is what an export says of the machine and its processes.
type system struct {
	clock       func(string) string
	origin      trace.Origin
	machine     string
	environment map[string]string // in which the profiler started the program
	cards       []*card
	assigned    map[[2]int64]*Device // by pid and number
	metrics     map[[2]int64]string  // by type and id

	processes         recent.Memo[int64, Process]
	threads           recent.Memo[int64, Thread]
	devices           recent.Memo[owned, Device]
	streams, contexts map[owned]int64 // the number of each one's device
	domains           map[owned]string

	// Neighbouring rows mostly agree, which saves the map lookups.
	lastNoted [4]int64
}

func newSystem(env *trace.Env) system {
	return system{
		clock: env.Clock, environment: map[string]string{}, assigned: map[[2]int64]*Device{}, metrics: map[[2]int64]string{},
		streams: map[owned]int64{}, contexts: map[owned]int64{}, domains: map[owned]string{},
	}
}

func (s *system) describe(db *sqlitefile.DB, texts *sqlitefile.Lookup) {
	text := func(r *sqlitefile.Row, column int) string { return validText(r.Text(column)) }
	for r := range db.Select("TARGET_INFO_SESSION_START_TIME", "utcEpochNs") {
		s.origin.Epoch, s.origin.HasEpoch = r.Int(0), r.Int(0) > 0
	}
	for r := range db.Select("TARGET_INFO_SYSTEM_ENV", "name", "value") {
		if r.Text(0) == "Hostname" {
			s.machine = text(r, 1)
		}
	}
	for r := range db.Select("META_DATA_CAPTURE", "name", "value") {
		if name, value, ok := strings.Cut(r.Text(1), "="); ok && r.Text(0) == "PROCESS_0:ENVIRONMENT_VARIABLE" {
			s.environment[name] = strings.Trim(value, `"`)
		}
	}
	for r := range db.Select("PROCESSES", "globalPid", "name") {
		s.process(r.Int(0)).Name = text(r, 1)
	}
	for r := range db.Select("ThreadNames", "globalTid", "nameId") {
		s.thread(r.Int(0)).Name = validText(string(texts.Text(r, 1)))
	}
	for r := range db.Select("MPI_RANKS", "globalTid", "rank") {
		s.process(r.Int(0)).Rank = int(max(r.Int(1), Absent))
	}
	for r := range db.Select("TARGET_INFO_GPU", "id", "cuDevice", "uuid", "busLocation", "name") {
		number, ok := r.Optional(1)
		if !ok {
			number = r.Int(0)
		}
		s.cards = append(s.cards, &card{r.Int(0), number, r.Text(2), Device{r.Int(0), cmp.Or(text(r, 3), text(r, 2)), text(r, 4)}})
	}
	for r := range db.Select("TARGET_INFO_CUDA_DEVICE", "pid", "cudaId", "gpuId", "uuid") {
		c := s.card(func(c *card) bool { return c.id == r.Int(2) })
		d := &Device{r.Int(1), cmp.Or(c.ID, "GPU "+r.Text(2)), c.Product}
		if uuid := text(r, 3); uuid != "" && uuid != c.uuid {
			d.ID = uuid
		}
		s.assigned[[2]int64{r.Int(0), d.Number}] = d
	}
	for r := range db.Select("TARGET_INFO_GPU_METRICS", "typeId", "metricId", "metricName") {
		s.metrics[[2]int64{r.Int(0), r.Int(1)}] = text(r, 2)
	}
}

// card returns the first that matches, or one of which nothing is known.
func (s *system) card(matches func(*card) bool) *card {
	if i := slices.IndexFunc(s.cards, matches); i >= 0 {
		return s.cards[i]
	}
	return &card{}
}

// process returns the process of a global id, which may be a thread's.
func (s *system) process(id int64) *Process {
	return s.processes.Get(id>>idBits, func() *Process {
		pid := id >> idBits & idMask
		return &Process{PID: pid, Host: s.machine, Rank: Absent, number: uint64(len(s.processes.All) + 1), clock: s.clock("pid " + strconv.FormatInt(pid, 10))}
	})
}

func (s *system) thread(id int64) *Thread {
	return s.threads.Get(id, func() *Thread { return &Thread{Process: s.process(id), TID: id & idMask} })
}

// device returns the GPU that a process knows by a number. Old exports do not say
// which that is, so the number is taken to count those in CUDA_VISIBLE_DEVICES.
func (s *system) device(p *Process, number int64) *Device {
	return s.devices.Get(owned{p, number}, func() *Device {
		if d := s.assigned[[2]int64{p.PID, number}]; d != nil {
			return d
		}
		name := strconv.FormatInt(number, 10)
		visible := strings.FieldsFunc(s.environment["CUDA_VISIBLE_DEVICES"], func(c rune) bool { return c == ',' || c == ' ' })
		if word(visible, number) != "" && len(visible) != len(s.cards) { // or else the profiler saw only those too
			name = visible[number]
		}
		uuid, isUUID := strings.CutPrefix(name, "GPU-")
		c := s.card(func(c *card) bool {
			return strconv.FormatInt(c.cudaNumber, 10) == name || isUUID && strings.HasPrefix(c.uuid, uuid)
		})
		d := &Device{number, c.ID, c.Product}
		if d.ID == "" && len(visible) > 0 {
			d.ID = "GPU " + validText(name)
		}
		// If there are GPUs enough for all who use one number, a script has most likely given each its own.
		users := map[*Process]bool{}
		for context, device := range s.contexts {
			if device == number {
				users[context.process] = true
			}
		}
		if len(users) > 1 && len(users) <= cmp.Or(len(visible), len(s.cards)) {
			d.ID = fmt.Sprintf("number %d of process %d", number, p.PID)
		}
		return d
	})
}

// sampledDevice returns the GPU of a type of metrics, which has its id in the lowest byte.
func (s *system) sampledDevice(typeID int64) *Device {
	id := typeID & 0xff
	return s.devices.Get(owned{nil, id}, func() *Device {
		c := s.card(func(c *card) bool { return c.id == id })
		return &Device{id, c.ID, c.Product}
	})
}

// rankVariables are where launchers put a process's rank, and how many there are. Slurm gives
// a rank to a plain batch script too, but no step.
var rankVariables = [][2]string{
	{"RANK", "WORLD_SIZE"}, {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, {"PMI_RANK", "PMI_SIZE"},
	{"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"}, {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
}

// settle returns the origin, once all has been read. If only one process worked, the
// export is of one rank, which its environment may tell.
func (s *system) settle() trace.Origin {
	var workers []*Process
	for _, p := range s.processes.All {
		if p.works || p.Rank != Absent {
			workers = append(workers, p)
		}
	}
	if len(workers) != 1 {
		return s.origin
	}
	p := workers[0]
	for _, names := range rankVariables {
		rank, err := strconv.Atoi(s.environment[names[0]])
		if ranks, _ := strconv.Atoi(s.environment[names[1]]); err == nil && rank >= 0 && rank < ranks && (p.Rank == Absent || p.Rank == rank) {
			p.Rank, s.origin.Ranks = rank, ranks
			break
		}
	}
	s.origin.Rank, s.origin.HasRank = max(p.Rank, 0), p.Rank != Absent
	return s.origin
}

// info returns what the tracks of the process have in common, or those of one of its devices.
func (p *Process) info(d *Device) callstack.TrackInfo {
	info := callstack.TrackInfo{Host: p.Host, Rank: max(p.Rank, 0), HasRank: p.Rank != Absent, Clock: p.clock}
	if d != nil {
		info.Clock += "/GPU " + strconv.FormatInt(d.Number, 10)
	}
	return info
}
