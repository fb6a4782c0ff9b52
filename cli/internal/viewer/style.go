package viewer

import (
	"slices"
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/palette"
	"github.com/stateline-go/stateline/internal/symbol"
)

// A style is how the calls with one name look, or one value of an attribute.
type style struct {
	Name     string             `json:"name"`     // empty in a folded row
	Category callstack.Category `json:"category"` // none for a value
	Color    string             `json:"color"`
	// Short has ever shorter forms of a long name, which tell it from the others of its answer.
	Short []string `json:"short,omitempty"`
}

// shortWidths are the characters that a heading, a list and a narrow box have room for.
var shortWidths = []int{130, 50, 26}

// dress completes the styles of some items, which have their whole names and their categories. It cuts names to limit bytes.
func dress[T any](items []T, styleOf func(*T) *style, limit int) {
	const most = 1000 // names to shorten, which takes time
	var names []string
	var named []*style
	for i := range items {
		s := styleOf(&items[i])
		if s.Name == "" && s.Category != 0 {
			s.Color = palette.Category(s.Category)
		} else {
			s.Color = palette.Call(s.Name, s.Category)
		}
		if s.Category != 0 && len(s.Name) > slices.Min(shortWidths) && len(names) < most {
			names, named = append(names, s.Name), append(named, s)
		}
		s.Name = shorten(s.Name, limit)
		if i == 5000 { // every call has a name of its own
			limit = 40
		}
	}
	for _, width := range shortWidths {
		for i, form := range symbol.Shorten(names, width) {
			named[i].Short = append(named[i].Short, form)
		}
	}
}

// shorten cuts text to about limit bytes, between characters.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
