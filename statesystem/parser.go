package statesystem

import (
	"encoding/binary"
	"math"

	"github.com/stateline-go/stateline/internal/blockfile"
	"github.com/stateline-go/stateline/internal/varint"
)

// parser reads varints and records from a block. Once it has met something
// malformed it gives zeros, so a caller checks only at the end.
type parser struct {
	rest string
	bad  bool
}

// parseBlock reads a block, and calls item until it has taken all. The block is copied once, and every record shares that copy.
func parseBlock(file *blockfile.File, ref blockfile.Ref, what string, item func(*parser)) error {
	data, err := file.Read(ref, nil)
	p := parser{rest: string(data)}
	for p.rest != "" && err == nil {
		item(&p)
	}
	if p.bad {
		return file.Corrupt(ref.Offset, "malformed "+what)
	}
	return err
}

func (p *parser) uvarint() uint64 {
	n, end := varint.At(p.rest, 0)
	if end < 0 {
		p.fail()
		return 0
	}
	p.rest = p.rest[end:]
	return n
}

func (p *parser) varint() int64 { return varint.Signed(p.uvarint()) }

// count reads a number that cannot be negative.
func (p *parser) count() int64 {
	if rest := p.rest; len(rest) > 1 && rest[0] < 0x80 { // as most are
		p.rest = rest[1:]
		return int64(rest[0])
	}
	n := p.uvarint()
	if n > math.MaxInt64 {
		p.fail()
		return 0
	}
	return int64(n)
}

func (p *parser) take(n int64) string {
	if n > int64(len(p.rest)) {
		p.fail()
		return ""
	}
	taken := p.rest[:n]
	p.rest = p.rest[n:]
	return taken
}

func (p *parser) record() string { return p.take(p.count()) }

func (p *parser) fail() { p.rest, p.bad = "", true }

func (p *parser) ref() blockfile.Ref { return blockfile.Ref{Offset: p.count(), Size: p.count()} }

func appendRef(dst []byte, ref blockfile.Ref) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(ref.Offset)), uint64(ref.Size))
}
