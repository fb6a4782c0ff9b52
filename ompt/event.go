package ompt

// ThreadBegin is the first event of a thread.
type ThreadBegin struct {
	Header
	Type ThreadType
}

// ThreadEnd is the last event of a thread. The primary thread's may come before
// its workers' last events.
type ThreadEnd struct {
	Header
}

// ParallelBegin starts a parallel or teams region, on the thread that meets it.
type ParallelBegin struct {
	Header
	Parallel  ID
	Task      ID  // the encountering task
	Requested int // threads or teams
	Flags     ParallelFlags
	// Code is where the runtime returns to. If the region is the last thing in its
	// function, that may be in the function's caller.
	Code *Location
	Body *Location // of the region, if it is known
}

// ParallelEnd ends a parallel or teams region.
type ParallelEnd struct {
	Header
	Parallel ID
	Task     ID
	Flags    ParallelFlags
	Code     *Location
}

// ImplicitTask begins or ends one thread's share of a region, or an initial task.
// A worker may report its end only when it is next needed.
type ImplicitTask struct {
	Header
	Endpoint Endpoint
	Parallel ID // 0 at the end
	Task     ID
	TeamSize int
	Index    int // the thread's number in its team
	Flags    TaskFlags
}

// Work begins or ends a thread's part of a worksharing construct or taskloop.
type Work struct {
	Header
	Endpoint Endpoint
	Kind     WorkKind
	Parallel ID
	Task     ID
	Count    uint64 // iterations or sections, often 0 at the end
	Code     *Location
}

// Dispatch hands a thread a section or some iterations.
type Dispatch struct {
	Header
	Kind       DispatchKind
	Parallel   ID
	Task       ID
	First      uint64 // the first iteration
	Iterations uint64
	Code       *Location // of a section
}

// TaskCreate makes an explicit or target task.
type TaskCreate struct {
	Header
	Task           ID
	Parent         ID
	Flags          TaskFlags
	HasDependences bool
	Code           *Location
}

// TaskSchedule takes a thread from one task to another.
type TaskSchedule struct {
	Header
	Prior  ID
	Status TaskStatus // of Prior
	Next   ID         // 0 if no task is switched to
}

// Dependences lists the depend clauses of a new task. A list of more than 128
// comes as several events.
type Dependences struct {
	Header
	Task ID
	List []Dependence
}

// Dependence is one item of a depend clause.
type Dependence struct {
	Variable Address // or an iteration, for DependSource and DependSink
	Type     DependenceType
}

// TaskDependence says that Sink must wait for Source. Runtimes leave it out if
// Source has already finished.
type TaskDependence struct {
	Header
	Source, Sink ID
}

// Masked begins or ends a masked or master construct.
type Masked struct {
	Header
	Endpoint Endpoint
	Parallel ID
	Task     ID
	Code     *Location
}

// SyncRegion begins or ends a barrier, taskwait or taskgroup.
type SyncRegion struct {
	Header
	Endpoint Endpoint
	Kind     SyncKind
	Parallel ID
	Task     ID
	Code     *Location
}

// SyncRegionWait begins or ends the waiting inside a [SyncRegion].
type SyncRegionWait SyncRegion

// Reduction begins or ends the combining of a reduction's values.
type Reduction SyncRegion

// LockInit initialises a lock.
type LockInit MutexAcquire

// LockDestroy destroys a lock.
type LockDestroy MutexAcquired

// MutexAcquire asks for a lock, or for a critical, atomic or ordered region.
// After a test that fails, nothing follows.
type MutexAcquire struct {
	Header
	Kind MutexKind
	Lock Address
	Hint uint32
	Impl uint32 // the runtime's number for its implementation
	Code *Location
}

// MutexAcquired grants what a [MutexAcquire] asked for.
type MutexAcquired struct {
	Header
	Kind MutexKind
	Lock Address
	Code *Location
}

// MutexReleased follows the release of a mutex. The next holder's
// [MutexAcquired] may come first.
type MutexReleased MutexAcquired

// NestLock sets (Begin) or unsets (End) a nested lock that the thread holds on to.
type NestLock struct {
	Header
	Endpoint Endpoint
	Lock     Address
	Code     *Location
}

// Flush is a flush construct.
type Flush struct {
	Header
	Code *Location
}

// Cancel activates or detects a cancellation.
type Cancel struct {
	Header
	Task  ID
	Flags CancelFlags
	Code  *Location
}

// ControlTool is a call of omp_control_tool.
type ControlTool struct {
	Header
	Command, Modifier uint64
	Code              *Location
}
