package nvbit

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
)

// An instruction line is
//
//	[x y z warp] [sm warp] [line] PC mask dests [reg…] opcode sources [reg…] width [encoding address…] [immediate…]
//
// The header's own description of it is wrong in most tracer versions, so the
// columns before the PC are counted on the file's first instruction.
const (
	listAll    = 0 // an address per active lane
	baseStride = 1 // the first active lane's address, and one stride
	baseDeltas = 2 // the first active lane's address, and a difference per further active lane

	idColumns = 4 // x y z warp
	// maxInterned bounds the tables that spare each instruction an allocation.
	maxInterned = 1 << 16
)

// fields walks over the columns of a line. The first failure sticks.
type fields struct {
	rest []byte
	err  error
}

func (f *fields) next() []byte {
	rest, start := f.rest, 0
	for start < len(rest) && rest[start] <= ' ' {
		start++
	}
	end := start
	for end < len(rest) && rest[end] > ' ' {
		end++
	}
	f.rest = rest[end:]
	return rest[start:end]
}

func (f *fields) fail(what string, got []byte) {
	switch {
	case f.err != nil:
	case len(got) == 0:
		f.err = fmt.Errorf("the line ends before its %s", what)
	default:
		f.err = fmt.Errorf("bad %s %.40q", what, got)
	}
}

func (f *fields) decimal(what string, least, most int64) int64 {
	text := f.next()
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil || n < least || n > most {
		f.fail(what, text)
		return 0
	}
	return n
}

func (f *fields) hex(what string, size int) uint64 {
	text := f.next()
	digits := text
	if len(text) > 2 && text[0] == '0' && text[1]|0x20 == 'x' {
		digits = text[2:]
	}
	n, err := strconv.ParseUint(string(digits), 16, size)
	if err != nil {
		f.fail(what, text)
	}
	return n
}

func (f *fields) skipRegisters(what string) {
	for range f.decimal(what, 0, 255) {
		f.next()
	}
}

// countLeading finds the first column that is no number, a register or the
// opcode. The PC, the mask and the count of destinations come just before it.
func countLeading(line []byte) int {
	f := fields{rest: line}
	columns := -1
	for ; f.err == nil; columns++ {
		f.hex("", 64)
	}
	return columns - 3
}

func (r *textReader) readInstruction(line []byte) error {
	if r.leading < 0 {
		r.leading = countLeading(line)
	}
	a, f := &r.access, fields{rest: line}
	skip := r.leading
	if r.lineInfo {
		skip--
	}
	if !r.inBlock {
		skip -= idColumns
		for i := range a.CTA {
			a.CTA[i] = int32(f.decimal("thread block", 0, math.MaxInt32))
		}
		a.Warp = int32(f.decimal("warp", 0, math.MaxInt32))
	}
	if skip < 0 {
		return fmt.Errorf("too few columns before the opcode in %.60q", line)
	}
	for range skip {
		f.next()
	}
	var sourceLine int64
	if r.lineInfo {
		sourceLine = f.decimal("source line", math.MinInt32, math.MaxUint32)
	}
	a.PC, a.Mask = f.hex("PC", 64), uint32(f.hex("lane mask", WarpSize))
	f.skipRegisters("count of destination registers")
	name := f.next()
	if len(name) == 0 || len(name) > 256 || name[0] < 'A' || name[0] > 'Z' {
		f.fail("opcode", name)
	}
	f.skipRegisters("count of source registers")
	a.Size = int(f.decimal("memory width", 0, math.MaxInt32))
	if f.err == nil && string(name) == "EXIT" {
		r.exited += int64(bits.OnesCount32(a.Mask))
	}
	if f.err != nil || a.Size == 0 || a.Mask == 0 {
		return f.err
	}

	op := r.opcode(name)
	if !op.load && !op.store {
		r.count(neitherLoadNorStore, "skipped %q, which is neither a load nor a store", op.text)
		return nil
	}
	if readAddresses(&f, a, op.lanes); f.err != nil {
		return f.err
	}
	if len(f.rest) == 0 {
		return errors.New("the file ends inside an address")
	}
	if op.size != 0 && op.size != a.Size {
		r.count(widthCorrected, "%q moves %d bytes per lane, not the %d recorded", op.text, op.size, a.Size)
		a.Size = op.size
	}
	if a.Size > maxSize {
		r.count(impossibleSize, "skipped a record of %d bytes per lane", a.Size)
		return nil
	}
	a.Timing, a.Line = r.now(), r.lineName(sourceLine)
	a.Opcode, a.mnemonic, a.Load, a.Store = op.text, op.mnemonic, op.load, op.store
	a.splitCopy(r.sharedBase)
	if a.Mask != 0 {
		r.emit(a)
	}
	return nil
}

// readAddresses fills in the addresses of a's active lanes, and then keeps only the used ones.
func readAddresses(f *fields, a *Access, used uint32) {
	a.Addresses = [WarpSize]uint64{}
	encoding := f.decimal("address encoding", listAll, baseDeltas)
	address := f.hex("address", 64)
	var stride int64
	if encoding == baseStride {
		stride = f.decimal("stride", math.MinInt64, math.MaxInt64)
	}
	for mask := a.Mask; f.err == nil; {
		if lane := bits.TrailingZeros32(mask); used>>lane&1 != 0 {
			a.Addresses[lane] = address
		}
		if mask &= mask - 1; mask == 0 {
			break
		}
		switch encoding {
		case listAll:
			address = f.hex("address", 64)
		case baseStride:
			address += uint64(stride)
		case baseDeltas:
			address += uint64(f.decimal("address difference", math.MinInt64, math.MaxInt64))
		}
	}
	a.Mask &= used
}

func (r *textReader) opcode(name []byte) *opcode {
	op, ok := r.opcodes[string(name)]
	if !ok {
		if len(r.opcodes) == maxInterned {
			clear(r.opcodes)
		}
		op = parseOpcode(string(name))
		r.opcodes[op.text] = op
	}
	return op
}

func (r *textReader) lineName(number int64) string {
	if number <= 0 {
		return ""
	}
	name := r.lineNames.Get(number)
	if name == "" {
		name = "line " + strconv.FormatInt(number, 10)
		r.lineNames.Set(number, name)
	}
	return name
}
