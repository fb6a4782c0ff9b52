package statesystem

import (
	"encoding/binary"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stateline-go/stateline/internal/blockfile"
	"github.com/stateline-go/stateline/internal/strtab"
)

// A string is stored as a code. Codes below heapBase number the words of the
// dictionary, which takes strings until it is full. The others address records
// in the heap, so that no number of distinct strings makes memory grow.
const (
	heapBase = 1 << 32

	wordsPerBlock = 1024
	maxWords      = 512 * wordsPerBlock
	maxWordLength = 16 << 10
	wordOverhead  = 64 // bytes that a word takes in memory beyond its own
)

type wordBlock [wordsPerBlock]string

type dictionary struct {
	blocks [maxWords / wordsPerBlock]atomic.Pointer[wordBlock]

	// For writing.
	mu    sync.Mutex
	codes strtab.Index
	room  int64

	// For reading, a block at a time on first use.
	stored []blockfile.Ref
	words  int64
}

func (d *dictionary) block(code int64) *atomic.Pointer[wordBlock] {
	return &d.blocks[code/wordsPerBlock]
}

// intern returns the code of s, and false if there is no room for it.
func (d *dictionary) intern(s string) (int64, bool) {
	if len(s) > maxWordLength {
		return 0, false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	hash := strtab.Hash(s)
	if code, ok := d.find(s, hash); ok {
		return int64(code), true
	}
	if d.codes.Len() == maxWords || int64(len(s))+wordOverhead > d.room {
		return 0, false
	}
	return d.add(s, hash), true
}

func (d *dictionary) find(s string, hash uint32) (code int, ok bool) {
	return d.codes.Find(hash, func(code int) bool { return d.block(int64(code)).Load()[code%wordsPerBlock] == s })
}

func (d *dictionary) add(s string, hash uint32) int64 {
	code := int64(d.codes.Len())
	d.codes.Add(hash, int(code))
	if code%wordsPerBlock == 0 {
		d.block(code).Store(new(wordBlock))
	}
	d.block(code).Load()[code%wordsPerBlock] = strings.Clone(s)
	d.room -= int64(len(s)) + wordOverhead
	return code
}

func (b *Builder) writeDictionary() []blockfile.Ref {
	d := &b.build.dictionary
	refs := []blockfile.Ref{}
	var block []byte
	for first := 0; first < d.codes.Len(); first += wordsPerBlock {
		block = block[:0]
		for _, word := range d.block(int64(first)).Load()[:min(wordsPerBlock, d.codes.Len()-first)] {
			block = appendRecord(block, word)
		}
		refs = append(refs, b.write(block))
	}
	return refs
}

func (d *dictionary) word(file *blockfile.File, code int64) (string, error) {
	if code < 0 || code >= d.words {
		return "", file.Corrupt(0, "a string is not in the dictionary")
	}
	words := d.block(code).Load()
	if words == nil {
		ref, list := d.stored[code/wordsPerBlock], make([]string, 0, wordsPerBlock)
		err := parseBlock(file, ref, "dictionary", func(p *parser) {
			if len(list) == wordsPerBlock {
				p.fail()
				return
			}
			list = append(list, p.record())
		})
		if err != nil {
			return "", err
		}
		if int64(len(list)) != min(wordsPerBlock, d.words-code/wordsPerBlock*wordsPerBlock) {
			return "", file.Corrupt(ref.Offset, "malformed dictionary")
		}
		words = (*wordBlock)(list[:wordsPerBlock])
		d.block(code).Store(words)
	}
	return words[code%wordsPerBlock], nil
}

func appendRecord[T string | []byte](dst []byte, record T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(record))), record...)
}
