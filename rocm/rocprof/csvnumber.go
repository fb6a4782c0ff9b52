package rocprof

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/rocm/internal/row"
)

var (
	errEmpty     = errors.New("is empty")
	errRounded   = errors.New("was rounded by a spreadsheet, which lost its last digits; use the file as the profiler wrote it")
	errAmbiguous = errors.New("could have a thousands separator or a decimal one; save the numbers without either")
	errNumber    = errors.New("is not a whole number of 64 bits")

	exponentForm = lazy.Regexp(`^(\d+)(?:[.,](\d*))?[eE]([+-]?\d+)$`)
	groupedForm  = lazy.Regexp(`^\d{1,3}(?:(?:,\d{3})+|(?:\.\d{3})+|(?:[ '\x{a0}\x{202f}]\d{3})+)$`)
	// groupedReal has a thousands separator that cannot be the decimal one.
	groupedReal = lazy.Regexp(`^(\d{1,3}(?:,\d{3})+)\.(\d*)$|^(\d{1,3}(?:\.\d{3})+),(\d*)$|^(\d{1,3}(?:[ '\x{a0}\x{202f}]\d{3})+)[.,](\d*)$`)
	zeroForm    = lazy.Regexp(`^(\d+)[.,](0+)$`)
)

// digits reads up to 18 decimal digits, which is how the profilers write.
func digits(b []byte) (n int64, ok bool) {
	for _, c := range b {
		if c -= '0'; c > 9 {
			return 0, false
		}
		n = n*10 + int64(c)
	}
	return n, uint(len(b)-1) < 18
}

// integer reads a whole number in any spelling that keeps all its digits.
func integer(b []byte) (int64, error) {
	if n, ok := digits(b); ok {
		return n, nil
	}
	if b = bytes.TrimSpace(b); len(b) == 0 {
		return 0, errEmpty
	}
	if hex, ok := bytes.CutPrefix(b, []byte("0x")); ok {
		if n, err := strconv.ParseUint(string(hex), 16, 64); err == nil {
			return int64(n), nil
		}
	}
	text := string(b)
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, nil
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil { // an id; as a time it is negative, and counted
		return int64(n), nil
	}
	if m := zeroForm().FindStringSubmatch(text); m != nil {
		if len(m[1]) <= 3 && len(m[2]) == 3 && m[1] != "0" {
			return 0, errAmbiguous
		}
		return integer([]byte(m[1]))
	}
	if m := exponentForm().FindStringSubmatch(text); m != nil {
		exponent, err := strconv.Atoi(m[3])
		if err != nil || exponent < 0 || exponent > len(m[2]) {
			return 0, errRounded
		}
		if strings.Trim(m[2][exponent:], "0") == "" { // every digit is there
			return integer([]byte(m[1] + m[2][:exponent]))
		}
	}
	if groupedForm().MatchString(text) {
		return integer([]byte(fold(text)))
	}
	return 0, errNumber
}

// float reads a counter's value, which may have a decimal comma where commas
// do not separate the columns.
func float(b []byte, separator byte) (float64, error) {
	text := string(bytes.TrimSpace(b))
	if text == "-nan" { // as C prints 0/0
		text = text[1:]
	}
	plain := text
	if separator != ',' {
		plain = strings.Replace(text, ",", ".", 1)
	}
	value, err := strconv.ParseFloat(plain, 64)
	if err == nil {
		return value, nil
	} else if groupedForm().MatchString(text) {
		return strconv.ParseFloat(fold(text), 64)
	} else if m := groupedReal().FindStringSubmatch(text); m != nil {
		return strconv.ParseFloat(fold(m[1]+m[3]+m[5])+"."+m[2]+m[4]+m[6], 64)
	}
	return 0, err
}

// agentKey reads "2", "Agent 2", "GPU 0" or "CPU 0".
func agentKey(b []byte) (int64, bool) {
	if n, ok := digits(bytes.TrimPrefix(b, []byte("Agent "))); ok {
		return n, true
	}
	b = bytes.TrimSpace(b)
	number := bytes.TrimLeft(b, "AGENTCPUagentcpu")
	word := b[:len(b)-len(number)]
	n, err := integer(number)
	switch {
	case bytes.EqualFold(word, []byte("GPU")):
		n = row.GPU(n)
	case bytes.EqualFold(word, []byte("CPU")):
		n = row.CPU(n)
	}
	return n, err == nil
}
