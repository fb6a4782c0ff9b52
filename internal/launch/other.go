//go:build !linux

package launch

import (
	"errors"
	"os"
)

// Recording needs Linux, so no program is started here, and no other process writes a recording as it runs.

var passedOn []os.Signal

func fromTerminal(os.Signal) bool             { return false }
func lock(string) (release func(), err error) { return func() {}, nil }
func locked(string) bool                      { return false }
func checkPrivate(string) error               { return errors.ErrUnsupported }
