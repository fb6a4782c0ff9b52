package export

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/stateline-go/stateline/internal/extract"
	"github.com/stateline-go/stateline/trace"
)

// Field numbers, named after the messages in pprof's profile.proto.
const (
	profileSampleType, profileSample, profileLocation = 1, 2, 4
	profileFunction, profileString, profileDuration   = 5, 6, 10

	valueTypeName, valueTypeUnit = 1, 2
	sampleLocations, sampleValue = 1, 2
	locationID, locationLine     = 1, 4
	lineFunction                 = 1
	functionID, functionName     = 1, 2
)

// Pprof writes a gzipped profile for "go tool pprof", with the number of calls and
// the self time of each call path. A call that reaches outside the window counts
// with its part inside.
func Pprof(ctx context.Context, w io.Writer, run *trace.Run, o Options) error {
	// The fields of a message may come in any order, so the profile is written as
	// it is summed. A name's number is that of its string, function and location.
	// Package mark knows our profiles by their first bytes.
	out := gzip.NewWriter(w)
	var names interner
	b := message(nil).text(profileString, "")
	for _, pair := range [][2]string{{"calls", "count"}, {"time", "nanoseconds"}} {
		names.last += 2
		b = b.text(profileString, pair[0]).text(profileString, pair[1])
		b = b.nested(profileSampleType, message(nil).number(valueTypeName, names.last-1).number(valueTypeUnit, names.last))
	}
	from, to := o.Filter.Window()
	if from, to = max(from, run.Start()), min(to, run.End()); from < to {
		b = b.number(profileDuration, uint64(to-from))
	}
	var locations, sample message
	err := sumStacks(ctx, run, &o, func(path []string, calls, self int64) (err error) {
		if names.bytes > o.memory()/4 {
			names.forget()
		}
		locations = locations[:0]
		for _, name := range slices.Backward(path) {
			id, fresh := names.id(name)
			if fresh {
				b = appendFunction(b, id, name)
			}
			locations = protowire.AppendVarint(locations, id)
		}
		sample = sample[:0].nested(sampleLocations, locations).number(sampleValue, uint64(calls)).number(sampleValue, uint64(self))
		if b = b.nested(profileSample, sample); len(b) > bufferSize {
			_, err = out.Write(b)
			b = b[:0]
		}
		return err
	})
	if err != nil {
		return err
	}
	_, err = out.Write(b)
	return cmp.Or(err, out.Close())
}

// appendFunction gives no system name, so that pprof leaves the name as it is.
func appendFunction(b message, id uint64, name string) message {
	b = b.text(profileString, extract.Valid(name))
	b = b.nested(profileFunction, message(nil).number(functionID, id).number(functionName, id))
	return b.nested(profileLocation, message(nil).number(locationID, id).nested(locationLine, message(nil).number(lineFunction, id)))
}
