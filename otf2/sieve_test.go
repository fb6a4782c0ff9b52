package otf2

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stateline-go/stateline/trace"
)

// checkSparse compares the sparse stream with the full one, and returns their lengths.
func checkSparse(t testing.TB, a *Archive, wanted func(reflect.Type) bool) (sparse, full int) {
	list := func(events func(func(trace.Event, error) bool)) (lines []string, n int) {
		for e, err := range events {
			require.NoError(t, err)
			if h := e.(Event).Common(); wanted(reflect.TypeOf(e)) {
				lines = append(lines, fmt.Sprintf("%T %d %d %d", e, h.Start, h.Ticks, h.Location.ID))
			}
			n++
		}
		return lines, n
	}
	source := a.Source(nil)
	want, full := list(source.Events(t.Context(), nil))
	for _, workers := range []int{1, 3} {
		var got []string
		events := source.Events(t.Context(), &trace.Env{Wants: wanted, Workers: workers})
		got, sparse = list(events)
		require.True(t, slices.Equal(want, got), "%d events of %d, with %d workers", len(got), len(want), workers)
		for range events { // which leaves the scanners at work
			break
		}
	}
	return sparse, full
}

func isNoCall(t reflect.Type) bool {
	return t != reflect.TypeFor[*Enter]() && t != reflect.TypeFor[*Leave]()
}

func TestSparseKeepsTheOrderWhereTicksGoBack(t *testing.T) {
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 0))
		w := newBareWriter(t, binary.LittleEndian)
		w.define(defClock, 8_000_000_000, 100, 0) // eight ticks share a time
		w.define(defSystemTreeNode, 0, "node", "node", Undefined)
		w.functions("f")
		for _, l := range w.ranks(4) {
			now := 90 + rng.IntN(40)
			for range 2000 {
				if now += rng.IntN(4); rng.IntN(20) == 0 {
					now -= rng.IntN(12)
				}
				if rng.IntN(8) == 0 {
					l.event(uint64(now), "MpiIsendComplete", 7)
				} else {
					l.record(uint64(now), kindEnter+byte(rng.IntN(2)), 0)
				}
			}
		}
		sparse, full := checkSparse(t, w.open(), isNoCall)
		assert.Less(t, sparse, full*2/3)
	}
}

func TestSparseOfRealArchives(t *testing.T) {
	eachArchive(t, func(t *testing.T, a *Archive, _ facts) {
		checkSparse(t, a, isNoCall)
		checkSparse(t, a, func(t reflect.Type) bool { return t == reflect.TypeFor[*Leave]() })
		checkSparse(t, a, func(reflect.Type) bool { return false })
	})
}

// Cancellation is looked for once a batch, so a batch must not wait for records that never come.
func TestSparseStopsSoon(t *testing.T) {
	w := newWriter(t)
	w.functions("f")
	for _, l := range w.ranks(2) {
		for i := range uint64(100_000) {
			l.record(i, kindEnter+byte(i&1), 0)
		}
	}
	a := w.open()
	p, err := a.newPass(&trace.Env{}, Selection{}) // no memory, so small reads
	require.NoError(t, err)
	p.sieve = newSieve(isNoCall)
	_, err = read(t.Context(), p, newDecoder(a), p.cursors, 1, func(Event, error) bool { return false })
	require.NoError(t, err)
	assert.LessOrEqual(t, p.cursors[0].offset()+p.cursors[1].offset(), int64((maxRefills+2)*minWindow))
}
