package trace

import "context"

// Format is a kind of trace file that can be recognised by its content.
type Format struct {
	// Name is how users know the format.
	Name string
	// Find picks the format's own files out of those that the user named,
	// or that a folder holds. It should read little more than [File.Head].
	Find func(ctx context.Context, env *Env, files []*File) []Candidate
	// Handlers, if set, returns handlers with the names and versions of those of
	// the format's sources, so that a history built by other versions is noticed.
	Handlers func() []Handler
	// Archive says that a candidate's files make sense only together: it is a copy of
	// another only if all of them are, and has one clock offset.
	Archive bool
	// FileOffsets says that the reader adds each [File.Offset] to that file's times, which Find may do too.
	// Other formats are offered the files of one offset at a time.
	FileOffsets bool
}

// A Candidate is a set of files that a [Format] offers to read as one source.
type Candidate struct {
	// Files hold its events, and Side are the other files that it accounts for,
	// such as statistics. Later formats are offered neither.
	Files, Side []*File
	// Source reads them.
	Source Source
	// Exactness ranks the forms in which one profiler writes a run, from 1 to 100 in the order
	// of docs/formats.md. Of candidates that turn out to hold the same events, only the most
	// exact is read. With 0 it has no rival.
	Exactness int
	// Err is the cause, if the files were recognised but cannot be read. If it has
	// only side files, that matters only when there is nothing else to read.
	Err error
}
