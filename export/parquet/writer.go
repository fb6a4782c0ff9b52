package parquet

import (
	"fmt"
	"io"
	"slices"
	"unicode/utf8"
	"unsafe"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/stateline-go/stateline/export/table"
	"github.com/stateline-go/stateline/internal/extract"
)

// Rows gather in a batch, which is encoded column by column. A row group is held
// in memory until it is complete. Each is limited in rows and in bytes of text.
const (
	batchRows, batchBytes = 1 << 11, 1 << 20
	groupRows, groupBytes = 1 << 20, 64 << 20
)

// node returns the Parquet type of a column.
func node(c *table.Column) pq.Node {
	n := pq.Encoded(pq.String(), &pq.RLEDictionary)
	switch {
	case c.Kind == table.Small:
		n = pq.Encoded(pq.Leaf(pq.Int32Type), &pq.DeltaBinaryPacked)
	case c.Type == table.Int:
		n = pq.Encoded(pq.Leaf(pq.Int64Type), &pq.DeltaBinaryPacked)
	case c.Type == table.Float:
		n = pq.Leaf(pq.DoubleType)
	case c.Type == table.Bool:
		n = pq.Leaf(pq.BooleanType)
	case c.Type == table.List:
		n = pq.List(n)
	case c.Kind == table.Unique || c.Kind == table.JSON:
		n = pq.Encoded(pq.String(), &pq.Plain)
	}
	if c.Optional {
		return pq.Optional(n)
	}
	return n
}

// ordered is a group whose fields are not in the order of their names.
type ordered struct {
	pq.Group
	fields []pq.Field
}

func (g ordered) Fields() []pq.Field { return g.fields }

// writer is a sink that writes one of a history's tables.
type writer struct {
	out io.Writer
	*dataset
	progress func(rows int) // or nil
	file     *pq.GenericWriter[any]

	columns      []column
	batch, group struct{ rows, bytes int }
}

type column struct {
	table.Column
	values []pq.Value // of the batch
	// The last list, in words and as values, which serve for many rows.
	list  string
	names []pq.Value
}

func (w *writer) Start(columns []table.Column) error {
	root := ordered{Group: pq.Group{}}
	for _, c := range columns {
		root.Group[c.Key], root.fields = node(&c), append(root.fields, pq.Group{c.Key: node(&c)}.Fields()...)
		w.columns = append(w.columns, column{Column: c})
	}
	w.file = pq.NewGenericWriter[any](w.out, pq.NewSchema(schemaName, root), pq.KeyValueMetadata(runKey, w.run), pq.KeyValueMetadata(exportKey, w.export),
		pq.Compression(&zstd.Codec{Level: zstd.SpeedFastest}), pq.DataPageStatistics(false),
		// Their least and greatest values would tell little, and cost a tenth of an export.
		pq.SkipPageBounds("args"), pq.SkipPageBounds("track", "list", "element"), pq.SkipPageBounds("flags"), pq.SkipPageBounds("roles"))
	return nil
}

func (w *writer) Rows(batch table.Batch) error {
	all, err := batch.Cells()
	for i := 0; i < len(all) && err == nil; i++ {
		err = w.add(i, all[i])
	}
	if w.progress != nil {
		w.progress(batch.Len())
	}
	if w.batch.rows += batch.Len(); err == nil && (w.batch.rows >= batchRows || w.batch.bytes > batchBytes) {
		err = w.flush()
	}
	return err
}

// add adds cells to the batch's column with an index.
func (w *writer) add(index int, cells []table.Cell) error {
	c := &w.columns[index]
	if c.Type == table.List {
		w.addLists(index, cells)
		return nil
	}
	values := slices.Grow(c.values, len(cells))
	if c.Type == table.Int && c.Kind > table.Small && !c.Optional { // such as times, which seldom repeat
		for i := range cells {
			values = append(values, pq.Int64Value(cells[i].Int64()))
		}
		cells = nil
	}
	for i := 0; i < len(cells); {
		value, v, n := cells[i].Value, pq.NullValue(), cells[i].Int64()
		switch {
		case value.IsNull():
		case c.Type == table.Text:
			v = textValue(value.String())
		case c.Kind == table.ID: // as the whole dataset has it
			if v = pq.Int64Value(w.shard.ID(n)); n >= 1<<37 && n >= 1<<53/int64(max(w.shard.Count, 1)) {
				return fmt.Errorf("shard %v has too many calls for ids below 2^53", w.shard)
			}
		case c.Kind == table.Small:
			v = pq.Int32Value(int32(n))
		case c.Type == table.Int:
			v = pq.Int64Value(n)
		case c.Type == table.Float:
			v = pq.DoubleValue(value.Float64())
		default:
			v = pq.BooleanValue(n != 0)
		}
		if c.Optional && !value.IsNull() { // a required column needs no levels, which would cost a third of an export
			v = v.Level(0, 1, index)
		}
		first := i
		for ; i < len(cells) && cells[i].Value == value; i++ { // many columns repeat
			values = append(values, v)
		}
		if c.Type == table.Text {
			w.batch.bytes += (i - first) * len(value.String())
		}
	}
	c.values = values
	return nil
}

func (w *writer) addLists(index int, cells []table.Cell) {
	c := &w.columns[index]
	for i := range cells {
		if words := cells[i].String(); words != c.list || c.names == nil {
			c.list, c.names = words, []pq.Value{pq.NullValue()}
			for j, name := range cells[i].List {
				c.names = append(c.names[:j], textValue(name).Level(min(j, 1), 1, index))
			}
		}
		c.values, w.batch.bytes = append(c.values, c.names...), w.batch.bytes+len(c.list)
	}
}

// textValue shares the string's bytes, which the encoders only read.
func textValue(s string) pq.Value {
	if !utf8.ValidString(s) {
		s = extract.Valid(s)
	}
	return pq.ByteArrayValue(unsafe.Slice(unsafe.StringData(s), len(s)))
}

func (w *writer) flush() error {
	if w.batch.rows == 0 { // the library does arithmetic on the pointer of an empty slice
		return nil
	}
	for i, c := range w.file.ColumnWriters() {
		if _, err := c.WriteRowValues(w.columns[i].values); err != nil {
			return err
		}
		w.columns[i].values = w.columns[i].values[:0]
	}
	w.group.rows, w.group.bytes = w.group.rows+w.batch.rows, w.group.bytes+w.batch.bytes
	w.batch.rows, w.batch.bytes = 0, 0
	if w.group.rows < groupRows && w.group.bytes < groupBytes {
		return nil
	}
	w.group = w.batch
	return w.file.Flush()
}

func (w *writer) End() error {
	if err := w.flush(); err != nil {
		return err
	}
	return w.file.Close()
}
