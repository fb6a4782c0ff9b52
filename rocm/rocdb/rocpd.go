package rocdb

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/internal/sqlitefile"
	"github.com/stateline-go/stateline/rocm/internal/row"
	"github.com/stateline-go/stateline/trace"
)

// rocpdSuffixes returns the suffix of each set of rocpd tables. A merged
// database has a set for each process. The views above them are not used.
func rocpdSuffixes(db *database) (suffixes []string) {
	for _, table := range db.Tables {
		if suffix, ok := strings.CutPrefix(table, "rocpd_metadata"); ok && (suffix != "" || db.Has("rocpd_info_process")) {
			suffixes = append(suffixes, suffix)
		}
	}
	return suffixes
}

// recording is what one process wrote: the rows with one guid in one set of tables.
type recording struct {
	*database
	suffix string
	guid   string
	mixed  bool // the tables hold other recordings too
	scope  *row.Scope

	strings, kernels *sqlitefile.Lookup
	args             *row.Join // of calls with their arguments, by event; nil if there are none
	// plainIDs tells that processes and threads have their own numbers as ids.
	plainIDs bool
}

// listRecordings sets db.recordings.
func (db *database) listRecordings() {
	for _, suffix := range rocpdSuffixes(db) {
		first, whole := len(db.recordings), recording{suffix: suffix}
		for s := range db.Query(whole.sql("SELECT value FROM {metadata} WHERE tag = 'schema_version'")) {
			if version := s.Text(0); version != "3" && !strings.HasPrefix(version, "3.") {
				db.Fail(fmt.Errorf("%s: unknown rocpd schema version %.20q: only versions 3 and 3.x are read; `rocpd convert -f csv` writes files that are",
					db.Path, version))
			}
		}
		for s := range db.Query(whole.sql("SELECT DISTINCT guid FROM {info_process}")) {
			db.recordings = append(db.recordings, &recording{database: db, suffix: suffix, guid: s.Text(0)})
		}
		if len(db.recordings) == first { // events may have outlived the row of their process
			db.recordings = append(db.recordings, &recording{database: db, suffix: suffix})
		}
		for _, rec := range db.recordings[first:] {
			rec.mixed = len(db.recordings) > first+1
		}
	}
}

func readRocpd(db *database) {
	db.listRecordings()
	for i, rec := range db.recordings {
		if !slices.Contains(db.skip, rec.guid) && db.Err() == nil {
			rec.read()
		}
		db.recordings[i] = nil // with the names that it has remembered
	}
}

var tableReference = lazy.Regexp(`\{[a-z_]+\}`)

// sql replaces each {name} by the recording's part of the table rocpd_name.
func (rec *recording) sql(text string) string {
	return tableReference().ReplaceAllStringFunc(text, func(name string) string {
		table := sqlite3.QuoteIdentifier("rocpd_" + strings.Trim(name, "{}") + rec.suffix)
		if !rec.mixed {
			return table
		}
		return "(SELECT * FROM " + table + " WHERE guid = " + sqlite3.Quote(rec.guid) + ")"
	})
}

// filled reports whether the table rocpd_name exists and has rows.
func (rec *recording) filled(name string) bool {
	return rec.Has("rocpd_"+name+rec.suffix) && rec.Int(rec.sql("SELECT 1 FROM {"+name+"} LIMIT 1")) == 1
}

func (rec *recording) read() {
	rec.scope = rec.w.NewScope("")
	rec.describe()
	rec.strings = rec.NewLookup(rec.sql("SELECT string FROM {string} WHERE id = ?"), rec.w.Env.Memory/8)
	defer rec.strings.Close()
	rec.kernels = rec.NewLookup(rec.sql("SELECT "+kernelName+" FROM {info_kernel_symbol} k WHERE id = ?"), rec.w.Env.Memory/8)
	defer rec.kernels.Close()
	if rec.filled("arg") {
		rec.readArgs()
		defer rec.args.Close()
	}
	var r row.Row
	for _, sel := range rec.selections() {
		if rec.filled(sel.table) {
			sel.table = "rocpd_" + sel.table + rec.suffix
			rec.scan(rec.scope, &r, sel)
		}
	}
	if rec.args != nil {
		for call, args := range rec.args.Held(rec.ctx) {
			rec.addCall(call, args)
		}
	}
	// Later schemas added these, which say more about calls and kernels that are in the other tables.
	for _, name := range []string{"graph_launch", "hip_event", "gpu_pc_sample"} {
		rec.w.Env.Diagnostics.Add(row.UnreadDetail, rec.Count("rocpd_"+name+rec.suffix), "%s: the table rocpd_%s is not read", rec.Path, name)
	}
}

// describe reads the machine's name, the process's life and the agents.
func (rec *recording) describe() {
	const machine = `SELECT (SELECT hostname FROM {info_node}),
		NOT EXISTS (SELECT 1 FROM {info_process} WHERE id <> pid UNION ALL SELECT 1 FROM {info_thread} WHERE id <> tid)`
	rec.plainIDs = true
	for s := range rec.Query(rec.sql(machine)) {
		rec.scope.Host, rec.plainIDs = s.Text(0), s.Int(1) != 0
	}
	if slices.Contains(rec.Columns("rocpd_info_process"+rec.suffix), "fini") {
		for s := range rec.Query(rec.sql("SELECT min(init), max(fini) FROM {info_process}")) {
			rec.scope.Life = trace.Timing{Start: s.Int(0), End: s.Int(1)}
		}
	}
	node := "absolute_index"
	if slices.Contains(rec.Columns("rocpd_info_agent"+rec.suffix), "extdata") { // which has the driver's own description
		node = "coalesce(CASE WHEN json_valid(extdata) THEN json_extract(extdata, '$.node_id') END, absolute_index)"
	}
	sql := "SELECT id, coalesce(logical_index, absolute_index, id), type, name, product_name, " + node + " FROM {info_agent}"
	for s := range rec.Query(rec.sql(sql)) {
		agent := row.NewAgent(s.Int(1), s.Text(2), s.Text(3), s.Text(4))
		if node, ok := s.Optional(5); ok {
			agent.ID = row.NodeID(node)
		}
		rec.scope.Agents[s.Int(0)] = agent
	}
}
