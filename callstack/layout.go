package callstack

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/stateline-go/stateline/statesystem"
)

// How calls and edges lie in a history. docs/history-format.md specifies it.

// Names in the attribute tree.
const (
	processesName   = "Processes"
	stackName       = "CallStack"
	lanesName       = "Lanes"
	countersName    = "Counters"
	edgesName       = "Edges"
	unmatchedName   = "Unmatched"
	collectivesName = "collective"
)

// The columns of a call. Its span's value is its name.
const (
	callTag     = iota // category, flags from bit flagShift, and roles from bit roleShift
	callCovered        // time that its children cover
	callParent         // position of its parent in the level above
	callArgs           // an attachment
	callColumns

	flagShift = 4
	roleShift = 8
)

func tagOf(category Category, flags Flags) int64 {
	return int64(category.Number()) | int64(flags)<<flagShift | int64(category>>MaxCategory)<<roleShift
}

// categoryOf returns 0, or more than Other, for a malformed tag.
func categoryOf(tag int64) Category { return 1 << (tag & (1<<flagShift - 1)) >> 1 }

// The columns of an edge. Its span is empty and lies at the time of its first
// end; the value is the time of the other.
const (
	edgeFromQuark = iota // a level, or a track
	edgeFromIndex        // position of the call in that level, plus 1; or 0
	edgeFromLead         // time less posting time
	edgeToQuark
	edgeToIndex
	edgeToLead
	edgeBytes // -1 if unknown
	edgeTag
	edgeComm
	edgeKey     // unmatched ends only: three words
	edgeOrdinal = edgeKey + 3

	edgeColumns      = edgeKey
	unmatchedColumns = edgeOrdinal + 1
)

// The columns of a member of a collective. Its span is empty and lies at the
// first entry of any member; the value is its own exit.
const (
	memberPosition = iota // among the members
	memberQuark
	memberIndex
	memberEnter // from the span's start
	memberOp    // position in the catalog's ops
	memberComm
	memberRoot // 1 for the root, the group's size from bit 1, and the bytes from bit bytesShift
	memberSent
	memberReceived
	memberKey // three words

	memberColumns = memberKey + 3
	bytesShift    = 22
)

// catalogKey names the note that holds a catalog, as JSON.
const catalogKey = "callstack"

type catalog struct {
	Tracks      []trackRecord      `json:"tracks"` // in the order in which their calls are numbered
	Counters    []counterRecord    `json:"counters"`
	Ops         []string           `json:"ops"`
	Collectives int64              `json:"collectives"`
	SaysDerived bool               `json:"says_derived,omitzero"` // of its tracks
	Forwards    bool               `json:"forwards,omitzero"`     // no effect precedes its cause
	Pauses      map[string][]Pause `json:"pauses,omitempty"`      // by name under Processes
	Slack       map[string]int64   `json:"slack"`                 // by kind of edge: how far an end may lie outside its call
}

// A trace's names need not be UTF-8, and two may be the same once they are.
var catalogJSON = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

func (c *catalog) encode() ([]byte, error) { return json.Marshal(c, catalogJSON) }

type trackRecord struct {
	Quark      statesystem.Quark `json:"quark"`
	Kind       TrackKind         `json:"kind,omitzero"`
	Host       string            `json:"host,omitzero"`
	Process    string            `json:"process,omitzero"`
	Rank       *int              `json:"rank,omitzero"`
	Device     string            `json:"device,omitzero"`
	DeviceID   string            `json:"device_id,omitzero"`
	Derived    bool              `json:"derived,omitzero"`
	Clock      string            `json:"clock,omitzero"`
	Categories uint16            `json:"categories,omitzero"` // one bit each
	Roles      storedRoles       `json:"roles,omitzero"`
}

type counterRecord struct {
	Quark statesystem.Quark `json:"quark"`
	Unit  string            `json:"unit,omitzero"`
}
