package rocprof

import "github.com/stateline-go/stateline/rocm/internal/row"

// A csvScope is the rows of a group that have one Guid, as in an export from rocpd, or none.
type csvScope struct {
	*row.Scope
	guid   string
	agents agentList
}

// scopes holds those of a group.
type scopes struct {
	w      *row.Writer
	group  *group
	byGUID map[string]*csvScope
	last   *csvScope
	// byThread places the rows of the tables that an export writes without their Guid.
	byThread map[int64]*csvScope
}

// get returns the scope of a row, which has been read but for its texts.
func (s *scopes) get(guid []byte, r *row.Row) *csvScope {
	thread, hasThread := r.Get(row.Thread)
	if len(guid) == 0 && s.last != nil && s.last.guid != "" {
		if owner := s.byThread[thread]; hasThread && owner != nil {
			return owner
		} else if len(s.byGUID) == 1 {
			return s.last
		}
	}
	scope := s.last
	if scope == nil || scope.guid != string(guid) {
		scope = s.byGUID[string(guid)]
	}
	if scope == nil {
		base := s.w.NewScope(s.group.prefix)
		base.PID, base.Host = s.group.pid(), s.group.host
		scope = &csvScope{Scope: base, guid: string(guid), agents: agentList{used: map[int64]bool{}}}
		s.byGUID[scope.guid] = scope
	}
	if len(guid) > 0 && hasThread {
		s.byThread[thread] = scope
	}
	if len(guid) > 0 || s.last == nil {
		s.last = scope
	}
	return scope
}
