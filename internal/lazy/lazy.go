// Package lazy puts off work that every start of a program would otherwise pay for.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp is [regexp.MustCompile] on first use. Compiling those of all formats takes a tenth of a quick command's time.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
