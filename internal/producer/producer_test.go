package producer

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stateline-go/stateline/trace"
)

func TestTheErrorComesLast(t *testing.T) {
	one := new(trace.Enter)
	events := Events(func(_ context.Context, env *trace.Env, yield func(trace.Event, error) bool) error {
		assert.NotNil(t, env)
		yield(one, nil)
		return io.ErrUnexpectedEOF
	})
	var got [][2]any
	for event, err := range events(t.Context(), nil) {
		got = append(got, [2]any{event, err})
	}
	assert.Equal(t, [][2]any{{one, nil}, {nil, io.ErrUnexpectedEOF}}, got)
}
