package recording

import (
	"cmp"
	"context"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/debuginfo"
	"github.com/stateline-go/stateline/internal/parallel"
	"github.com/stateline-go/stateline/trace"
)

// Reader reads the files of one run, once.
type Reader struct {
	Processes []*Process

	env         *trace.Env
	binaries    binaries
	threads     []*Thread
	cleanup     []func()
	empty       []string     // files that end before their first process
	defined     []definition // since the last batch
	done, total int64        // bytes of records
}

// Open finds the processes and streams of the files.
func Open(ctx context.Context, env *trace.Env, paths ...string) (*Reader, error) {
	env = cmp.Or(env, trace.NewEnv())
	r := &Reader{env: env, binaries: binaries{files: map[[2]string]*debuginfo.Binary{}}}
	for _, path := range paths {
		if err := r.add(ctx, path); err != nil {
			r.Close()
			return nil, err
		}
	}
	if len(r.Processes) == 0 && len(r.empty) > 0 {
		r.Close()
		return nil, damaged(r.empty[0], fileHeaderSize, "it is cut off before its first process")
	}
	arrange(r.Processes)
	for _, p := range r.Processes {
		p.clock = env.Clock(strings.Join(p.Path, "/"))
		p.offset += env.Offset(callstack.TrackInfo{Rank: p.Rank, HasRank: p.Rank >= 0, Clock: p.clock})
		p.binaries, p.Last = &r.binaries, math.MinInt64
		for _, blocks := range p.streams {
			for _, e := range blocks {
				r.total += int64(e.size)
			}
		}
	}
	return r, nil
}

func (r *Reader) add(ctx context.Context, path string) error {
	input, err := trace.NewFile(path)
	if err != nil {
		return err
	}
	plain, remove, err := input.Unpack(ctx, r.env)
	if err != nil {
		return err
	}
	f, err := os.Open(plain)
	if err != nil {
		remove()
		return err
	}
	r.cleanup = append(r.cleanup, func() { _ = f.Close() }, remove)
	s := scanner{file: &file{f, path}}
	if err := s.scan(ctx); err != nil {
		return err
	}
	if len(s.processes) == 0 {
		r.empty = append(r.empty, path)
	}
	if s.unknown > 0 {
		r.env.Diagnostics.Add(unknownBlock, s.unknown, "%s: skipped blocks that a later Stateline wrote", path)
	}
	r.Processes = append(r.Processes, s.processes...)
	return nil
}

// Close releases the files.
func (r *Reader) Close() {
	for _, f := range r.cleanup {
		f()
	}
}

func (r *Reader) thread(p *Process, tid uint64) *Thread {
	t := p.threads[tid]
	if t == nil {
		t = &Thread{Process: p, Index: len(r.threads), TID: int(tid)}
		p.threads[tid], r.threads = t, append(r.threads, t)
	}
	return t
}

func (p *Process) streamNumbers() []uint32 { return slices.Sorted(maps.Keys(p.streams)) }

// threadStreams counts the streams that the file has, less that of spans.
func (p *Process) threadStreams() uint64 {
	if p.streams[spanStream] != nil {
		return uint64(len(p.streams) - 1)
	}
	return uint64(len(p.streams))
}

// Read calls visit for every record in time order, until it returns false.
// Given two workers, another goroutine decodes and merges ahead of it.
func (r *Reader) Read(ctx context.Context, visit func(*Record) bool) error {
	m, err := r.newMerger(ctx)
	if err != nil {
		return err
	}
	defer m.close()
	for b := range parallel.FillAhead(r.env.Workers, 8, m.fill) {
		for _, d := range b.strings {
			d.process.define(d.id, d.text)
		}
		for i := range b.records[:b.count] {
			record := &b.records[i]
			t := record.Thread
			t.Time, t.Next, t.NextTime = record.Start, record.next, record.nextTime
			t.Process.Last = max(t.Process.Last, record.End)
			if accounted[record.Kind] && !r.account(record) {
				continue
			}
			if !visit(record) {
				return nil
			}
		}
		if b.err != nil {
			return b.err
		}
	}
	r.report()
	return nil
}

// accounted holds the kinds that account looks at.
var accounted = [Kinds]bool{kindParallelBegin: true, kindParallelEnd: true, kindExit: true, kindSkipped: true}

// account notes how far a process got, and says whether the record is an event.
func (r *Reader) account(record *Record) bool {
	p := record.Thread.Process
	switch record.Kind {
	case kindParallelBegin:
		p.openRegions++
	case kindParallelEnd:
		p.openRegions--
	case kindExit:
		p.Exited = true
		p.truncated = p.truncated || record.Fields[1] > p.threadStreams()
		return false
	case kindSkipped:
		r.env.Diagnostics.Count(callNotRecorded, "%s: process %d: the collector ignored %s", p.file.name, p.PID, record.Text)
		return false
	}
	return true
}

// emptyFile is the warning about a file that a full disk or a kill left without a process.
const emptyFile = "%s: the recording is incomplete: the file is cut off before its first process"

func (r *Reader) report() {
	for _, path := range r.empty {
		r.env.Diagnostics.Count(incompleteRecording, emptyFile, path)
	}
	for _, p := range r.Processes {
		if reason := p.Incomplete(); reason != "" {
			r.env.Diagnostics.Count(incompleteRecording, "%s: the recording is incomplete: %s", p.file.name, reason)
		}
	}
	for _, err := range r.binaries.missing {
		r.env.Diagnostics.Count(binaryNotFound, "calls are named by address: %v", err)
	}
}
