// Package debuginfo finds the function, file and line of an address in an ELF
// binary, from its DWARF data or else its symbol table.
package debuginfo

import (
	"cmp"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"sort"

	"github.com/ianlancetaylor/demangle"

	"github.com/stateline-go/stateline/internal/lazy"
)

// Place is a point in the source. What is not known is zero.
type Place struct {
	// Function is the one the programmer wrote, even for code that the
	// compiler moved out of it for OpenMP.
	Function string
	File     string
	Line     int
}

// Binary is an executable or a shared library. It holds no open file.
type Binary struct {
	BuildID string // in hex; empty if it has none

	symbols []elf.Symbol // functions, by address
	dwarf   dwarfIndex
}

// Open reads a binary, and its separate debug file if the system has one.
func Open(path string) (*Binary, error) {
	b := new(Binary)
	if err := b.read(path); err != nil {
		return nil, err
	}
	if id := b.BuildID; len(b.dwarf.spans) == 0 && len(id) > 2 {
		_ = b.read("/usr/lib/debug/.build-id/" + id[:2] + "/" + id[2:] + ".debug") // most binaries have none
	}
	slices.SortFunc(b.symbols, func(x, y elf.Symbol) int { return cmp.Compare(x.Value, y.Value) })
	return b, nil
}

func (b *Binary) read(path string) (err error) {
	// The path comes from a recording: opening a pipe or a device could block.
	if info, err := os.Stat(path); err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s: not a regular file", path)
	}
	defer func() {
		// debug/elf does not promise to survive malformed files.
		if r := recover(); r != nil {
			err = fmt.Errorf("%s: malformed binary: %v", path, r)
		}
	}()
	f, err := elf.Open(path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer f.Close()
	if s := f.Section(".note.gnu.build-id"); s != nil {
		if note, err := s.Data(); err == nil && len(note) > 16 {
			b.BuildID = hex.EncodeToString(note[16:])
		}
	}
	symbols, err := f.Symbols()
	if err != nil {
		symbols, _ = f.DynamicSymbols() // a stripped binary may have neither
	}
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0 {
			b.symbols = append(b.symbols, s)
		}
	}
	if data, err := f.DWARF(); err == nil {
		b.dwarf = indexDWARF(data)
	}
	return nil
}

// Lookup returns the place of the instruction at an address of the file.
func (b *Binary) Lookup(address uint64) Place {
	p := b.dwarf.lookup(address)
	if p.Function == "" {
		p.Function = b.Symbol(address)
	}
	return p
}

// Symbol returns the function that the symbol table has at an address of the file, or "".
func (b *Binary) Symbol(address uint64) string {
	i := sort.Search(len(b.symbols), func(i int) bool { return b.symbols[i].Value > address }) - 1
	if i < 0 || address-b.symbols[i].Value >= b.symbols[i].Size {
		return ""
	}
	return sourceName(b.symbols[i].Name)
}

var (
	// clang's and gcc's names for the body of a construct, and its helpers, end like this.
	outlinedSuffix = lazy.Regexp(`\.(omp_outlined|_omp_fn|omp_task_entry|omp_par|omp\.|omp_task_privates_map).*$`)
	// The body of a target region is named after its function and line.
	offloaded = lazy.Regexp(`^__omp_offloading_[0-9a-f]+_[0-9a-f]+_(.+)_l\d+.*$`)
)

// sourceName demangles a symbol. For an outlined body it returns the function
// that the body came from, or "" if the name does not say.
func sourceName(symbol string) string {
	symbol = offloaded().ReplaceAllString(outlinedSuffix().ReplaceAllString(symbol, ""), "$1")
	return demangle.Filter(symbol, demangle.NoParams, demangle.NoClones, demangle.MaxLength(10))
}
