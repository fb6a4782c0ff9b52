package nvbit

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/stateline-go/stateline/internal/recent"
	"github.com/stateline-go/stateline/internal/symbol"
	"github.com/stateline-go/stateline/trace"
)

// An Accel-Sim file holds one launch: header lines of the form "-key = value",
// then a line per warp instruction. The tracer writes those as they ran
// (.trace). Post-processing (.traceg) sorts them into sections:
//
//	#BEGIN_TB
//	thread block = 0,0,0
//	warp = 0
//	insts = 2
//	…two instructions…
//	#END_TB
const maxLine = 1 << 20

var byteOrderMark = []byte("\ufeff")

// A textReader reads the files of one Accel-Sim run in turn.
type textReader struct {
	diagnostics *trace.Diagnostics
	yield       func(trace.Event) bool
	in          *bufio.Reader
	position    int64 // instructions so far, in all files
	launches    int
	stopped     bool // yield returned false
	opcodes     map[string]*opcode
	lineNames   recent.Map[int64, string]
	textFile
}

// textFile is the state that starts afresh with each file.
type textFile struct {
	launch     Launch
	access     Access
	number     int64 // of the current line
	started    bool  // the header is over, and the launch has been announced
	lineInfo   bool
	sharedBase uint64
	leading    int // columns before the PC; -1 until the first instruction
	inBlock    bool
	owed       int64 // instructions that the current warp's section still promises
	exited     int64 // threads
}

func newTextReader(diagnostics *trace.Diagnostics, yield func(trace.Event) bool) *textReader {
	return &textReader{
		diagnostics: diagnostics, yield: yield, in: bufio.NewReaderSize(nil, maxLine),
		opcodes: map[string]*opcode{}, lineNames: recent.Map[int64, string]{Limit: maxInterned},
	}
}

func (r *textReader) now() trace.Timing { return trace.Timing{Start: r.position, End: r.position} }

func (r *textReader) emit(e trace.Event) { r.stopped = r.stopped || !r.yield(e) }

func (r *textReader) count(name, format string, args ...any) {
	r.diagnostics.Count(name, "%s:%d: "+format, append([]any{r.launch.File, r.number}, args...)...)
}

// read yields the launch in one file.
func (r *textReader) read(path string, in io.Reader) error {
	r.in.Reset(in)
	r.textFile = textFile{launch: Launch{File: path}, leading: -1}
	cut := false
	for last := false; !last && !r.stopped; {
		r.number++
		line, err := r.in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return fmt.Errorf("%s:%d: the line is longer than the limit of %d bytes", path, r.number, maxLine)
		} else if err != nil && !isEOF(err) {
			return fmt.Errorf("%s:%d: %w", path, r.number, err)
		}
		last, cut = err != nil, errors.Is(err, io.ErrUnexpectedEOF)
		if r.number == 1 {
			line = bytes.TrimPrefix(line, byteOrderMark)
			if bytes.IndexByte(bytes.TrimSpace(line), '\r') >= 0 {
				return fmt.Errorf("%s:1: lines end in a carriage return alone; save the file with LF or CRLF", path)
			}
		}
		if err := r.readLine(line); err != nil {
			if !last {
				return fmt.Errorf("%s:%d: %w", path, r.number, err)
			}
			cut = true
		}
	}
	if r.stopped {
		return nil
	}
	if cut || r.inBlock || !r.started {
		r.count(truncatedFile, "the file ends early")
	} else if threads := volume(r.launch.Grid) * volume(r.launch.Block); float64(r.exited) < threads {
		r.count(truncatedFile, "the file ends when %d of the launch's %.0f threads have run EXIT: it is cut off, or only a part was traced", r.exited, threads)
	}
	if r.started || r.launch.Kernel != "" {
		r.start()
		r.emit(&LaunchEnd{Timing: r.now(), ID: r.launch.ID})
	}
	return nil
}

// start announces the launch, once.
func (r *textReader) start() {
	if r.started {
		return
	}
	r.started = true
	r.launches++
	r.access.Launch, r.access.Kernel = r.launch.ID, r.launch.Kernel
	launch := r.launch
	launch.Timing = r.now()
	r.emit(&launch)
}

func (r *textReader) readLine(raw []byte) error {
	line := bytes.TrimSpace(raw)
	switch {
	case len(line) == 0:
		return nil
	case line[0] == '#':
		return r.readMark(line)
	case line[0] == '-' || bytes.IndexByte(line, '=') >= 0:
		key, value, _ := strings.Cut(string(line), "=")
		key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
		if err := r.readSetting(key, value); err != nil {
			return fmt.Errorf("%.40q: %w", line, err)
		}
		return nil
	case r.launch.Kernel == "":
		return fmt.Errorf("expected the header line \"-kernel name = …\" before %.40q", line)
	}
	r.start()
	if err := r.readInstruction(raw); err != nil {
		return err
	}
	r.owed--
	r.position++
	return nil
}

func (r *textReader) readMark(line []byte) error {
	switch string(line) {
	case "#BEGIN_TB":
		if r.inBlock {
			return errors.New("#BEGIN_TB inside a thread block")
		}
		r.inBlock, r.owed = true, 0
	case "#END_TB":
		if !r.inBlock {
			return errors.New("#END_TB outside a thread block")
		}
		r.endWarp()
		r.inBlock = false
	}
	return nil
}

func (r *textReader) endWarp() {
	if r.owed != 0 {
		r.count(wrongRecordCount, "the \"insts\" line of warp %d is off by %d", r.access.Warp, r.owed)
	}
	r.owed = 0
}

// readSetting takes a "key = value" line. Keys that it has no use for pass, as each tracer version adds some.
func (r *textReader) readSetting(key, value string) (err error) {
	if strings.HasPrefix(key, "-") && r.started {
		return errors.New("a header line after the first instruction; each launch needs a file of its own")
	}
	switch key {
	case "-kernel name":
		r.launch.Kernel = symbol.Kernel(value)
	case "-kernel id":
		r.launch.ID, err = strconv.ParseUint(value, 10, 64)
	case "-grid dim":
		r.launch.Grid, err = parseTriple(value)
	case "-block dim":
		r.launch.Block, err = parseTriple(value)
	case "-cuda stream id":
		r.launch.Stream = value
	case "-shmem base_addr":
		r.sharedBase, err = strconv.ParseUint(value, 0, 64)
	case "-enable lineinfo":
		r.lineInfo = value != "0"
	case "thread block":
		r.access.CTA, err = parseTriple(value)
	case "warp":
		r.endWarp()
		var warp int64
		warp, err = strconv.ParseInt(value, 10, 32)
		r.access.Warp = int32(warp)
	case "insts":
		r.owed, err = strconv.ParseInt(value, 10, 64)
	}
	if number := (*strconv.NumError)(nil); errors.As(err, &number) {
		return fmt.Errorf("bad number: %w", number.Err)
	}
	return err
}

// volume returns how many blocks or threads a size stands for, or 0 if the header lacks it.
func volume(size [3]int32) float64 { return float64(size[0]) * float64(size[1]) * float64(size[2]) }

// parseTriple reads "x,y,z", with or without parentheses.
func parseTriple(text string) (triple [3]int32, err error) {
	parts := strings.Split(strings.Trim(text, "()"), ",")
	if len(parts) != len(triple) {
		return triple, errors.New("expected x,y,z")
	}
	for i, part := range parts {
		n, err := strconv.ParseInt(strings.TrimSpace(part), 10, 32)
		if err != nil {
			return triple, err
		}
		triple[i] = int32(n)
	}
	return triple, nil
}
