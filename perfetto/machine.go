package perfetto

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/stateline-go/stateline/internal/recent"
)

// machineBytes is what a machine costs in memory, roughly, toward maxStateBytes.
const machineBytes = 2048

// A machine is one of the systems whose packets a file holds. Each numbers its sequences,
// tracks and processes by itself, and has its own clocks. The one that recorded is 0.
type machine struct {
	id        uint64
	clocks    *clocks
	sequences map[uint64]*sequence
	byUUID    map[uint64]*track
	recent    [64]*track          // in front of byUUID
	legacy    map[[2]int64]*track // by pid and tid
	processes recent.Memo[int64, process]
}

// name returns "" for the machine that recorded.
func (m *machine) name() string {
	if m.id == 0 {
		return ""
	}
	return "Machine " + strconv.FormatUint(m.id, 10)
}

// use makes a machine the one at hand.
func (d *decoder) use(id uint64) {
	if d.lastSequence, d.machine = nil, d.machines[id]; d.machine != nil {
		return
	}
	own := d.known.Get(id, func() *clocks {
		host := cmp.Or(d.known.All[0], &clocks{primary: boottime})
		return &clocks{primary: host.primary, byID: map[uint64]*clock{}}
	})
	own.missed = map[uint64]bool{}
	d.machine = &machine{
		id: id, clocks: own, sequences: map[uint64]*sequence{},
		byUUID: map[uint64]*track{}, legacy: map[[2]int64]*track{},
	}
	d.machines[id] = d.machine
	d.hold(machineBytes)
}

// finishMachines gives each its global track, 0, for what names none, and notes those whose times are still their own.
func (d *decoder) finishMachines() {
	for _, id := range slices.Sorted(maps.Keys(d.machines)) {
		d.use(id)
		if d.track(0); id != 0 && !d.clocks.synced {
			d.log.Diagnostics.Count(unknownClock, "%s: nothing relates the clock of machine %d to the trace's, so its times are kept as they are", d.name, id)
		}
	}
}

// remoteClockSync reads how far the machine at hand is ahead of the one that recorded. The
// two read their clocks in turns, so each reading lies midway between two of the other's.
// The mean difference over such rounds is taken, as Perfetto does.
func (d *decoder) remoteClockSync(m message) {
	const longestRound = 30e9
	var client, host, first, sum, n int64
	for round := range m.all(syncedClocks) {
		nextClient, nextHost := d.primaryTime(round.get(syncedClient).nested()), d.primaryTime(round.get(syncedHost).nested())
		if min(client, host, nextClient, nextHost) > 0 && nextClient-client < longestRound {
			if n == 0 {
				first = client - host // which keeps the sum small
			}
			sum += client + (nextClient-client)/2 - host - first
			sum += nextClient - host - (nextHost-host)/2 - first
			n += 2
		}
		client, host = nextClient, nextHost
	}
	if c := d.clocks; n > 0 && !c.synced && d.id != 0 {
		if c.ahead, c.synced = first+sum/n, true; len(d.byUUID)+len(d.legacy) > 0 {
			d.log.Again()
		}
	}
}

// primaryTime returns what a ClockSnapshot has for the trace's clock, or 0.
func (d *decoder) primaryTime(m message) int64 {
	for c := range m.all(snapshotClocks) {
		if c.get(clockID).value == d.clocks.primary {
			return int64(c.get(clockTime).value)
		}
	}
	return 0
}
