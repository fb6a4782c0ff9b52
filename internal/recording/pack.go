package recording

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// Summary describes a packed recording.
type Summary struct {
	Processes, Threads int
	Events             int64
	// Warnings say which processes are incomplete and which binaries were missing.
	Warnings []string
}

// Pack writes the files as one recording that needs no binary: code addresses
// are resolved, and buffers become checksummed blocks. If rank is set, the
// result is marked as one of several in its folder.
func Pack(ctx context.Context, w io.Writer, rank bool, paths ...string) (Summary, error) {
	r, err := Open(ctx, nil, paths...)
	if err != nil {
		return Summary{}, err
	}
	defer r.Close()
	r.binaries.trusting = true
	flags := byte(flagPacked)
	if rank {
		flags |= flagPart
	}
	out := bufio.NewWriterSize(w, 1<<18)
	_, _ = out.Write(appendFileHeader(nil, flags)) // a bufio.Writer's error sticks
	summary := Summary{Processes: len(r.Processes)}
	for _, p := range r.Processes {
		events, err := r.resolve(ctx, p)
		if err == nil {
			err = p.write(ctx, out)
		}
		if err != nil {
			return Summary{}, err
		}
		summary.Events += events
		if reason := p.Incomplete(); reason != "" {
			summary.Warnings = append(summary.Warnings, "the recording is incomplete: "+reason)
		}
	}
	for _, path := range r.empty {
		summary.Warnings = append(summary.Warnings, fmt.Sprintf(emptyFile, path))
	}
	for _, t := range r.threads {
		if t.TID != 0 {
			summary.Threads++
		}
	}
	for _, err := range r.binaries.missing {
		summary.Warnings = append(summary.Warnings, "some calls are named by address: "+err.Error())
	}
	_, err = out.Write(appendBlock(nil, blockEnd, 0, 0, nil))
	return summary, errors.Join(err, out.Flush())
}

// resolve looks up every code address of a process, and counts its events.
func (r *Reader) resolve(ctx context.Context, p *Process) (events int64, err error) {
	var record Record
	var last [Kinds]uint64
	for _, s := range p.streamNumbers() {
		c := r.newCursor(p, s)
		for err = c.peek(); err == nil && c.kind != 0; {
			if err = c.next(&record); err != nil || !r.account(&record) {
				continue
			}
			if code := record.Fields[0]; code != 0 && code != last[record.Kind] {
				last[record.Kind] = code
				p.Symbol(code)
			}
			if events++; events%(1<<16) == 0 {
				err, r.defined = ctx.Err(), nil
			}
		}
		if err != nil {
			return 0, err
		}
	}
	return events, nil
}

func (p *Process) write(ctx context.Context, out *bufio.Writer) error {
	pairs := []any{"host", p.Host, "pid", p.PID, "program", p.Program, "monotonic", p.monotonic, "realtime", p.realtime}
	if p.Rank >= 0 {
		pairs = append(pairs, "rank", p.Rank)
	}
	if p.stopped != 0 {
		pairs = append(pairs, "stopped", int(p.stopped))
	}
	if p.truncated {
		pairs = append(pairs, "truncated", 1)
	}
	block := appendBlock(nil, blockProcess, 0, 0, encodeProperties(pairs...))
	for _, address := range slices.Sorted(maps.Keys(p.symbols)) {
		s := p.symbols[address]
		block = appendBlock(block, blockSymbol, 0, 0, encodeProperties(
			"address", address, "module", s.Module, "offset", s.Offset, "function", s.Function, "file", s.File, "line", s.Line))
	}
	_, err := out.Write(block)
	var records []byte
	for _, s := range p.streamNumbers() {
		for i, e := range p.streams[s] {
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			if records, err = p.file.read(e, records); err == nil {
				block = appendBlock(block[:0], blockEvents, s, uint32(i), records)
				_, err = out.Write(block)
			}
		}
	}
	return err
}
