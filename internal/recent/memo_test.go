package recent

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMemoMakesEachValueOnce(t *testing.T) {
	var m Memo[int, int]
	var made []int
	for _, key := range []int{0, 0, 7, 0, 7, 7, 3} {
		assert.Equal(t, key+100, *m.Get(key, func() *int {
			made = append(made, key)
			return new(key + 100)
		}))
	}
	assert.Equal(t, []int{0, 7, 3}, made)
	assert.Len(t, m.All, 3)
}
