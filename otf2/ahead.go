package otf2

import (
	"sync"
	"sync/atomic"
)

// scanners fill the queues of a merge ahead, on several goroutines. That pays where a sieve
// leaves few events, so that nearly all the time goes to scanning.
//
// Each queue has a second batch. While the merge takes from the first, a scanner has the cursor and fills the second.
type scanners struct {
	jobs    chan *queue // has room for all
	running sync.WaitGroup
	stopped atomic.Bool
}

// secondBatch is what a queue has in a merge with scanners.
type secondBatch struct {
	batch
	filling sync.WaitGroup
}

func startScanners(queues []queue, workers int) *scanners {
	s := &scanners{jobs: make(chan *queue, len(queues))}
	for i := range queues {
		queues[i].second = &secondBatch{batch: newQueueBatch(cap(queues[i].marks))}
		s.request(&queues[i])
	}
	for range workers {
		s.running.Go(func() {
			for q := range s.jobs {
				if !s.stopped.Load() {
					q.cursor.fill(&q.second.batch)
				}
				q.second.filling.Done()
			}
		})
	}
	return s
}

// request gives up a queue's cursor and its second batch, until swap.
func (s *scanners) request(q *queue) {
	q.second.filling.Add(1)
	s.jobs <- q
}

// swap waits for the second batch, and makes it the first.
func (q *queue) swap() {
	q.second.filling.Wait()
	q.batch, q.second.batch = q.second.batch, q.batch
}

// stop returns once no cursor is in use. The merge must have ended.
func (s *scanners) stop() {
	s.stopped.Store(true)
	close(s.jobs)
	s.running.Wait()
}
