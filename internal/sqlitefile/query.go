package sqlitefile

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// String is the reader's place.
func (db *DB) String() string {
	if db.table == "" {
		return db.Path
	}
	return fmt.Sprintf("%s (%s, row %d)", db.Path, db.table, db.count)
}

// Wrap says where an error of SQLite happened.
func (db *DB) Wrap(err error) error {
	switch {
	case db.ctx.Err() != nil:
		return db.ctx.Err()
	case db.Cut:
		return fmt.Errorf("%s: the database is cut off, and its list of tables is lost: %w", db.Path, err)
	}
	return fmt.Errorf("%s: %w", db, err)
}

// Fail ends the reading, unless err is nil.
func (db *DB) Fail(err error) { db.err = cmp.Or(db.err, err) }

// Err returns the first failure.
func (db *DB) Err() error { return db.err }

// prepare returns nil if it fails.
func (db *DB) prepare(sql string) *sqlite3.Stmt {
	s, _, err := db.conn.Prepare(sql)
	if err != nil {
		db.Fail(db.Wrap(err))
	}
	return s
}

// check takes the error of a step. In a database that is cut off, a row that is missing is none.
func (db *DB) check(err error) {
	if err != nil && (!db.Cut || db.Tables == nil || !errors.Is(err, sqlite3.CORRUPT)) {
		db.Fail(db.Wrap(err))
	}
}

// Query yields the rows of a query. In a database that is cut off, it stops at the first that is missing.
func (db *DB) Query(sql string) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		r := &Row{stmt: db.prepare(sql)}
		defer r.stmt.Close()
		for db.err == nil {
			if !r.stmt.Step() {
				db.check(r.stmt.Err())
				return
			} else if !yield(r) {
				return
			}
		}
	}
}

// Int returns the number that a query begins with, or 0 if it has no rows.
func (db *DB) Int(sql string) int64 {
	for r := range db.Query(sql) {
		return r.Int(0)
	}
	return 0
}

// A Selection is some columns of the rows of a table that may be long. Its strings are SQL.
type Selection struct {
	// Table is scanned as x, unless From is set to take its place.
	Table, From string
	Joins       []Join
	// Rest follows the joins.
	Rest string
	// Columns are such as "x.start". An empty one is NULL.
	Columns []string
}

// A Join adds to each row the one of Table, or else of From, whose id is in the column By, if there is one.
type Join struct{ Alias, Table, From, By string }

func (sel *Selection) sql() string {
	columns := make([]string, len(sel.Columns))
	for i, column := range sel.Columns {
		columns[i] = cmp.Or(column, "NULL")
	}
	// An index would change the order of the rows.
	sql := "SELECT " + strings.Join(columns, ", ") + " FROM " + cmp.Or(sel.From, sqlite3.QuoteIdentifier(sel.Table)+" x NOT INDEXED")
	for _, j := range sel.Joins {
		sql += fmt.Sprintf(" LEFT JOIN %s %s ON %[2]s.id = %s", cmp.Or(j.From, sqlite3.QuoteIdentifier(j.Table)), j.Alias, j.By)
	}
	return sql + sel.Rest
}

// Scan is Query for a selection. It reports progress, and the reader's place has the table and the row.
// It reads the pages itself as far as it can, and leaves the remaining rows to SQLite.
func (db *DB) Scan(sel Selection) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		p := db.plan(&sel)
		db.table, db.count = sel.Table, 0
		defer func() { db.table = "" }()
		counted := func(r *Row) bool {
			if db.count++; db.count%(1<<14) == 0 {
				db.env.Progress("reading "+sel.Table, db.count, 0)
			}
			return yield(r) && db.err == nil
		}
		if p == nil {
			db.Query(sel.sql())(counted)
		} else if !p.rows(db, counted) {
			db.Query(fmt.Sprint(sel.sql(), " LIMIT -1 OFFSET ", db.count))(counted)
		}
	}
}

// Select scans some columns of a table. A column that this version of the table lacks is
// NULL, and a table that is absent has no rows.
func (db *DB) Select(table string, columns ...string) iter.Seq[*Row] {
	present := db.Columns(table)
	if present == nil {
		return func(func(*Row) bool) {}
	}
	sel := Selection{Table: table, Columns: make([]string, len(columns))}
	for i, column := range columns {
		if slices.Contains(present, column) {
			sel.Columns[i] = "x." + column
		}
	}
	return db.Scan(sel)
}

// Count returns how many rows a table has.
func (db *DB) Count(table string) int64 {
	if !db.Has(table) {
		return 0
	}
	return db.Int("SELECT count(*) FROM " + sqlite3.QuoteIdentifier(table))
}

// Has reports whether there is a table of that name.
func (db *DB) Has(table string) bool { return slices.Contains(db.Tables, table) }

// Columns returns a table's columns, or none if there is no such table.
func (db *DB) Columns(table string) (names []string) {
	if !db.Has(table) {
		return nil
	}
	s, _, err := db.conn.Prepare("SELECT * FROM " + sqlite3.QuoteIdentifier(table))
	if err != nil {
		return nil
	}
	defer s.Close()
	for i := range s.ColumnCount() {
		names = append(names, s.ColumnName(i))
	}
	return names
}
