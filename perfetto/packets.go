package perfetto

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/encoding/protowire"
)

// Limits on the input. A file that passes one is refused.
const (
	maxPacket = 32 << 20
	// Compressed packets may expand to maxExpansion times the size of the
	// file, or to freeExpansion bytes if that is more.
	maxExpansion  = 200
	freeExpansion = 64 << 20
	// maxRepeats limits the annotations, flows or counter values of one event.
	maxRepeats = 1 << 16
	// maxDepth limits the nesting of annotations, and of tracks.
	maxDepth = 64
	// maxStateBytes limits the interned strings and sequences held at once.
	maxStateBytes = 128 << 20
)

const packetTag = tracePacket<<3 | byte(protowire.BytesType)

// errPadding stands for a byte between two packets. Reading can go on.
var errPadding = errors.New("a zero byte between packets")

// packets splits a stream into the packets of a Trace message.
type packets struct {
	src    *bufio.Reader
	window []byte // the unread part of what src has buffered
	large  []byte
	offset int64 // of the last packet
	next   int64
}

// read returns the next packet, valid until the next call. The error is io.EOF
// at the end, and io.ErrUnexpectedEOF within a packet.
func (p *packets) read() ([]byte, error) {
	p.offset = p.next
	if w := p.window; len(w) > 1 && w[0] == packetTag {
		size, end := uint64(w[1]), 2+int(w[1])
		if size >= 0x80 {
			_, size, end = field(w, 0)
		}
		if end > 0 && end <= len(w) {
			p.window, p.next = p.window[end:], p.next+int64(end)
			return w[end-int(size) : end], nil
		}
	}
	_, _ = p.src.Discard(p.src.Buffered() - len(p.window)) // it cannot fail within the buffer
	data, err := p.readSlowly()
	p.window, _ = p.src.Peek(p.src.Buffered())
	return data, err
}

// readSlowly is read for a packet that is not buffered whole.
func (p *packets) readSlowly() ([]byte, error) {
	head, err := p.src.Peek(11) // a tag and the longest varint
	if len(head) == 0 {
		return nil, err
	}
	if len(head) > 1 && head[0] == 0 && head[1] == packetTag {
		// Omnitrace leaves a zero byte where it joins two parts of a trace.
		_, _ = p.src.Discard(1)
		p.next++
		return nil, errPadding
	}
	if head[0] != packetTag {
		return nil, p.stray(head[0])
	}
	size, n := protowire.ConsumeVarint(head[1:])
	switch {
	case n < 0 && err != nil:
		return nil, unexpected(err)
	case n < 0 || size > maxPacket:
		return nil, fmt.Errorf("a packet is longer than the limit of %d MiB", maxPacket>>20)
	}
	total := 1 + n + int(size)
	p.next += int64(total)
	if total > p.src.Size() {
		p.large = append(p.large[:0], make([]byte, total)...)
		_, err := io.ReadFull(p.src, p.large)
		return p.large[1+n:], unexpected(err)
	}
	whole, err := p.src.Peek(total)
	if err != nil {
		return nil, unexpected(err)
	}
	_, err = p.src.Discard(total)
	return whole[1+n:], err
}

// stray explains a byte that starts no packet. Zero bytes up to the end are what
// a file system leaves of a file that was being written when it stopped.
func (p *packets) stray(first byte) error {
	for {
		if c, err := p.src.ReadByte(); err != nil {
			return unexpected(err)
		} else if c != 0 {
			return fmt.Errorf("damaged Perfetto trace: byte %#02x does not start a packet", first)
		}
	}
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// inflater opens compressed packets, one at a time.
type inflater struct {
	budget int64     // bytes that may still come out
	src    io.Reader // zlib or zstd
	zlib   io.ReadCloser
	zstd   *zstd.Decoder
	buffer *bufio.Reader
}

// open returns the packets inside a packet's field.
func (f *inflater) open(field protowire.Number, data []byte) (*packets, error) {
	var err error
	switch in := bytes.NewReader(data); {
	case field == packetZstd && f.zstd == nil:
		f.zstd, err = zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxPacket))
		f.src = f.zstd
	case field == packetZstd:
		f.src, err = f.zstd, f.zstd.Reset(in)
	case f.zlib == nil:
		f.zlib, err = zlib.NewReader(in)
		f.src = f.zlib
	default:
		f.src, err = f.zlib, f.zlib.(zlib.Resetter).Reset(in, nil)
	}
	if f.buffer == nil {
		f.buffer = bufio.NewReaderSize(nil, 64<<10)
	}
	f.buffer.Reset(f)
	return &packets{src: f.buffer}, err
}

// Read fills the buffer, within the budget.
func (f *inflater) Read(p []byte) (int, error) {
	if f.budget < 0 {
		return 0, fmt.Errorf("compressed packets expand past the limit of %d times the file's size", maxExpansion)
	}
	n, err := f.src.Read(p)
	f.budget -= int64(n)
	return n, err
}

// looksLikeTrace reports whether head, the start of a file, is a series of
// packets with a field that only a Perfetto packet has.
func looksLikeTrace(head []byte) bool {
	whole := len(head) < 64<<10 // the file ends within head
	evidence := false
	for count := 0; len(head) > 0 && count < 8; count++ {
		size, n := protowire.ConsumeVarint(head[1:])
		if head[0] != packetTag || n < 0 {
			return evidence && count > 1
		}
		head = head[1+n:]
		cut := size > uint64(len(head))
		if cut && (whole || evidence) {
			return evidence
		}
		size = min(size, uint64(len(head)))
		i := 0
		for i >= 0 && i < int(size) {
			var tag uint32
			tag, _, i = field(head[:size], i) // a field that is cut off still shows its tag
			switch number, kind := protowire.DecodeTag(uint64(tag)); number {
			case packetSequence:
				evidence = evidence || kind == protowire.VarintType
			case packetTrackEvent, packetTrackDescriptor, packetZlib, packetZstd:
				evidence = evidence || kind == protowire.BytesType
			}
		}
		if i < 0 && !cut {
			return count > 1 && evidence
		}
		head = head[size:]
	}
	return evidence
}

func (f *inflater) close() {
	if f.zstd != nil {
		f.zstd.Close()
	}
}
