package itt

// DomainCreate makes a domain. A program's first may be made before the
// collector loads, and then has no event. Other events carry the name anyway.
type DomainCreate struct {
	Header
	Name string
}

// StringHandleCreate makes a string handle. Other events carry its text.
type StringHandleCreate struct {
	Header
	Text string
}

// IDCreate starts the life of an id.
type IDCreate struct {
	Header
	Domain string
	ID     ID
}

// IDDestroy ends the life of an id, which may then be used again.
type IDDestroy IDCreate

// TaskBegin starts a task on its thread.
type TaskBegin struct {
	Header
	Domain     string
	ID         ID
	Parent     ID     // a task or a group
	Name       string // for __itt_task_begin_fn, that of the function
	Overlapped bool   // it does not nest, and ends by its ID
}

// TaskEnd ends the thread's latest task of the domain, or the overlapped task ID.
type TaskEnd struct {
	Header
	Domain     string
	ID         ID
	Overlapped bool
}

// TaskGroup declares a group. TBB declares one for each algorithm, and for
// each flow graph, node and port.
type TaskGroup struct {
	Header
	Domain string
	ID     ID
	Parent ID
	Name   string
}

// RegionBegin starts a region, which may end on another thread.
type RegionBegin struct {
	Header
	Domain string
	ID     ID
	Parent ID
	Name   string
}

// RegionEnd ends a region.
type RegionEnd struct {
	Header
	Domain string
	ID     ID
}

// FrameBegin starts a frame: one round of the work that its domain names.
type FrameBegin struct {
	Header
	Domain string
	ID     ID
}

// FrameEnd ends a frame.
type FrameEnd FrameBegin

// Frame is a frame that was submitted with its start and end. Its TID is 0.
type Frame FrameBegin

// Marker marks a moment.
type Marker struct {
	Header
	Domain string
	ID     ID
	Name   string
	Scope  Scope
}

// Counter sets a counter or adds to it.
type Counter struct {
	Header
	Domain string
	Name   string
	Add    bool // Value is a change
	Value  any  // an int64 or a float64
}

// Relation relates two ids.
type Relation struct {
	Header
	Domain string
	Head   ID // zero for the thread's current task
	Kind   RelationKind
	Tail   ID
}

// Metadata attaches a value to an id or, if that is zero, to the current task.
type Metadata struct {
	Header
	Domain string
	ID     ID
	Scope  Scope
	Key    string
	Values []any // one string, or int64s, or float64s
}

// ThreadName names its thread.
type ThreadName struct {
	Header
	Name string
}

// SyncCreate declares a sync object, such as a mutex.
type SyncCreate struct {
	Header
	Object     Address
	Type       string
	Name       string
	Attributes int
}

// SyncRename renames a sync object.
type SyncRename struct {
	Header
	Object Address
	Name   string
}

// SyncPrepare starts to wait for a sync object.
type SyncPrepare struct {
	Header
	Object Address
}

// SyncCancel gives up waiting for a sync object.
type SyncCancel SyncPrepare

// SyncAcquired obtains a sync object, with or without a wait.
type SyncAcquired SyncPrepare

// SyncReleasing is about to release or signal a sync object.
type SyncReleasing SyncPrepare

// SyncDestroy ends the life of a sync object.
type SyncDestroy SyncPrepare

// EventStart says that an event happens. It lasts only if an [EventEnd] follows on the thread.
type EventStart struct {
	Header
	Name string
}

// EventEnd ends the thread's latest start of an event.
type EventEnd EventStart
