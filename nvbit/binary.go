package nvbit

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"strings"

	"github.com/stateline-go/stateline/trace"
)

// The binary trace of gs_patterns is little-endian and has no padding:
//
//	header   u64 maps, u64 map entries, u64 records
//	entry    char[24] map name, u16 id, char[94] text
//	record    0 u64 launch    8 i32[3] CTA       20 i32 warp
//	         24 i32 opcode   28 i32 short opcode 32 i32 is load   36 i32 is store
//	         40 i32 size     44 i32 line or -1   48 u64 PC        56 u64[32] addresses
const (
	headerSize = 24
	entrySize  = 120
	recordSize = 312

	mapPrefix  = "ID_TO_"
	usualMaps  = 3
	maxMaps    = 256
	maxEntries = 1 << 20
)

var le = binary.LittleEndian

// isBinary recognises the trace, which has no magic number, by its first map
// entry, by its header or by the name that the tracer gives it.
func isBinary(f *trace.File) bool {
	head := f.Head()
	if len(head) >= headerSize {
		if bytes.HasPrefix(head[headerSize:], []byte(mapPrefix)) || le.Uint64(head) == usualMaps && le.Uint64(head[8:]) <= maxEntries {
			return true
		}
	}
	return strings.HasSuffix(withoutCompression(f.Path), ".nvbit.bin")
}

// An idMap is one of the trace's tables of text.
type idMap struct {
	name string
	text map[int32]string
	last int32
}

// add restores the high bits of an id. The file keeps 16, but lists ids in rising order.
func (m *idMap) add(low uint16, text string) {
	id := m.last&^0xffff | int32(low)
	if m.last-id > 1<<15 {
		id += 1 << 16
	}
	m.text[id], m.last = text, id
}

type binaryReader struct {
	path                   string
	in                     *bufio.Reader
	diagnostics            *trace.Diagnostics
	opcodes, shorts, lines idMap
	promised               uint64 // records, by the header
	position               int64
}

func binarySource(f *trace.File) trace.Source {
	return newSource(f.Path, binaryFormat, func(ctx context.Context, env *trace.Env, yield func(trace.Event) bool) error {
		in, err := openAhead(ctx, env, f)
		if err != nil {
			return err
		}
		defer in.Close()
		if err := decodeBinary(f.Path, in, env.Diagnostics, yield); err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
		return nil
	})
}

func decodeBinary(path string, in io.Reader, diagnostics *trace.Diagnostics, yield func(trace.Event) bool) error {
	r := binaryReader{
		path: path, in: bufio.NewReaderSize(in, 64<<10), diagnostics: diagnostics,
		opcodes: idMap{name: "ID_TO_OPCODE", text: map[int32]string{}},
		shorts:  idMap{name: "ID_TO_OPCODE_SHORT", text: map[int32]string{}},
		lines:   idMap{name: "ID_TO_LINE", text: map[int32]string{}},
	}
	if err := r.readMaps(); err != nil {
		return err
	}
	return r.readRecords(yield)
}

func isEOF(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

func cString(field []byte) string {
	text, _, _ := bytes.Cut(field, []byte{0})
	return string(text)
}

func (r *binaryReader) readMaps() error {
	var buf [entrySize]byte
	if _, err := io.ReadFull(r.in, buf[:headerSize]); isEOF(err) {
		return errors.New("truncated: the file ends inside its header")
	} else if err != nil {
		return err
	}
	maps, entries := le.Uint64(buf[:]), le.Uint64(buf[8:])
	r.promised = le.Uint64(buf[16:])
	if maps > maxMaps || entries > maxEntries {
		return fmt.Errorf("impossible header: %d maps with %d entries (the limits are %d and %d)", maps, entries, maxMaps, maxEntries)
	}
	for i := range entries {
		if _, err := io.ReadFull(r.in, buf[:]); isEOF(err) {
			return fmt.Errorf("truncated: the header promises %d map entries, but the file ends after %d", entries, i)
		} else if err != nil {
			return err
		}
		// The tracer never writes the last byte of either text.
		name, id, text := cString(buf[:23]), le.Uint16(buf[24:]), cString(buf[26:entrySize-1])
		switch name {
		case r.opcodes.name:
			r.opcodes.add(id, text)
		case r.shorts.name:
			r.shorts.add(id, text)
		case r.lines.name:
			if len(text) == entrySize-27 {
				// The cut took the line number, so only the id tells two lines of the file apart.
				r.diagnostics.Count(lineCut, "%s: map entry %d: the tracer cut the source line %q short", r.path, i, text)
				text = fmt.Sprintf("%s… (line id %d)", text, id)
			}
			r.lines.add(id, text)
		default:
			if len(name) < 3 || strings.ContainsFunc(name, func(c rune) bool { return c < ' ' || c > '~' }) {
				return fmt.Errorf("impossible header: it promises %d map entries, but there are only %d", entries, i)
			}
			r.diagnostics.Count(unknownMap, "%s: map entry %d: skipped an entry of the unknown map %q", r.path, i, name)
		}
	}
	return nil
}

func (r *binaryReader) readRecords(yield func(trace.Event) bool) error {
	var (
		a      Access
		open   bool
		launch uint64
		newest uint64
	)
	for ; ; r.position++ {
		record, err := r.in.Peek(recordSize)
		if r.position == 0 && bytes.HasPrefix(record, []byte(mapPrefix)) {
			return errors.New("impossible header: the file has more map entries than it promises")
		}
		if err != nil {
			if !isEOF(err) {
				return fmt.Errorf("record %d: %w", r.position, err)
			}
			r.checkEnd(len(record) > 0 || errors.Is(err, io.ErrUnexpectedEOF))
			break
		}
		_, _ = r.in.Discard(recordSize) // cannot fail after Peek, and leaves record intact
		if int32(le.Uint32(record[8:])) == -1 {
			r.count(endMarker, "skipped a record whose CTA is -1")
			continue
		}
		now := trace.Timing{Start: r.position, End: r.position}
		if id := le.Uint64(record); !open || id != launch {
			if open && id <= newest {
				r.count(launchOutOfOrder, "launch %d follows launch %d; each stretch of a launch is a call of its own", id, launch)
			}
			if open && !yield(&LaunchEnd{Timing: now, ID: launch}) || !yield(&Launch{Timing: now, ID: id, File: r.path}) {
				return nil
			}
			open, launch, newest = true, id, max(newest, id)
		}
		a.Timing, a.Launch = now, launch
		if r.decode((*[recordSize]byte)(record), &a) && !yield(&a) {
			return nil
		}
	}
	if open {
		yield(&LaunchEnd{Timing: trace.Timing{Start: r.position, End: r.position}, ID: launch})
	}
	return nil
}

func (r *binaryReader) checkEnd(cut bool) {
	switch found := uint64(r.position); {
	case cut || found < r.promised:
		r.diagnostics.Count(truncatedFile, "%s: the file ends early, after %d whole records; its header promises %d", r.path, found, r.promised)
	case found > r.promised:
		r.diagnostics.Count(wrongRecordCount, "%s: read %d records; the header promises %d", r.path, found, r.promised)
	}
}

func (r *binaryReader) count(name, format string, args ...any) {
	r.diagnostics.Count(name, "%s: record %d: "+format, append([]any{r.path, r.position}, args...)...)
}

func (r *binaryReader) lookUp(m *idMap, id int32) string {
	text, ok := m.text[id]
	if !ok {
		r.count(missingMapEntry, "the map %s lacks id %d", m.name, id)
	}
	return text
}

// decode fills in a from a record, and reports whether the record is an access.
func (r *binaryReader) decode(record *[recordSize]byte, a *Access) bool {
	field := func(offset int) int32 { return int32(le.Uint32(record[offset:])) }
	a.Load, a.Store, a.Size = field(32) != 0, field(36) != 0, int(field(40))
	if !a.Load && !a.Store {
		r.count(neitherLoadNorStore, "skipped a record that is neither a load nor a store")
		return false
	}
	if a.Size < 1 || a.Size > maxSize {
		r.count(impossibleSize, "skipped a record of %d bytes per lane", a.Size)
		return false
	}
	a.CTA, a.Warp, a.PC = [3]int32{field(8), field(12), field(16)}, field(20), le.Uint64(record[48:])
	a.Opcode, a.mnemonic, a.Line = r.lookUp(&r.opcodes, field(24)), r.lookUp(&r.shorts, field(28)), ""
	if a.Opcode == "" {
		a.Opcode = a.mnemonic
	} else if a.mnemonic == "" {
		a.mnemonic, _, _ = strings.Cut(a.Opcode, ".")
	}
	if id := field(44); id != -1 {
		a.Line = r.lookUp(&r.lines, id)
	}
	a.Mask = 0
	for lane := range WarpSize {
		address := le.Uint64(record[56+8*lane:])
		a.Addresses[lane] = address
		if address != 0 {
			a.Mask |= 1 << lane
		}
	}
	a.splitCopy(0)
	if a.Mask != allLanes && a.usesOffsets() && !a.restoreOffsetZero() {
		r.count(ambiguousLane, "address 0 in %s may be offset 0 or an inactive lane; took %d lanes as active", a.Opcode, a.Lanes())
	}
	if a.Mask == 0 {
		r.count(noActiveLane, "skipped a record whose addresses are all 0")
	}
	return a.Mask != 0
}

// restoreOffsetZero activates the lanes whose address of 0 is an offset into
// shared or local memory, since the trace writes 0 for an inactive lane too.
// It reports whether a stride through the other lanes settled the matter.
func (a *Access) restoreOffsetZero() bool {
	stride, ok := a.laneStride()
	if !ok {
		// A record has an active lane; and one idle lane in a scattered warp is unlikely.
		if a.Mask == 0 || a.Lanes() == WarpSize-1 {
			a.Mask = allLanes
		}
		return false
	}
	first := bits.TrailingZeros32(a.Mask)
	for lane := range WarpSize {
		beside := (a.Mask<<1|a.Mask>>1)>>lane&1 != 0
		if beside && a.Addresses[first]+uint64(stride*int64(lane-first)) == 0 {
			a.Mask |= 1 << lane
			break
		}
	}
	return true
}
