package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/callstack"
)

// waitPhrases say what the waiting calls of each kind were doing.
var waitPhrases = map[WaitKind]string{
	LateSender: "Receives wait %s for late senders", LateReceiver: "Sends wait %s for late receivers",
	WaitAtBarrier: "Ranks wait %s at barriers", WaitAtCollective: "Ranks wait %s in collectives for the last to arrive",
	LateBroadcast: "Ranks wait %s in broadcasts for a late root", EarlyReduce: "Roots of reductions wait %s for the other ranks",
	WaitAtOpenMPBarrier: "Threads wait %s at OpenMP barriers", LockWait: "Threads wait %s for locks",
	WaitAtInit: "Ranks wait %s for the last to start", WaitAtFinalize: "Ranks wait %s for the last to finish",
}

func (f *finder) atWaits() error {
	// One search serves the waits and their causes.
	sums, s := newWaitSums(f.run), newSplitter(f.ctx, f.run, &f.o)
	defer s.close()
	if err := cmp.Or(s.gather(f.ctx, &f.o, sums.add), sums.err); err != nil {
		return err
	}
	report := WaitReport{Waits: sums.sorted(), Skew: s.skew}
	var stake int64
	var nouns []string
	for kind := LateSender; kind <= WaitAtFinalize; kind++ {
		waits := slices.DeleteFunc(slices.Clone(report.Waits), func(w Wait) bool { return w.Kind != kind })
		if len(waits) == 0 {
			continue
		}
		category, noun, label := callstack.MPI, "rank", Label
		if kind == WaitAtOpenMPBarrier || kind == LockWait {
			category, noun, label = callstack.OpenMP, "thread", threadLabel
		}
		var total, hidden int64
		peers, times := map[string]bool{}, map[*callstack.Track]int64{}
		for _, w := range waits {
			total, peers[label(w.Track)], peers[label(w.For)] = total+w.Time, true, true
			f.waited[w.Track] += w.Time
			times[w.Track] += w.Time
		}
		// At least so much costs nothing: a device loses no more than its exposed communication.
		for _, b := range f.devices {
			hidden += max(0, waitedOn(&b, times)-b.Communication)
		}
		for _, t := range f.o.tracks(f.run) {
			if t.Has(category) {
				peers[label(t)] = true
			}
		}
		n := int64(max(len(peers), 1))
		if stake += (total - hidden) / n; share((total-hidden)/n, f.length) < worthSaying {
			continue
		}
		nouns = append(nouns, noun)
		text := fmt.Sprintf(waitPhrases[kind]+", %s of the time of %s.", duration(total), percent(total/n, f.length), counted(n, noun, noun+"s"))
		if cause, time := heaviest(waits, func(w *Wait) (string, int64) { return label(w.For), w.Time }); share(time, total) >= max(0.2, min(0.6, 1.5/float64(n))) {
			text += fmt.Sprintf(" %s of that is spent waiting for %s.", capital(percent(time, total)), cause)
		} else if n == 2 {
			text += " They wait for each other."
		} else {
			text += fmt.Sprintf(" They wait for several %ss.", noun)
		}
		path, time := heaviest(waits, func(w *Wait) (string, int64) { return briefPath(w.Path), w.Time })
		text += fmt.Sprintf(" %s of it is in %s.", capital(percent(time, total)), path)
		if share(hidden, total) >= 0.25 {
			text += fmt.Sprintf(" Compute hides at least %s of it.", percent(hidden, total))
		}
		if report.Skew.Max > 0 && category == callstack.MPI && share(report.Skew.Max, total/n) >= worthSaying {
			text += fmt.Sprintf(" The clocks disagree by at least %s, so this may be wrong.", duration(report.Skew.Max))
			stake = -f.length // and so may any cause
		}
		f.say(kind.String(), (total-hidden)/n, "waits", "%s", text).Call = slices.MaxFunc(waits, func(a, b Wait) int { return cmp.Compare(a.Max, b.Max) }).Longest
	}
	if nouns == nil || stake < 0 {
		return nil
	}
	return f.atCause(s, stake, nouns[0], report.Waits)
}

// waitedOn adds up the times of a device's tracks.
func waitedOn(b *Breakdown, times map[*callstack.Track]int64) (waited int64) {
	for _, t := range b.Device.Tracks {
		waited += times[t]
	}
	return waited
}

func capital(s string) string { return strings.ToUpper(s[:1]) + s[1:] }

// atCause says who began the waits, and doing what. The stake is the waiting of one rank or thread.
func (f *finder) atCause(s *splitter, stake int64, noun string, waits []Wait) error {
	report, err := s.causes()
	if err != nil {
		return err
	}
	who := func(c *Cause) string {
		if noun == "rank" || c.Track.Device != "" {
			return processName(c.Track)
		}
		return threadLabel(c.Track)
	}
	causes, all := report.Causes, map[string]bool{}
	for i := range causes {
		all[who(&causes[i])] = true
	}
	for t := range f.waited {
		all[who(&Cause{Track: t})] = true
	}
	culprit, cost := heaviest(causes, func(c *Cause) (string, int64) { return who(c), c.Cost })
	text := fmt.Sprintf("%s makes the others wait for %s, %s of the waiting.", capital(culprit), duration(cost), percent(cost, report.Total))
	if len(all) > 1 && share(cost, report.Total) >= max(0.2, min(0.6, 2/float64(len(all)))) {
		causes = slices.DeleteFunc(causes, func(c Cause) bool { return who(&c) != culprit })
	} else {
		cost, text = report.Total, fmt.Sprintf("The %s of waiting begins on several %ss.", duration(report.Total), noun)
	}
	name, time := heaviest(causes, func(c *Cause) (string, int64) { return strings.Join(c.Path[max(len(c.Path)-1, 0):], ""), c.Cost })
	if around, inside := f.deepest(len(causes), cost, func(i int) ([]string, int64) { return causes[i].Path, causes[i].Cost }); inside > time {
		name, time = around, inside
	}
	switch {
	case share(time, cost) < 0.25 && cost == report.Total && len(all) > 1:
		return nil
	case share(time, cost) < 0.25:
		text += " No one call is to blame."
	case name == BeforeFirstCall:
		text += fmt.Sprintf(" %s of that is from before its first call: it began later than they did, or its recording did.", capital(percent(time, cost)))
	case name == "":
		text += fmt.Sprintf(" %s of that is time outside any traced call.", capital(percent(time, cost)))
	default:
		text += fmt.Sprintf(" %s of that comes from %s, which takes longer there than on those that wait.", capital(percent(time, cost)), brief(name))
		f.mentioned = append(f.mentioned, name)
	}
	if lacksRanks(f.run) {
		text += " A rank that is not in the trace may be later still."
	}
	found := f.say("cause", min(int64(float64(stake)*share(cost, report.Total)), f.length), "causes", "%s", text)
	// The place is the longest wait for the culprit, with the call of the culprit that ended it.
	longest := slices.MaxFunc(waits, func(a, b Wait) int {
		return cmp.Or(cmp.Compare(flag(who(&Cause{Track: a.For}) == culprit), flag(who(&Cause{Track: b.For}) == culprit)), cmp.Compare(a.Max, b.Max))
	})
	found.Call = longest.Longest
	c, err := f.run.Call(found.Call)
	if err != nil {
		return err
	}
	own, err := WaitsOf(f.ctx, f.run, c, f.o)
	if i := slices.IndexFunc(own, func(w CallWait) bool { return w.For.Track == longest.For }); i >= 0 {
		found.Window, found.Call = own[i].Interval, cmp.Or(own[i].For.Call, c.ID)
	}
	return err
}
