// Package tally sums up durations. It sums in integers, so the result does not depend on their order.
package tally

import (
	"math"
	"math/big"
	"math/bits"
	"slices"
)

// A Sum describes some calls. Its zero value has none.
type Sum struct {
	Calls int64
	// Total is negative once it has overflowed.
	Total, Self     int64
	Least, Greatest int64
	// Slowest is the lowest id among the calls that lasted Greatest.
	Slowest int64
	Squares [3]uint64 // of the durations, least significant first
}

// Add adds a call.
func (s *Sum) Add(id, duration, self int64) {
	high, low := bits.Mul64(uint64(duration), uint64(duration))
	if s.Least = min(s.Least, duration); duration >= s.Greatest {
		s.bound(duration, duration, id)
	}
	s.Calls, s.Total, s.Self = s.Calls+1, (s.Total+duration)|s.Total&math.MinInt64, s.Self+self
	s.addSquares(low, high, 0)
}

// Merge adds the calls of another.
func (s *Sum) Merge(other *Sum) {
	s.bound(other.Least, other.Greatest, other.Slowest)
	s.Calls, s.Total, s.Self = s.Calls+other.Calls, (s.Total+other.Total)|(s.Total|other.Total)&math.MinInt64, s.Self+other.Self
	s.addSquares(other.Squares[0], other.Squares[1], other.Squares[2])
}

func (s *Sum) addSquares(low, middle, high uint64) {
	low, carry := bits.Add64(s.Squares[0], low, 0)
	middle, carry = bits.Add64(s.Squares[1], middle, carry)
	s.Squares[0], s.Squares[1] = low, middle
	s.Squares[2] += high + carry
}

func (s *Sum) bound(least, greatest, slowest int64) {
	if s.Least = min(s.Least, least); greatest < s.Greatest {
		return
	}
	if s.Calls == 0 {
		s.Least, s.Slowest = least, slowest
	}
	if greatest > s.Greatest || slowest < s.Slowest {
		s.Greatest, s.Slowest = greatest, slowest
	}
}

// StdDev returns the sample standard deviation of the durations, and 0 for a single one.
func (s *Sum) StdDev() float64 {
	if s.Least == s.Greatest {
		return 0
	}
	// n × Σx² - (Σx)², exactly
	spread, total := new(big.Int), big.NewInt(s.Total)
	for _, word := range slices.Backward(s.Squares[:]) {
		spread.Lsh(spread, 64).Add(spread, new(big.Int).SetUint64(word))
	}
	x, _ := spread.Mul(spread, big.NewInt(s.Calls)).Sub(spread, total.Mul(total, total)).Float64()
	return math.Sqrt(x / float64(s.Calls) / float64(s.Calls-1))
}

// A Keyed sum is of the spans with one string and one first column, under one parent.
// Its ids are an attribute's quark, above the span's position in RowBits bits.
type Keyed struct {
	Code, Tag int64
	Sum
}

// RowBits is how many bits of a [Keyed] sum's id hold the position.
const RowBits = 39
