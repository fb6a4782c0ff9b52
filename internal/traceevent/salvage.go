package traceevent

import (
	"bytes"
	"regexp"

	"github.com/stateline-go/stateline/internal/lazy"
)

// PyTorch pastes names and arguments into its JSON as they are. A name may so
// hold bare quotes, and an argument be a bare word or nothing at all. Such a
// value is taken to run up to what looks like the next member.

// maxSalvage is the length in bytes of the longest such value.
const maxSalvage = 64 << 10

const nextArg = `\s*(?:,\s*"[^"{},\n]+"\s*:|\})`

var (
	endOfName   = lazy.Regexp(`"\s*,\s*"(?:ph|cat|pid|tid|ts|dur|args)"\s*:`)
	endOfString = lazy.Regexp(`"` + nextArg)
	endOfWord   = lazy.Regexp(nextArg)
)

// salvage reads the value at i, in or right after which there was a syntax
// error, up to a match of end. If that would reach into another event, the
// error stands.
func (s *scanner) salvage(i int, end *regexp.Regexp) ([]byte, int) {
	quote := 0
	if s.buf[i] == '"' {
		quote = 1
	}
	text := s.buf[i+quote : min(i+maxSalvage, len(s.buf))]
	found := end.FindIndex(text)
	if found != nil {
		text = text[:found[0]]
	}
	switch {
	case bytes.Contains(text, []byte(`"ph"`)), found == nil && len(s.buf)-i >= maxSalvage:
		return nil, invalid
	case found == nil:
		return nil, short
	}
	s.badValue = true
	return s.validText(text), i + len(text) + 2*quote
}

// salvageArg is salvage for the value of an argument.
func (s *scanner) salvageArg(key []byte, i int) (Arg, int) {
	end, kind := endOfWord, String
	if s.buf[i] == '"' {
		end = endOfString
	}
	text, next := s.salvage(i, end())
	if next == i {
		kind = Null
	}
	return Arg{Key: key, Text: text, Kind: kind}, next
}
