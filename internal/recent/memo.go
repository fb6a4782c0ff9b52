package recent

// A Memo makes the value of each key once, and keeps it. It tries the last key first: neighbouring
// events mostly agree, which saves the map lookup. The zero Memo is ready for use.
type Memo[K comparable, V any] struct {
	// All has the values made so far. The caller must not change it.
	All map[K]*V

	key  K
	last *V
}

// Get returns the value of a key, and calls create if it has none yet.
func (m *Memo[K, V]) Get(key K, create func() *V) *V {
	if m.last != nil && key == m.key {
		return m.last
	}
	v := m.All[key]
	if v == nil {
		if m.All == nil {
			m.All = map[K]*V{}
		}
		v = create()
		m.All[key] = v
	}
	m.key, m.last = key, v
	return v
}
