package recording

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"syscall"

	"github.com/stateline-go/stateline/internal/debuginfo"
)

// file is an open recording, uncompressed.
type file struct {
	*os.File
	name string // as the user knows it
}

// extent is the place of a run of records.
type extent struct {
	offset    int64
	size, crc uint32
}

// read returns the records of e, checked, in buffer if they fit.
func (f *file) read(e extent, buffer []byte) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], int(e.size))[:e.size]
	if _, err := f.ReadAt(buffer, e.offset); err != nil {
		return nil, fmt.Errorf("%s: byte %d: %w", f.name, e.offset, err)
	}
	if checksum(buffer) != e.crc {
		return nil, damaged(f.name, e.offset, "a block fails its checksum, or is still being written")
	}
	return buffer, nil
}

// scanner walks the block headers of a file and notes where each stream is.
type scanner struct {
	file      *file
	processes []*Process
	current   *Process
	buffers   []buffer
	scratch   []byte
	unknown   int64 // blocks of a later minor version
}

// buffer is a block that a thread was still filling.
type buffer struct {
	stream, sequence uint32
	extent
}

func (s *scanner) scan(ctx context.Context) error {
	f := s.file
	info, err := f.Stat()
	if err != nil {
		return err
	}
	var head [blockHeaderSize]byte
	n, err := f.ReadAt(head[:fileHeaderSize], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	flags, err := parseFileHeader(f.name, head[:n])
	if err != nil {
		return err
	}
	offset, ended := int64(fileHeaderSize), false
	for !ended && offset+blockHeaderSize <= info.Size() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := f.ReadAt(head[:], offset); err != nil {
			return err
		}
		h, ok := parseBlockHeader(head[:])
		if !ok {
			return damaged(f.name, offset, "a block header fails its checksum")
		}
		if h.size > maxPayload {
			return damaged(f.name, offset, "a block of %d bytes is over the limit of %d", h.size, maxPayload)
		}
		next := offset + blockHeaderSize + int64(h.size)
		if next > info.Size() {
			break
		}
		if err := s.block(h, extent{offset + blockHeaderSize, h.size, h.crc}); err != nil {
			return err
		}
		offset, ended = next, h.typ == blockEnd
	}
	if ended && offset != info.Size() {
		return damaged(f.name, offset, "bytes follow the end block; to read several recordings, name each")
	}
	if !ended && s.current != nil && (offset != info.Size() || flags&flagPacked != 0) {
		s.current.truncated = true
	}
	s.endProcess()
	return nil
}

func (s *scanner) block(h blockHeader, e extent) error {
	switch {
	case h.typ == blockPadding || h.typ == blockEnd:
		return nil
	case h.typ > blockEnd:
		s.unknown++
		return nil
	case h.typ != blockProcess && s.current == nil:
		return damaged(s.file.name, e.offset, "a block comes before any process")
	case h.typ == blockBuffer:
		return s.buffer(e)
	case h.typ == blockEvents:
		blocks := s.current.streams[h.stream]
		if int64(h.sequence) != int64(len(blocks)) {
			return damaged(s.file.name, e.offset, "block %d of stream %d stands where block %d should", h.sequence, h.stream, len(blocks))
		}
		s.current.streams[h.stream] = append(blocks, e)
		return nil
	}
	payload, err := s.file.read(e, s.scratch)
	if err != nil {
		return err
	}
	s.scratch = payload
	p := parseProperties(payload)
	switch h.typ {
	case blockProcess:
		s.beginProcess(p)
	case blockModule:
		s.current.modules = append(s.current.modules,
			module{p.number("start", 64), p.number("size", 64), p.number("bias", 64), p.values["build"], p.values["path"]})
	case blockSymbol:
		place := debuginfo.Place{Function: p.values["function"], File: p.values["file"], Line: int(p.number("line", 31))}
		s.current.symbols[p.number("address", 64)] = Symbol{place, p.values["module"], p.number("offset", 64)}
	}
	if p.err != nil {
		return damaged(s.file.name, e.offset, "%v", p.err)
	}
	return nil
}

func (s *scanner) beginProcess(p *properties) {
	s.endProcess()
	rank, err := strconv.Atoi(p.values["rank"])
	if err != nil || rank < 0 {
		rank = -1
	}
	s.current = &Process{
		Host: p.values["host"], PID: int(p.number("pid", 31)), Rank: rank, Program: p.values["program"],
		file:      s.file,
		monotonic: int64(p.number("monotonic", 62)), realtime: int64(p.number("realtime", 62)),
		stopped: syscall.Errno(p.number("stopped", 31)), truncated: p.number("truncated", 1) != 0,
		streams: map[uint32][]extent{}, threads: map[uint64]*Thread{},
		strings: map[uint64]string{}, symbols: map[uint64]Symbol{},
	}
	s.processes = append(s.processes, s.current)
}

// buffer takes the checksum of a buffer's records now, so that a program that
// is still running cannot change them unnoticed.
func (s *scanner) buffer(e extent) error {
	s.scratch = slices.Grow(s.scratch[:0], int(e.size))
	b := s.scratch[:e.size]
	if _, err := s.file.ReadAt(b, e.offset); err != nil {
		return err
	}
	if len(b) < bufferHeaderSize || le.Uint32(b[8:]) > e.size-bufferHeaderSize {
		return damaged(s.file.name, e.offset, "a buffer holds more than its size")
	}
	if errno := le.Uint32(b[12:]); errno != 0 {
		s.current.stopped = syscall.Errno(errno)
	}
	used := le.Uint32(b[8:])
	records := extent{e.offset + bufferHeaderSize, used, checksum(b[bufferHeaderSize:][:used])}
	s.buffers = append(s.buffers, buffer{le.Uint32(b), le.Uint32(b[4:]), records})
	return nil
}

// endProcess gives each stream the buffer that continues it. One with an
// earlier sequence was also written out as a block.
func (s *scanner) endProcess() {
	for _, b := range s.buffers {
		blocks := s.current.streams[b.stream]
		switch written := int64(len(blocks)); {
		case int64(b.sequence) > written:
			s.current.truncated = true
		case int64(b.sequence) == written && b.size > 0:
			s.current.streams[b.stream] = append(blocks, b.extent)
		}
	}
	s.buffers = s.buffers[:0]
}
