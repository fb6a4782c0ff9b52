package viewer

import (
	"cmp"
	"context"
	"strings"

	"github.com/stateline-go/stateline/analysis"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/output"
)

type finding struct {
	Kind    string  `json:"kind"`
	Text    string  `json:"text"`
	Command string  `json:"command,omitempty"`
	Window  *window `json:"window,omitempty"`
	Place   *place  `json:"place,omitempty"`
}

// listFindings returns what stands out in a window, then what casts doubt on the run.
func (s *server) listFindings(ctx context.Context, q window) ([]finding, error) {
	if q.From != 0 || q.To <= s.offset(s.run.End()) {
		return s.findIn(ctx, q)
	}
	return s.findings.get(func() ([]finding, error) { return s.findIn(ctx, q) })
}

func (s *server) findIn(ctx context.Context, q window) (findings []finding, failure error) {
	_, err := s.ask(ctx, rangeQuery{window: q}, "findings --no-caveats", func(r row) {
		entry := finding{Kind: r("kind").String(), Text: r("text").String(), Command: string(r("command").Bytes())}
		if start := r("start_ns"); !start.IsNull() {
			entry.Window = &window{s.offset(start.Int64()), s.offset(r("end_ns").Int64())}
		}
		if id := callstack.CallID(r("call").Int64()); id != 0 && failure == nil {
			entry.Place = new(place)
			*entry.Place, failure = s.placeOf(callstack.Endpoint{Call: id})
		}
		findings = append(findings, entry)
	})
	if err = cmp.Or(err, failure); err != nil {
		return nil, err
	}
	if len(findings) == 0 && s.run.CallCount() > 0 {
		findings = append(findings, finding{Kind: "time", Text: "Nothing stands out."})
	}
	trust, err := s.trust.get(func() (analysis.Trust, error) { return analysis.Assess(ctx, s.run) })
	findings = append(findings, finding{Kind: "trust", Text: strings.Join(append([]string{trust.Text}, trust.Caveats...), " ")})
	for _, d := range s.run.Diagnostics {
		text := shorten(d.First, maxName) + " (" + d.Name
		if d.Count > 1 {
			text += ", first of " + output.FormatCount(d.Count)
		}
		findings = append(findings, finding{Kind: "warning", Text: text + ")"})
	}
	return findings, err
}
