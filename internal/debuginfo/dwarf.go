package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"sort"
)

// dwarfIndex reads a compilation unit when an address first falls in it.
type dwarfIndex struct {
	data  *dwarf.Data
	spans []unitSpan // by address
}

type unitSpan struct {
	start, end uint64
	unit       *unit
}

type unit struct {
	entry     *dwarf.Entry
	loaded    bool
	rows      []row      // by address
	functions []function // a function comes before those inlined into it
}

// row is the place of the code from its address up to the next row's. At the end of a sequence it has none.
type row struct {
	address uint64
	file    string
	line    int
}

type function struct {
	ranges     [][2]uint64
	name, file string
	line       int // of its declaration
	artificial bool
	inlined    bool
}

// indexDWARF returns an index without spans if no unit has code.
func indexDWARF(data *dwarf.Data) dwarfIndex {
	x := dwarfIndex{data: data}
	r := data.Reader()
	for e, err := r.Next(); err == nil && e != nil; e, err = r.Next() {
		u := &unit{entry: e}
		ranges, _ := data.Ranges(e) // a unit without them has no addresses to look up
		for _, span := range ranges {
			x.spans = append(x.spans, unitSpan{span[0], span[1], u})
		}
		r.SkipChildren()
	}
	slices.SortFunc(x.spans, func(a, b unitSpan) int { return cmp.Compare(a.start, b.start) })
	return x
}

func (x *dwarfIndex) lookup(address uint64) Place {
	i := sort.Search(len(x.spans), func(i int) bool { return x.spans[i].start > address }) - 1
	if i < 0 || address >= x.spans[i].end {
		return Place{}
	}
	u := x.spans[i].unit
	if !u.loaded {
		u.loaded = true
		x.load(u)
	}
	var p Place
	if i := sort.Search(len(u.rows), func(i int) bool { return u.rows[i].address > address }) - 1; i >= 0 {
		p.File, p.Line = u.rows[i].file, u.rows[i].line
	}
	for _, f := range u.functions {
		if slices.ContainsFunc(f.ranges, func(r [2]uint64) bool { return r[0] <= address && address < r[1] }) {
			p.Function = f.name
		}
		// A function's first byte stands for that function, whatever was inlined there.
		if !f.inlined && f.ranges[0][0] == address {
			if f.file != "" && f.line > 0 {
				p.File, p.Line = f.file, f.line
			} else if i := slices.IndexFunc(u.rows, func(r row) bool { return r.address == address && r.line > 0 }); i >= 0 {
				p.File, p.Line = u.rows[i].file, u.rows[i].line
			}
			break
		}
	}
	if p.Function == "" {
		// An outlined body with no name came from the function declared last above it.
		nearest := 0
		for _, f := range u.functions {
			if f.name != "" && !f.artificial && f.file == p.File && f.line <= p.Line && f.line > nearest {
				p.Function, nearest = f.name, f.line
			}
		}
	}
	return p
}

// load reads as much of a unit as parses.
func (x *dwarfIndex) load(u *unit) {
	var files []*dwarf.LineFile
	if lines, err := x.data.LineReader(u.entry); err == nil && lines != nil {
		for e := new(dwarf.LineEntry); lines.Next(e) == nil; {
			// Line 0 is code that the compiler made up: it keeps the line before.
			if e.File != nil && e.EndSequence {
				u.rows = append(u.rows, row{address: e.Address})
			} else if e.File != nil && e.Line > 0 {
				u.rows = append(u.rows, row{e.Address, e.File.Name, e.Line})
			}
		}
		files = lines.Files()
	}
	// One sequence may end at the address where the next begins.
	slices.SortStableFunc(u.rows, func(a, b row) int {
		return cmp.Or(cmp.Compare(a.address, b.address), min(a.line, 1)-min(b.line, 1))
	})
	r := x.data.Reader()
	r.Seek(u.entry.Offset)
	for depth := 0; ; {
		e, err := r.Next()
		if err != nil || e == nil {
			return
		}
		if e.Tag == dwarf.TagSubprogram || e.Tag == dwarf.TagInlinedSubroutine {
			if ranges, _ := x.data.Ranges(e); len(ranges) > 0 {
				f := x.describe(e, files)
				f.ranges, f.inlined = ranges, e.Tag == dwarf.TagInlinedSubroutine
				u.functions = append(u.functions, f)
			}
		}
		if e.Children {
			depth++
		} else if e.Tag == 0 {
			depth--
		}
		if depth <= 0 {
			return
		}
	}
}

// describe gathers a function's name and place, which may be in the entries it refers to.
func (x *dwarfIndex) describe(e *dwarf.Entry, files []*dwarf.LineFile) function {
	var f function
	var name, linkage string
	for hops := 0; e != nil && hops < 4; hops++ {
		n, _ := e.Val(dwarf.AttrName).(string)
		l, _ := e.Val(dwarf.AttrLinkageName).(string)
		line, _ := e.Val(dwarf.AttrDeclLine).(int64)
		f.artificial = f.artificial || e.Val(dwarf.AttrArtificial) == true
		name, linkage, f.line = cmp.Or(name, n), cmp.Or(linkage, l), cmp.Or(f.line, int(line))
		if i, ok := e.Val(dwarf.AttrDeclFile).(int64); ok && f.file == "" && i >= 0 && i < int64(len(files)) && files[i] != nil {
			f.file = files[i].Name
		}
		next, ok := cmp.Or(e.Val(dwarf.AttrAbstractOrigin), e.Val(dwarf.AttrSpecification)).(dwarf.Offset)
		if !ok {
			break
		}
		r := x.data.Reader()
		r.Seek(next)
		e, _ = r.Next()
	}
	f.name = sourceName(cmp.Or(linkage, name))
	return f
}
