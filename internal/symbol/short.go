package symbol

import (
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/internal/lazy"
)

// Shorten cuts names to at most about width characters each, such that those that differ
// still do. A name that fits stays as it is, unless it is a C++ function's.
//
//  1. Drop what says least: a function's return type, parameters and namespaces, or a path's folders.
//  2. Cut off the end.
//  3. Of names that now look alike, show the start and the place at which they part.
func Shorten(names []string, width int) []string {
	short, alike := make([]string, len(names)), map[string][]int{}
	for i, name := range names {
		short[i] = head(essence(name, width), width)
		alike[short[i]] = append(alike[short[i]], i)
	}
	for _, group := range alike {
		if len(group) > 1 {
			tellApart(names, short, group, width)
		}
	}
	return short
}

// Short is [Shorten] for one name.
func Short(name string, width int) string { return head(essence(name, width), width) }

var (
	namespace = lazy.Regexp(`(\w+|\(anonymous namespace\))::`)
	folders   = lazy.Regexp(`^[^\s(]*[/\\]`)
)

func essence(name string, width int) string {
	if !strings.HasSuffix(name, ")") || !strings.HasPrefix(name, "void ") && !strings.Contains(name, "::") && (len(name) <= width || !strings.Contains(name, ",")) {
		if len(name) > width {
			return folders().ReplaceAllString(name, "…/")
		}
		return name
	}
	name = strings.TrimPrefix(name, "void ")
	for i, depth := len(name)-1, 0; i > 0; i-- {
		if depth += strings.Count(name[i:i+1], ")") - strings.Count(name[i:i+1], "("); depth == 0 {
			if name[i-1] != ' ' { // or else it is a remark, as in "FSDP::pre_forward (layers.3)"
				name = name[:i]
			}
			break
		}
	}
	if len(name) > width {
		return namespace().ReplaceAllString(name, "")
	}
	return name
}

// head returns at most width characters of s.
func head(s string, width int) string {
	if runes := []rune(s[:min(len(s), 4*width+4)]); len(runes) > width {
		return string(runes[:max(width-1, 0)]) + "…"
	}
	return s
}

// tellApart gives the names of a group different short forms, unless they are equal.
func tellApart(names, short []string, group []int, width int) {
	const most = 64 // past that, comparing each with each costs more than it tells
	given, uses := map[string]string{}, map[string]int{}
	for _, i := range group {
		if form, ok := given[names[i]]; ok {
			short[i] = form
			continue
		}
		own, at := names[i], -1
		for _, j := range group[:min(len(group), most)] {
			if names[j] != own {
				at = max(at, commonWords(own, names[j]))
			}
		}
		if at >= 0 && at < len(own) {
			start := strings.TrimSuffix(head(short[i], width/2), "…")
			short[i] = start + "…" + head(namespace().ReplaceAllString(own[at:], ""), width-len([]rune(start))-1)
		}
		if uses[short[i]]++; uses[short[i]] > 1 {
			short[i] += " #" + strconv.Itoa(uses[short[i]])
		}
		given[own] = short[i]
	}
}

// commonWords returns the length of what two names begin with, up to the word in which they differ.
func commonWords(a, b string) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	const longestWord = 20
	if start := strings.LastIndexAny(a[:n], " ,:<(_/") + 1; n-start <= longestWord {
		return start
	}
	for n > 0 && n < len(a) && a[n]&0xc0 == 0x80 { // inside a character
		n--
	}
	return n
}
