package cli

import (
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/stateline-go/stateline/internal/output"
)

const (
	// progressDelay keeps quick work from flashing a bar.
	progressDelay    = 400 * time.Millisecond
	progressInterval = 100 * time.Millisecond
	progressSteps    = 1000
)

// progress draws one bar for the stage that reported last.
type progress struct {
	w      io.Writer
	server *server // which is told, in place of drawing

	mu      sync.Mutex
	next    time.Time // of drawing
	stage   string
	bar     *progressbar.ProgressBar
	stopped bool
}

// report may be called from any goroutine. A total of 0 is unknown.
func (p *progress) report(stage string, done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if p.stopped || now.Before(p.next) {
		return
	}
	p.next = now.Add(progressInterval)
	if p.server != nil {
		p.server.report(stage, done, total)
		return
	}
	steps, step := int64(-1), done
	if total > 0 {
		// Short of the last step, since a finished bar is not drawn again.
		steps, step = progressSteps, min(int64(float64(done)/float64(total)*progressSteps), progressSteps-1)
	}
	if p.bar == nil || stage != p.stage {
		p.clear()
		label := []rune(output.Clean(stage))
		p.stage, p.bar = stage, progressbar.NewOptions64(steps,
			progressbar.OptionSetWriter(p.w),
			progressbar.OptionSetDescription(string(label[:min(len(label), 40)])),
			progressbar.OptionSetWidth(25),
			progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false),
			progressbar.OptionSetSpinnerChangeInterval(0))
	}
	_ = p.bar.Set64(step) // a bar that cannot be drawn does not stop the work
}

// stop erases the bar for good.
func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	p.clear()
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear() // as in report
		p.bar = nil
	}
}
