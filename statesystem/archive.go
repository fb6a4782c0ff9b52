package statesystem

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/stateline-go/stateline/internal/blockfile"
)

// manifest is the root block of a history file.
type manifest struct {
	ID         uuid.UUID                `json:"id"`
	Start      int64                    `json:"start"`
	End        int64                    `json:"end"`
	Producers  []Producer               `json:"producers"`
	Attributes int64                    `json:"attributes"`
	Directory  []blockfile.Ref          `json:"directory"`
	Dictionary []blockfile.Ref          `json:"dictionary"`
	Words      int64                    `json:"words"`
	Heap       blockfile.Ref            `json:"heap"`
	Totals     blockfile.Ref            `json:"totals,omitzero"`
	Meta       map[string]blockfile.Ref `json:"meta"`
}

// place says where and how an attribute is stored.
type place struct {
	ref     blockfile.Ref // of its one page, or of its top node if height is above 0
	rows    int64
	height  uint8
	mode    mode
	kind    Kind
	columns uint8
}

// archive is a finished history.
type archive struct {
	manifest
	root       blockfile.Ref
	places     []place
	dictionary dictionary
	heap       heap
	segments   func() ([]blockfile.Ref, error)
	totals     func() (totals, error)
	tops       []atomic.Pointer[indexNode] // by quark, once read
	cached     atomic.Int64                // bytes of index nodes under tops
	stacksOnce sync.Once
	stacks     []stackLevels
}

func newArchive(file *blockfile.File, root blockfile.Ref, m manifest, places []place) *archive {
	a := &archive{manifest: m, root: root, places: places, tops: make([]atomic.Pointer[indexNode], len(places))}
	a.dictionary.stored, a.dictionary.words = m.Dictionary, m.Words
	a.segments = sync.OnceValues(func() ([]blockfile.Ref, error) { return readSegmentTable(file, m.Heap) })
	a.totals = sync.OnceValues(func() (totals, error) { return readTotalsIndex(file, m.Totals, len(places)) })
	return a
}

// IsHistory reports whether a file that begins with head is a history file.
func IsHistory(head []byte) bool {
	return len(head) >= len(blockfile.Magic) && string(head[:len(blockfile.Magic)]) == blockfile.Magic
}

// Open opens a history file. It reads the names of the attributes and nothing
// else; every block is verified when it is read.
func Open(path string) (*History, error) {
	file, root, err := blockfile.Open(path)
	if err != nil {
		return nil, err
	}
	h, err := load(file, root)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return h, nil
}

func load(file *blockfile.File, root blockfile.Ref) (*History, error) {
	data, err := file.Read(root, nil)
	if err != nil {
		return nil, err
	}
	var m manifest
	if json.Unmarshal(data, &m) != nil || m.End <= m.Start || m.End-m.Start < 0 || m.Words < 0 || m.Words > maxWords ||
		m.Attributes < 0 || m.Attributes > min(MaxAttributes, file.Size()/4) ||
		int64(len(m.Dictionary)) != (m.Words+wordsPerBlock-1)/wordsPerBlock {
		return nil, file.Corrupt(root.Offset, "malformed manifest")
	}
	tree := newTree()
	tree.nodes = slices.Grow(tree.nodes, int(m.Attributes))
	places := make([]place, 0, m.Attributes)
	var offset int64
	for _, ref := range m.Directory {
		if ref.Offset < offset {
			return nil, file.Corrupt(root.Offset, "the directory's blocks are out of order")
		}
		offset = ref.Offset + ref.Size
		var last int64 // the end of the last block that the directory has named
		if err := parseBlock(file, ref, "directory", func(p *parser) {
			places = append(places, place{})
			places[len(places)-1].parse(p, tree, &last)
		}); err != nil {
			return nil, err
		}
	}
	if int64(len(places)) != m.Attributes {
		return nil, file.Corrupt(root.Offset, "the directory has the wrong number of attributes")
	}
	tree.count.Store(int32(len(places)))
	return &History{Tree: tree, file: file, archive: newArchive(file, root, m, places)}, nil
}

const directoryBlockSize = 1 << 20

func (b *Builder) writeDirectory(places []place) []blockfile.Ref {
	b.mu.RLock()
	defer b.mu.RUnlock()
	refs := []blockfile.Ref{}
	var block []byte
	var offset int64
	for q, p := range places {
		n := &b.nodes[q+1]
		block = appendRecord(binary.AppendUvarint(block, uint64(n.parent+1)), n.name)
		block = append(block, byte(p.mode)<<3|byte(p.kind))
		if p.mode == modeSpans {
			block = append(block, p.columns)
		}
		if block = binary.AppendUvarint(block, uint64(p.rows)); p.rows > 0 {
			block = binary.AppendVarint(append(block, p.height), p.ref.Offset-offset)
			block = binary.AppendUvarint(block, uint64(p.ref.Size))
			offset = p.ref.Offset + p.ref.Size
		}
		if len(block) >= directoryBlockSize || q == len(places)-1 {
			refs, block, offset = append(refs, b.write(block)), block[:0], 0
		}
	}
	return refs
}

// maxHeight is more than any index reaches, even with two entries in a node.
const maxHeight = 64

// parse reads one attribute of the directory, and adds it to the tree.
func (p *place) parse(r *parser, tree *Tree, offset *int64) {
	parent, name, flags := r.count(), r.record(), r.count()
	p.mode, p.kind = mode(flags>>3), Kind(flags&7)
	var columns, height int64
	if p.mode == modeSpans {
		columns = r.count()
	}
	if p.rows = r.count(); p.rows > 0 {
		height = r.count()
		p.ref = blockfile.Ref{Offset: *offset + r.varint(), Size: r.count()}
		*offset = p.ref.Offset + p.ref.Size
	}
	if known := len(tree.nodes) - 1; parent > int64(known) || flags>>3 > int64(modeDepth) || p.kind > KindBytes ||
		columns > maxColumns || height > maxHeight || known == MaxAttributes {
		r.fail()
	} else {
		tree.link(Quark(parent-1), name)
	}
	p.columns, p.height = uint8(columns), uint8(height)
}
