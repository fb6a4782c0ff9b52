package callstack

import (
	"slices"
	"strings"

	"github.com/stateline-go/stateline/statesystem"
)

// An Attribute holds values of any kind, and is no part of a call or an edge.
type Attribute struct {
	Counter // where it lies
	Kind    statesystem.Kind
	// Detail is set if it lies under an attribute that holds text, as a thread's priority
	// lies under its status. A number there is more often an id than an amount.
	Detail bool
	// Alias is the last text of a child whose name ends in "name", as a thread's Exec_name does.
	Alias string
}

// Attributes returns all that ever held a value, in the order of their paths with numbers in numeric order.
// It leaves out stacks of calls, edges, and the labels that a track and the groups above it hold throughout.
func (r *Reader) Attributes() ([]Attribute, error) {
	all, err := r.attributes()
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(all, func(a, b Attribute) int { return slices.CompareFunc(a.Path, b.Path, compareNames) })
	h, texts := r.history, map[statesystem.Quark]*Attribute{}
	for i := range all {
		a := &all[i]
		for above := h.Parent(a.Quark); above >= 0 && r.byQuark.of(above) == nil && !a.Detail; above = h.Parent(above) {
			a.Detail = texts[above] != nil
		}
		if a.Kind.Numeric() {
			continue
		}
		texts[a.Quark] = a
		if owner := texts[h.Parent(a.Quark)]; owner != nil && strings.HasSuffix(strings.ToLower(h.Name(a.Quark)), "name") {
			for held, err := range h.RangeBackward(h.Start(), h.End(), a.Quark) {
				if err != nil {
					return nil, err
				}
				if !held.Value.IsNull() {
					owner.Alias = held.Value.String()
					break
				}
			}
		}
	}
	return all, nil
}

// attributes lists them in the order of the tree, without Detail and Alias.
func (r *Reader) attributes() (all []Attribute, err error) {
	h := r.history
	units := map[statesystem.Quark]string{}
	for _, c := range r.catalog.Counters {
		units[c.Quark] = c.Unit
	}
	labels := make([]bool, h.Len())
	for _, t := range r.tracks {
		for q := t.Quark; q >= 0 && !labels[q]; q = h.Parent(q) {
			labels[q] = true
		}
	}
	for _, q := range h.Descendants(statesystem.Root) {
		a, err := h.Describe(q)
		if err != nil {
			return nil, err
		}
		unit, declared := units[q]
		if a.Kind == statesystem.KindNull || a.Spans || labels[q] && a.Rows == 1 || r.byLevel.of(q) != nil || h.Name(q) == stackName && a.Kind.Numeric() && !declared {
			continue
		}
		c := Counter{Quark: q, Path: h.Path(q), Unit: unit, Declared: declared}
		for above := q; above >= 0 && c.Track == nil; above = h.Parent(above) {
			c.Track = r.byQuark.of(above)
		}
		all = append(all, Attribute{Counter: c, Kind: a.Kind})
	}
	return all, nil
}
