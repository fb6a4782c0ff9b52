package traceevent

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// A scanning method takes the index at which to start and returns the index
// after what it read, or one of these.
const (
	short   = -1 // the buffer ended first
	invalid = -2 // a syntax error, described by faultAt and wanted
	tooDeep = -3 // nesting past MaxDepth, at faultAt
	tooMany = -4 // more than MaxArgs arguments, at faultAt
)

// scanner parses JSON values that lie whole in buf.
type scanner struct {
	buf []byte
	// Events keep their arguments in args, and text that differs from the input in scratch.
	args    []Arg
	scratch []byte

	faultAt int
	wanted  string

	badText, badEscape, badValue bool // something was repaired
}

func (s *scanner) fail(i int, wanted string) int {
	if i >= len(s.buf) {
		return short
	}
	s.faultAt, s.wanted = i, wanted
	return invalid
}

// space skips white space, and returns the next byte or, at the end, 0.
func space(buf []byte, i int) (byte, int) {
	for ; uint(i) < uint(len(buf)); i++ {
		if c := buf[i]; c > ' ' || whiteSpace>>c&1 == 0 {
			return c, i
		}
	}
	return 0, i
}

const (
	whiteSpace uint64 = 1<<' ' | 1<<'\n' | 1<<'\r' | 1<<'\t'

	lows  = 0x0101010101010101
	highs = 0x8080808080808080
)

// stops marks, by its high bit, the first of eight bytes that is a quote, a
// backslash or not ASCII. It may mark later ones too.
func stops(w uint64) uint64 { return (((w ^ lows*'"') - lows) | ((w ^ lows*'\\') - lows) | w) & highs }

// str reads the string whose opening quote is at i.
func (s *scanner) str(i int) ([]byte, int) {
	buf := s.buf
	for j := i + 1; j+8 <= len(buf); j += 8 {
		if m := stops(binary.LittleEndian.Uint64(buf[j : j+8 : j+8])); m != 0 {
			if j += bits.TrailingZeros64(m) >> 3; buf[j] == '"' {
				return buf[i+1 : j], j + 1
			}
			break
		}
	}
	end := s.skipString(i)
	if end < 0 {
		return nil, end
	}
	return s.validText(s.unescape(buf[i+1 : end-1])), end
}

func (s *scanner) skipString(i int) int {
	for i++; ; i++ {
		n := bytes.IndexByte(s.buf[i:], '"')
		if n < 0 {
			return short
		}
		i += n
		j := i
		for s.buf[j-1] == '\\' {
			j--
		}
		if (i-j)%2 == 0 {
			return i + 1
		}
	}
}

func (s *scanner) validText(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	s.badText = true
	return bytes.ToValidUTF8(text, []byte("\uFFFD"))
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape resolves escapes. A text with one that JSON lacks, as in C:\Users\new, was not
// escaped at all, and stays as written.
func (s *scanner) unescape(text []byte) []byte {
	n := bytes.IndexByte(text, '\\')
	if n < 0 {
		return text
	}
	out, start, whole := s.scratch, len(s.scratch), text
	for ; n >= 0; n = bytes.IndexByte(text, '\\') {
		out, text = append(out, text[:n]...), text[n:]
		if c := escapes[text[1]]; c != 0 {
			out, text = append(out, c), text[2:]
			continue
		}
		r, ok := codeUnit(text)
		if !ok {
			s.badEscape = true
			return whole
		}
		if text = text[6:]; utf16.IsSurrogate(r) {
			low, _ := codeUnit(text)
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				s.badText = true
			} else {
				text = text[6:]
			}
		}
		out = utf8.AppendRune(out, r)
	}
	s.scratch = append(out, text...)
	return s.scratch[start:]
}

// codeUnit reads the \uXXXX that text starts with.
func codeUnit(text []byte) (rune, bool) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(n), err == nil
}

// inWord marks the bytes of numbers and literals.
var inWord = func() (set [256]bool) {
	for c := range set {
		set[c] = c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c == '.' || c == '-' || c == '+'
	}
	return set
}()

// word reads a number or a literal.
func (s *scanner) word(i int) ([]byte, Kind, int) {
	buf, j := s.buf, i
	for uint(j) < uint(len(buf)) && inWord[buf[j]] {
		j++
	}
	if j >= len(buf) {
		return nil, Null, short
	}
	text := buf[i:j]
	if c := buf[i]; c-'0' <= 9 || c == '-' && j > i+1 {
		return text, Number, j
	}
	switch string(text) {
	case "null":
		return nil, Null, j
	case "true", "false":
		return text, Bool, j
	case "NaN", "nan", "Infinity", "inf":
		return text, Number, j
	}
	return nil, Null, s.fail(i, "a value")
}

// value reads the value that starts at i with c, inside depth arrays and objects.
func (s *scanner) value(c byte, i, depth int) ([]byte, Kind, int) {
	switch c {
	case '"':
		text, end := s.str(i)
		return text, String, end
	case '[', '{':
		start := len(s.scratch)
		end := s.nested(i, depth)
		if end < 0 {
			return nil, Nested, end
		}
		return s.validText(s.scratch[start:]), Nested, end
	}
	return s.word(i)
}

// nested copies the array or object at i to scratch, without white space. Its
// content is passed on as text, so only its brackets are checked.
func (s *scanner) nested(i, depth int) int {
	var closers [MaxDepth]byte
	buf, out, open := s.buf, s.scratch, 0
	for ; uint(i) < uint(len(buf)); i++ {
		c := buf[i]
		switch c {
		case ' ', '\n', '\r', '\t':
			continue
		case '"':
			end := s.skipString(i)
			if end < 0 {
				return end
			}
			out, i = append(out, buf[i:end-1]...), end-1
		case '[', '{':
			if depth+open >= MaxDepth {
				s.faultAt = i
				return tooDeep
			}
			closers[open] = c + 2 // in ASCII, each closes two places after it opens
			open++
		case ']', '}':
			if open--; closers[open] != c {
				return s.fail(i, strconv.QuoteRune(rune(closers[open])))
			}
			if open == 0 {
				s.scratch = append(out, c)
				return i + 1
			}
		}
		out = append(out, c)
	}
	return short
}

// member reads from i to the start of an object's next value, and returns the
// key and that value's first byte. After the closing brace the key is nil.
func (s *scanner) member(i int, first bool) (key []byte, c byte, next int) {
	// Most are a comma and a short key, with no white space around them.
	if i+16 <= len(s.buf) {
		if b := (*[16]byte)(s.buf[i : i+16 : i+16]); b[0] == ',' && b[1] == '"' {
			end := 2 + bits.TrailingZeros64(stops(binary.LittleEndian.Uint64(b[2:])))>>3
			if b[end] == '"' && b[end+1] == ':' && b[end+2] > ' ' {
				return b[2:end], b[end+2], i + end + 2
			}
		}
	}
	return s.anyMember(i, first)
}

func (s *scanner) anyMember(i int, first bool) (key []byte, c byte, next int) {
	c, i = space(s.buf, i)
	if c == ',' {
		c, i = space(s.buf, i+1)
	} else if !first && c != '}' {
		return nil, 0, s.fail(i, "',' or '}'")
	}
	if c != '"' {
		if c == '}' {
			return nil, 0, i + 1
		}
		return nil, 0, s.fail(i, "a member's name")
	}
	if key, i = s.str(i); i < 0 {
		return nil, 0, i
	}
	if b := s.buf[i:]; len(b) > 2 && b[0] == ':' && b[1] == ' ' && b[2] > ' ' { // as PyTorch writes it
		return key, b[2], i + 2
	}
	if c, i = space(s.buf, i); c != ':' {
		return nil, 0, s.fail(i, "':'")
	}
	if c, i = space(s.buf, i+1); i >= len(s.buf) {
		return nil, 0, short
	}
	return key, c, i
}
