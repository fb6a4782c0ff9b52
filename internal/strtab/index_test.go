package strtab

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnIndexAgreesWithAMap(t *testing.T) {
	for _, mask := range []uint32{0, 0xf, ^uint32(0)} { // with few bits, many strings share a hash
		var index Index
		var list []string
		model, random := map[string]int{}, rand.New(rand.NewPCG(1, 1))
		for range 2000 {
			s := strconv.Itoa(random.IntN(700))
			hash := Hash(s) | ^mask
			got, found := index.Find(hash, func(i int) bool { return list[i] == s })
			want, known := model[s]
			require.Equal(t, known, found, s)
			require.Equal(t, want, got, s)
			if !found {
				index.Add(hash, len(list))
				model[s], list = len(list), append(list, s)
			}
		}
		require.Equal(t, len(model), index.Len())
	}
}
