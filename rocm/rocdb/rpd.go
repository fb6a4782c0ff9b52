package rocdb

import (
	"fmt"
	"slices"

	"github.com/stateline-go/stateline/internal/lazy"
	"github.com/stateline-go/stateline/internal/sqlitefile"
	"github.com/stateline-go/stateline/rocm"
	"github.com/stateline-go/stateline/rocm/internal/row"
)

// libraryCall matches the functions that RPD traces. Its other rows, markers
// apart, are about the tracer.
var libraryCall = lazy.Regexp(`^_*(hip|hsa_|cu[A-Zd]|nccl|rccl|roc|miopen)`)

func readRPD(db *database) {
	scope, r := db.w.NewScope(""), new(row.Row)
	db.scan(scope, r, rpdCalls(db))
	db.scan(scope, r, rpdOperations(db))
	if db.Has("rocpd_monitor") {
		db.scan(scope, r, rpdMonitor(db))
	}
}

func rpdCalls(db *database) selection {
	texts, domain, domainJoin := "rocpd_string", "", ""
	if db.Has("rocpd_ustring") { // schema 3
		texts = "rocpd_ustring"
	}
	if slices.Contains(db.Columns("rocpd_api"), "domain_id") {
		domain, domainJoin = "d.string", " LEFT JOIN rocpd_string d ON d.id = x.domain_id"
	}
	return selection{
		table: "rocpd_api", kind: row.APICall, start: "x.start", end: "x.end", name: "n.string", domain: domain, detail: "a.string",
		from:   "rocpd_api x LEFT JOIN rocpd_string n ON n.id = x.apiName_id LEFT JOIN " + texts + " a ON a.id = x.args_id" + domainJoin,
		fields: map[row.Field]string{row.PID: "x.pid", row.Thread: "x.tid", row.Correlation: "x.id"},
		add: func(r *row.Row, _ *sqlitefile.Row) {
			switch {
			case string(r.Name) == "UserMarker":
				r.Kind, r.Name, r.Detail = row.Marker, r.Detail, nil
			case string(r.Domain) == "torch" || string(r.Domain) == "roctx" || string(r.Domain) == "nvtx":
				r.Kind, r.Detail = row.Marker, nil
			case !libraryCall().Match(r.Name):
				r.Kind = row.Overhead
			}
			db.w.Add(r)
		},
	}
}

func rpdOperations(db *database) selection {
	sel := selection{
		table: "rocpd_op", start: "x.start", end: "x.end", name: "coalesce(nullif(n.string, ''), t.string)", domain: "t.string",
		from:   "rocpd_op x LEFT JOIN rocpd_string n ON n.id = x.description_id LEFT JOIN rocpd_string t ON t.id = x.opType_id",
		fields: map[row.Field]string{row.Agent: "x.gpuId", row.Queue: "x.queueId"},
		add: func(r *row.Row, _ *sqlitefile.Row) {
			if r.Kind = row.OperationKind(r.Domain); r.Kind != row.Kernel {
				r.Name = r.Domain
			}
			if gpu, ok := r.Get(row.Agent); ok {
				r.Set(row.Agent, row.GPU(gpu))
			}
			db.w.Add(r)
		},
	}
	if !db.Has("rocpd_api_ops") || db.Cut {
		return sel
	}
	sel.from += ` LEFT JOIN (SELECT op_id, min(api_id) AS api_id FROM rocpd_api_ops GROUP BY op_id) l ON l.op_id = x.id
		LEFT JOIN rocpd_api a ON a.id = l.api_id`
	sel.fields[row.Correlation], sel.fields[row.PID], sel.fields[row.Thread] = "l.api_id", "a.pid", "a.tid"
	if db.Has("rocpd_copyapi") {
		sel.from += " LEFT JOIN rocpd_copyapi c ON c.api_ptr_id = l.api_id"
		sel.fields[row.Bytes] = "nullif(nullif(c.size, 0), '')"
	}
	return sel
}

// rpdMonitor selects the sampled metrics of GPUs, such as their clock rates.
// They come from ROCm SMI, which numbers devices differently from the operations.
func rpdMonitor(db *database) selection {
	return selection{
		table: "rocpd_monitor", kind: row.Counter, start: "start", end: `"end"`, name: "monitorType", from: "rocpd_monitor",
		fields: map[row.Field]string{row.Agent: "deviceId"}, extra: []string{"value"},
		add: func(r *row.Row, s *sqlitefile.Row) {
			samples := row.AddSample(nil, r.Name, s.Bytes(firstExtra))
			if samples == nil {
				db.w.Count(row.BadNumber, "skipped a sampled metric whose value is not a number")
			}
			device, _ := r.Get(row.Agent)
			if r.Scope.Agents[device] == nil {
				r.Scope.Agents[device] = &rocm.Agent{Label: fmt.Sprint("SMI device ", device), Index: int(device)}
			}
			r.Name = nil
			db.w.AddCounters(r, samples)
		},
	}
}
