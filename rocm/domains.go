package rocm

import (
	"strings"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/internal/gpu"
)

// maxDomains bounds the domains that are told apart. The calls of others are plain API calls.
const maxDomains = 256

// A domain says what the host's records of one of the profiler's categories are.
type domain struct {
	name     string
	category callstack.Category
	role     role
}

var plainDomain = &domain{category: callstack.API, role: threadTrack}

func (h *handler) domain(name string) *domain {
	if len(h.domains.All) == maxDomains && h.domains.All[name] == nil {
		return plainDomain
	}
	return h.domains.Get(name, func() *domain { return newDomain(name) })
}

// newDomain sorts out the domains that are no GPU library's, which rocprofv3
// and rocprof-sys put in the same table as those that are.
func newDomain(name string) *domain {
	d := &domain{name, callstack.API, threadTrack}
	switch name = strings.ToLower(name); {
	case gpu.IsDriver(name):
		d.category, d.role = callstack.Other, driverTrack
	case gpu.IsSampled(name):
		d.category, d.role = callstack.Function, sampleTrack
	case name == "mpi":
		d.category = callstack.MPI
	case strings.Contains(name, "ompt"):
		d.category = callstack.OpenMP
	case name == "user", name == "kokkos":
		d.category = callstack.Marker
	case name == "host", name == "python", name == "pthread":
		d.category = callstack.Function
	}
	return d
}
