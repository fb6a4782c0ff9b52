package rocprof

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/internal/plaintext"
	"github.com/stateline-go/stateline/rocm/internal/row"
	"github.com/stateline-go/stateline/trace"
)

// maxTitleLines is how many lines may stand above the header.
const maxTitleLines = 64

// table is what a CSV file holds.
type table uint8

const (
	unknownTable table = iota
	statsTable
	agentTable
	hostTable
	kernelTable
	copyTable
	allocationTable
	counterTable
	v1KernelTable
	v2KernelTable
	v2OpTable
	v2MarkerTable
)

// tables lists the columns that tell each table, most specific first, and the
// one that names its rows. Names are in the form that fold gives.
var tables = []struct {
	table
	name  string
	marks []string
}{
	{statsTable, "name", []string{"calls", "percentage"}},
	{statsTable, "name", []string{"calls", "durationnsec"}},
	{agentTable, "agenttype", []string{"nodeid"}},
	{counterTable, "countername", []string{"countervalue", "dispatchid"}},
	{v2KernelTable, "kernelname", []string{"gpuid", "dispatchid"}},
	{v1KernelTable, "kernelname", []string{"gpuid"}},
	{v2MarkerTable, "message", []string{"domain", "roctxid"}},
	{v2OpTable, "operation", []string{"domain", "stoptimestamp"}},
	{hostTable, "function", []string{"domain", "correlationid"}},
	{hostTable, "function", []string{"starttimestamp", "endtimestamp"}},
	{kernelTable, "kernelname", []string{"agentid"}},
	{kernelTable, "kernelname", []string{"starttimestamp", "endtimestamp"}},
	{copyTable, "direction", []string{"sourceagentid"}},
	{copyTable, "direction", []string{"starttimestamp", "endtimestamp"}},
	{allocationTable, "operation", []string{"allocationsize"}},
	{allocationTable, "operation", []string{"allocflags"}},
}

// csvFields maps the numeric columns of all the tables to fields.
var csvFields = func() map[string]row.Field {
	fields := map[string]row.Field{
		"processid": row.PID, "threadid": row.Thread, "correlationid": row.Correlation,
		"dispatchid": row.Dispatch, "index": row.Dispatch,
		"gridsizex": row.GridX, "gridsizey": row.GridY, "gridsizez": row.GridZ, "gridsize": row.GridSize,
		"workgroupsizex": row.WorkgroupX, "workgroupsizey": row.WorkgroupY, "workgroupsizez": row.WorkgroupZ,
		"workgroupsize": row.WorkgroupSize,
		"ldsblocksize":  row.LDS, "groupsegmentsize": row.LDS, "ldsperworkgroup": row.LDS,
		"scratchsize": row.Scratch, "privatesegmentsize": row.Scratch, "scratchperworkitem": row.Scratch,
		"vgprcount": row.VGPRs, "accumvgprcount": row.AccumVGPRs, "sgprcount": row.SGPRs,
		"agentid": row.Agent, "sourceagentid": row.Source, "destinationagentid": row.Destination,
		"allocationsize": row.Bytes, "bytes": row.Bytes, "address": row.Address,
	}
	for name, field := range row.V1Fields {
		fields[fold(name)] = field
	}
	return fields
}()

// notCounters are the other columns that rocprof v1 and v2 always write.
const notCounters = " kernelname queueindex fbar wavesize sig obj dispatchns beginns endns completens durationns starttimestamp endtimestamp kernelid "

// header describes a CSV file.
type header struct {
	file *trace.File
	table
	separator        byte
	offset, line     int      // of the first row
	titles           []string // as written
	columns          map[string]int
	name             int     // the column that names a row
	start, end, guid int     // columns, or -1
	v2               bool    // written by rocprofv2
	repeatOf         *header // another file that has its rows
	err              error
}

// fold removes what varies in the spelling of a column's name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case 'A' <= r && r <= 'Z':
			return r + 'a' - 'A'
		case 'a' <= r && r <= 'z' || '0' <= r && r <= '9':
			return r
		}
		return -1
	}, name)
}

// readHeader returns the header of a profiler's CSV file, or nil if f is none.
func readHeader(f *trace.File) *header {
	head, _ := io.ReadAll(plaintext.Decode(bytes.NewReader(f.Head()))) // what could be decoded is enough
	offset := 0
	for range maxTitleLines {
		line := head[offset:]
		if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
			line = line[:end]
		}
		if bytes.IndexByte(line, 0) >= 0 || bytes.HasPrefix(line, []byte("{")) {
			return nil
		}
		offset += len(line)
		for _, separator := range []byte(",;\t|") {
			if h := matchHeader(string(line), separator); h != nil {
				h.file, h.offset, h.line = f, offset, bytes.Count(head[:offset], []byte{'\n'})
				h.v2 = h.table >= v2KernelTable || h.table == hostTable && h.column("processid") < 0 && bytes.Contains(head, []byte("_API_DOMAIN"))
				h.check()
				return h
			}
		}
		if offset = len(head) - len(bytes.TrimLeft(head[offset:], "\r\n")); offset == len(head) {
			break
		}
	}
	return nil
}

func matchHeader(line string, separator byte) *header {
	h := &header{separator: separator, titles: strings.Split(line, string(separator)), columns: map[string]int{}}
	for i, title := range h.titles {
		h.titles[i] = strings.Trim(title, ` "`)
		if name := fold(title); h.column(name) < 0 {
			h.columns[name] = i
		}
	}
	for len(h.titles) > 0 && h.titles[len(h.titles)-1] == "" {
		h.titles = h.titles[:len(h.titles)-1]
	}
	for _, t := range tables {
		if slices.ContainsFunc(t.marks, func(mark string) bool { return h.column(mark) < 0 }) {
			continue
		}
		if h.table, h.name = t.table, h.column(t.name); h.name >= 0 {
			h.start = h.column("starttimestamp", "beginns", "timestamp")
			h.end = h.column("endtimestamp", "stoptimestamp", "endns", "timestamp")
			if h.guid = h.column("guid"); h.guid < 0 && h.column("processid") >= 0 {
				h.guid = h.column("pid") // as ROCm 7.0's converter calls it among counters
			}
			return h
		}
	}
	if h.column("starttimestamp") >= 0 && h.column("correlationid") >= 0 {
		h.table, h.name = unknownTable, -1
		return h
	}
	return nil
}

// column returns the index of the first of the names that the file has, or -1.
func (h *header) column(names ...string) int {
	for _, name := range names {
		if i, ok := h.columns[name]; ok {
			return i
		}
	}
	return -1
}

// textColumn returns the column that may hold stray separators and quotes.
func (h *header) textColumn() int {
	if kernel := h.column("kernelname"); kernel >= 0 {
		return kernel
	}
	return h.name
}

func (h *header) isSideFile() bool { return h.table == statsTable || h.table == agentTable }

// isUntimedPass reports whether the file has only the counters of a run of rocprof v1.
func (h *header) isUntimedPass() bool { return h.table == v1KernelTable && h.start < 0 && h.end < 0 }

// check sets h.err if the rows cannot be read.
func (h *header) check() {
	if h.table == unknownTable {
		h.err = fmt.Errorf("%s:%d: no column names the rows: the CSV files that are read have Function, Kernel_Name, Direction, "+
			"Counter_Name, or Operation with a size", h.file.Path, h.line+1)
	}
	if h.isSideFile() || h.err != nil {
		return
	}
	for i, title := range h.titles {
		if first := h.columns[fold(title)]; first != i && (first == h.start || first == h.end || first == h.name) {
			h.err = fmt.Errorf("%s:%d: the column %q appears twice; remove one", h.file.Path, h.line+1, title)
		}
	}
	switch {
	case h.start >= 0 && h.end >= 0, h.table == counterTable:
	case h.table == v1KernelTable:
		h.err = fmt.Errorf("%s: has no BeginNs and EndNs columns; run rocprof with --timestamp on", h.file.Path)
	default:
		h.err = fmt.Errorf("%s:%d: the header lacks Start_Timestamp or End_Timestamp", h.file.Path, h.line+1)
	}
}
