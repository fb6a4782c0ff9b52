package query

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/internal/output"
)

// A Param is a parameter of a question: a flag of the command, and a keyword in Python.
// [Get] returns its value.
type Param struct {
	Name, Shorthand string
	Usage           string // a word in backquotes stands for the value
	Default         string
	Choices         []string // to offer for completion
	Excludes        []string // parameters that cannot be given with it
	// Type names the value in the help, unless Usage does. A "bool" needs no value.
	Type  string
	Parse func(text string) (any, error)
}

// Not returns the parameter, which cannot be given with some others.
func (p Param) Not(others ...string) Param {
	p.Excludes = others
	return p
}

// Short returns the parameter, with a flag of one letter too.
func (p Param) Short(letter string) Param {
	p.Shorthand = letter
	return p
}

// Switch returns a parameter whose value is a bool.
func Switch(name, usage string) Param {
	return Param{Name: name, Usage: usage, Type: "bool", Parse: func(text string) (any, error) { return strconv.ParseBool(text) }}
}

// Text returns a parameter whose value is a string.
func Text(name, usage string) Param {
	return Param{Name: name, Usage: usage, Parse: func(text string) (any, error) { return text, nil }}
}

// Number returns a parameter whose value is an int from 0 to most.
func Number(name, usage string, byDefault, most int) Param {
	return Param{Name: name, Usage: usage, Default: strconv.Itoa(byDefault), Parse: func(text string) (any, error) {
		n, err := strconv.ParseUint(text, 10, 64)
		if errors.Is(err, strconv.ErrSyntax) {
			return nil, errors.New("want a whole number that is not negative")
		} else if n > uint64(most) {
			return nil, errors.New("too large")
		}
		return int(n), nil
	}}
}

// Choice returns a parameter whose value is one of some strings, given in any letter case.
func Choice(name, usage string, choices ...string) Param {
	list := strings.Join(choices, ", ")
	return Param{Name: name, Usage: usage + ": " + list, Choices: choices, Parse: func(text string) (any, error) {
		if text = strings.ToLower(text); !slices.Contains(choices, text) {
			return nil, fmt.Errorf("want one of %s", list)
		}
		return text, nil
	}}
}

// Choices returns a parameter that takes some choices, joined by commas or one by one. [List] returns them.
func Choices(name, usage string, choices ...string) Param {
	p := Choice(name, usage, choices...)
	one := p.Parse
	p.Parse = func(list string) (any, error) {
		for text := range strings.SplitSeq(list, ",") {
			if _, err := one(strings.TrimSpace(text)); err != nil {
				return nil, err
			}
		}
		return strings.ToLower(strings.ReplaceAll(list, " ", "")), nil
	}
	return p
}

// List returns the items that a parameter was given, joined by commas or one by one.
func List(r *Request, name string) []string {
	return strings.FieldsFunc(strings.Join(All[string](r, name), ","), func(c rune) bool { return c == ',' })
}

// Regexp returns a parameter whose value is a *regexp.Regexp.
func Regexp(name, usage string) Param {
	return Param{Name: name, Usage: usage, Parse: func(text string) (any, error) { return regexp.Compile(text) }}
}

// percent returns a parameter whose value is a float64 fraction, written as 2.5%.
func percent(name, usage, byDefault string) Param {
	return Param{Name: name, Usage: usage, Default: byDefault, Type: "PERCENT", Parse: func(text string) (any, error) {
		n, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
		if err != nil || !(n >= 0 && n <= 1e9) {
			return nil, errors.New("give a percentage, such as 5%")
		}
		return n / 100, nil
	}}
}

// A Moment is nanoseconds on the trace's clock, or an offset from its start.
type Moment struct {
	Text     string // empty if not given
	Relative bool
	ns       int64
}

// Time returns a parameter whose value is a [Moment].
func Time(name, usage string) Param {
	return Param{Name: name, Usage: usage, Type: "TIME", Parse: func(text string) (any, error) {
		ns, err := strconv.ParseInt(text, 10, 64)
		m, ok := Moment{text, strings.HasPrefix(text, "+"), ns}, err == nil
		if m.Relative {
			m.ns, ok = output.ParseDuration(text)
		}
		if !ok {
			return nil, errors.New("not a time: give whole nanoseconds on the trace's clock, or an offset from its start such as +1.5ms")
		}
		return m, nil
	}}
}

// At returns the time in a trace that begins at start, or otherwise if none was given.
func (m Moment) At(start, otherwise int64) (int64, error) {
	switch {
	case m.Text == "":
		return otherwise, nil
	case !m.Relative:
		return m.ns, nil
	case start+m.ns < start:
		return 0, Usagef("%s is beyond the range of the clock", m.Text)
	}
	return start + m.ns, nil
}

// Get returns the last value that a parameter was given, or its default, or else zero.
func Get[T any](r *Request, name string) (value T) {
	if all := r.values[name]; len(all) > 0 {
		value, _ = all[len(all)-1].(T)
	}
	return value
}

// All returns each value that a parameter was given.
func All[T any](r *Request, name string) (all []T) {
	for _, value := range r.values[name] {
		all = append(all, value.(T))
	}
	return all
}

// binding is a parameter of one request, as a flag.
type binding struct {
	*Param
	values map[string][]any
}

func (b binding) Type() string   { return b.Param.Type }
func (b binding) String() string { return b.Default }

func (b binding) Set(text string) error {
	value, err := b.Parse(text)
	if err == nil {
		b.values[b.Name] = append(b.values[b.Name], value)
	}
	return err
}
