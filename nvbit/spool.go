package nvbit

import (
	"fmt"
	"slices"

	"github.com/stateline-go/stateline/internal/blockfile"
)

// A spool keeps many growing lists of addresses in bounded memory. When their
// buffers together pass the budget, each goes to a temporary file as a chunk:
//
//	u64 offset of the list's next chunk, or 0;  u64 length;  warps
//
// A warp is a byte with its number of addresses, and then the addresses in
// full or, if the byte has the flag narrow, as 32-bit differences.
type spool struct {
	dir      string
	budget   int
	buffered int
	dirty    []*addressList
	file     *blockfile.Temp
	size     int64
}

const (
	chunkHeader = 16
	narrow      = 0x80
	// listOverhead is charged for each list with a buffer, so that short lists count too.
	listOverhead = 128
)

type addressList struct {
	chunks      int
	first, last int64  // offsets of chunks
	buffer      []byte // the next chunk, with room for its header
	previous    uint64
}

func (l *addressList) append(addresses []uint64) {
	if need := 1 + 8*len(addresses); cap(l.buffer)-len(l.buffer) < need {
		l.buffer = slices.Grow(l.buffer, max(need, len(l.buffer)))
	}
	buffer := append(l.buffer, byte(len(addresses))|narrow)
	var lost uint64
	previous := l.previous
	for _, address := range addresses {
		difference := address - previous
		buffer = le.AppendUint32(buffer, uint32(difference))
		lost |= difference ^ uint64(int32(difference))
		previous = address
	}
	if lost != 0 {
		buffer = append(l.buffer, byte(len(addresses)))
		for _, address := range addresses {
			buffer = le.AppendUint64(buffer, address)
		}
	}
	l.buffer, l.previous = buffer, previous
}

// decodeWarp puts the addresses of the warp that data starts with into warp, and returns their number.
func decodeWarp(warp *[WarpSize]uint64, data []byte, previous uint64) (n int, rest []byte) {
	n, rest = int(data[0]&^narrow), data[1:]
	if data[0]&narrow == 0 {
		for i := range warp[:n] {
			warp[i] = le.Uint64(rest[8*i:])
		}
		return n, rest[8*n:]
	}
	for i := range warp[:n] {
		previous += uint64(int32(le.Uint32(rest[4*i : 4*i+4])))
		warp[i] = previous
	}
	return n, rest[4*n:]
}

func (s *spool) add(l *addressList, addresses []uint64) error {
	before := cap(l.buffer)
	if l.buffer == nil {
		l.buffer = make([]byte, chunkHeader)
		s.dirty = append(s.dirty, l)
		s.buffered += listOverhead
	}
	l.append(addresses)
	if s.buffered += cap(l.buffer) - before; s.buffered <= s.budget {
		return nil
	}
	if err := s.flush(); err != nil {
		return fmt.Errorf("keeping addresses in a temporary file: %w", err)
	}
	return nil
}

func (s *spool) flush() (err error) {
	if s.file == nil {
		if s.file, err = blockfile.CreateTemp(s.dir, "stateline-patterns-*"); err != nil {
			return err
		}
	}
	for _, l := range s.dirty {
		le.PutUint64(l.buffer[8:], uint64(len(l.buffer)-chunkHeader))
		if _, err := s.file.WriteAt(l.buffer, s.size); err != nil {
			return err
		}
		if l.chunks == 0 {
			l.first = s.size
		} else if _, err := s.file.WriteAt(le.AppendUint64(nil, uint64(s.size)), l.last); err != nil {
			return err
		}
		l.chunks++
		l.last = s.size
		s.size += int64(len(l.buffer))
		l.buffer = nil
	}
	s.dirty, s.buffered = nil, 0
	return nil
}

// read passes a list's addresses to visit in batches, until it returns false.
func (s *spool) read(l *addressList, visit func([]uint64) bool) error {
	var (
		batch    [512]uint64
		previous uint64
		chunk    []byte
	)
	decode := func(data []byte) bool {
		for len(data) > 0 {
			size := 0
			for len(data) > 0 && size+WarpSize <= len(batch) {
				n, rest := decodeWarp((*[WarpSize]uint64)(batch[size:]), data, previous)
				size += n
				data, previous = rest, batch[size-1]
			}
			if !visit(batch[:size]) {
				return false
			}
		}
		return true
	}
	offset := l.first
	for range l.chunks {
		var header [chunkHeader]byte
		if _, err := s.file.ReadAt(header[:], offset); err != nil {
			return err
		}
		length := int(le.Uint64(header[8:]))
		chunk = slices.Grow(chunk[:0], length)[:length]
		if _, err := s.file.ReadAt(chunk, offset+chunkHeader); err != nil {
			return err
		}
		if !decode(chunk) {
			return nil
		}
		offset = int64(le.Uint64(header[:]))
	}
	if l.buffer != nil {
		decode(l.buffer[chunkHeader:])
	}
	return nil
}
