package recent

import "unsafe"

const stringBits = 12

// Strings remembers values for strings by where their bytes lie, so that a name
// that comes again and again from one dictionary is not hashed each time. Any Set
// may drop another string, and a copy of a string is another string.
type Strings[V any] [1 << stringBits]struct {
	key   string // holding it keeps its address unique
	value V
}

func place(key string) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.StringData(key)))) * 0x9e3779b97f4a7c15 >> (64 - stringBits)
}

// Same reports whether two strings are the very same bytes in memory.
func Same(a, b string) bool { return unsafe.StringData(a) == unsafe.StringData(b) && len(a) == len(b) }

// Get returns the value of a string, or the zero value.
func (s *Strings[V]) Get(key string) (value V) {
	if e := &s[place(key)]; Same(e.key, key) {
		value = e.value
	}
	return value
}

// Set gives a string a value.
func (s *Strings[V]) Set(key string, value V) {
	e := &s[place(key)]
	e.key, e.value = key, value
}
