// Package producer makes a source's events of a plain function that reads them.
package producer

import (
	"cmp"
	"context"
	"iter"

	"github.com/stateline-go/stateline/trace"
)

// Events returns a [trace.Source.Events] that calls read, and yields its error last. Read is
// never given a nil env. It yields no error itself, and must return nil once yield has returned false.
func Events(read func(ctx context.Context, env *trace.Env, yield func(trace.Event, error) bool) error) func(context.Context, *trace.Env) iter.Seq2[trace.Event, error] {
	return func(ctx context.Context, env *trace.Env) iter.Seq2[trace.Event, error] {
		return func(yield func(trace.Event, error) bool) {
			if err := read(ctx, cmp.Or(env, trace.NewEnv()), yield); err != nil {
				yield(nil, err)
			}
		}
	}
}
