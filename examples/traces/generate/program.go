package main

import (
	"math/rand/v2"
	"strconv"
)

const (
	sampleSteps = 8
	// In stalledStep the host takes stall nanoseconds to load its batch, and
	// the GPU has nothing to do meanwhile.
	stalledStep = 5
	stall       = 25_000 * us

	pid = 4242
	us  = 1000

	computeStream = 1 // on queue 1
	reduceStream  = 2 // on queue 2
	inputStream   = 3
	labelStream   = 4
)

type kernel struct {
	id                     int
	name                   string
	duration               int64
	lds, vgprs, size, grid int
}

var (
	gemm       = kernel{11, "Cijk_Alik_Bljk_BBS_BH_MT256x224x64_MI16x16x1_SN_GRVW8_WG32_8_1", 310 * us, 61440, 128, 256, 77824}
	gemmGrad   = kernel{12, "Cijk_Ailk_Bjlk_BBS_BH_MT256x256x32_MI32x32x1_SN_GRVW8_WG64_4_1", 590 * us, 32768, 128, 256, 65536}
	attention  = kernel{21, "void attention_forward<__hip_bfloat16, 128, true>(AttentionParams)", 240 * us, 49152, 120, 256, 131072}
	attendGrad = kernel{22, "void attention_backward<__hip_bfloat16, 128, true>(AttentionParams, GradientParams)", 520 * us, 65536, 128, 256, 131072}
	norm       = kernel{31, "void layer_norm<__hip_bfloat16, float>(__hip_bfloat16*, __hip_bfloat16 const*, float const*, float const*, int, float)", 28 * us, 512, 24, 256, 1048576}
	gelu       = kernel{32, "void elementwise<4, Gelu<__hip_bfloat16>, Array<char*, 2> >(int, Gelu<__hip_bfloat16>, Array<char*, 2>)", 41 * us, 0, 16, 256, 4194304}
	loss       = kernel{41, "cross_entropy(float*, __hip_bfloat16 const*, long const*, int)", 95 * us, 1024, 32, 1024, 4194304}
	adam       = kernel{51, "void adam_update<float, 4>(TensorList<4>, float, float, float, float, int)", 380 * us, 0, 48, 512, 163840}
	allReduce  = kernel{61, "ncclDevKernel_Generic(ncclDevComm*, channelMasks, ncclWork*)", 900 * us, 20480, 128, 256, 16384}
)

// program simulates one host thread that feeds the streams of one GPU. As the
// profiler does, it writes a host call when it returns, so inner calls come first.
type program struct {
	*files
	random                *rand.Rand
	now                   int64                  // on the host
	ready                 [labelStream + 1]int64 // when each stream's work ends
	correlation, dispatch int
}

// about returns a duration within 5% of d.
func (p *program) about(d int64) int64 { return d - d/20 + p.random.Int64N(d/10+1) }

// host records a host call around body, which is given its correlation id.
func (p *program) host(f *csvFile, domain, name string, body func(id int)) {
	p.now += p.about(2 * us)
	p.correlation++
	id, start := p.correlation, p.now
	body(id)
	p.now += p.about(300)
	f.row("\"%s\",\"%s\",%d,%d,%d,%d,%d\n", domain, name, pid, pid, id, start, p.now)
}

func (p *program) marker(name string, body func()) {
	p.host(&p.markers, "MARKER_CORE_RANGE_API", name, func(int) { body() })
}

// call records a HIP call that takes about d, and then does what then says.
func (p *program) call(name string, d int64, then func(id int)) {
	p.host(&p.hip, "HIP_RUNTIME_API_EXT", name, func(id int) {
		if p.now += p.about(d); then != nil {
			then(id)
		}
	})
}

// enqueue finds when work of about d runs on a stream.
func (p *program) enqueue(stream int, d int64) (start, end int64) {
	start = max(p.now+p.about(9*us), p.ready[stream]+p.about(1500))
	p.ready[stream] = start + p.about(d)
	return start, p.ready[stream]
}

func (p *program) launch(stream int, kernels ...kernel) {
	for _, k := range kernels {
		p.call("hipLaunchKernel", 7*us, func(id int) {
			p.dispatch++
			start, end := p.enqueue(stream, k.duration)
			p.kernels.row("\"KERNEL_DISPATCH\",\"Agent 1\",%d,%d,%d,%d,%d,\"%s\",%d,%d,%d,%d,0,%d,0,112,%d,1,1,%d,1,1\n",
				stream, stream, pid, p.dispatch, k.id, k.name, id, start, end, k.lds, k.vgprs, k.size, k.grid)
		})
	}
}

func (p *program) copy(stream int, toDevice bool, d int64) {
	p.call("hipMemcpyAsync", 12*us, func(id int) {
		direction, from, to := "DEVICE_TO_HOST", 1, 0
		if toDevice {
			direction, from, to = "HOST_TO_DEVICE", 0, 1
		}
		start, end := p.enqueue(stream, d)
		p.copies.row("\"MEMORY_COPY\",\"MEMORY_COPY_%s\",%d,\"Agent %d\",\"Agent %d\",%d,%d,%d\n", direction, stream, from, to, id, start, end)
	})
}

// after makes a stream wait for what another has been given so far.
func (p *program) after(stream, other int) {
	p.call("hipEventRecord", 3*us, nil)
	p.call("hipStreamWaitEvent", 2*us, nil)
	p.ready[stream] = max(p.ready[stream], p.ready[other])
}

func (p *program) synchronize(name string) {
	p.call(name, 4*us, func(int) { p.now = max(p.now, p.ready[computeStream]+p.about(6*us)) })
}

func (p *program) setUp() {
	p.marker("set up", func() {
		p.call("hipSetDevice", 40*us, nil)
		for range 4 {
			p.call("hipStreamCreate", 150*us, nil)
			p.call("hipMalloc", 90*us, nil)
		}
		p.copy(computeStream, true, 900*us)
		p.synchronize("hipDeviceSynchronize")
	})
}

func (p *program) step(n int) {
	const layers = 3
	p.marker("step "+strconv.Itoa(n), func() {
		p.marker("load batch", func() {
			if p.now += p.about(180 * us); n == stalledStep {
				p.now += stall
			}
		})
		// The second copy starts later and ends later than the first.
		p.copy(inputStream, true, 260*us)
		p.copy(labelStream, true, 330*us)
		p.after(computeStream, labelStream)
		p.marker("forward", func() {
			for range layers {
				p.launch(computeStream, norm, attention, gemm, gelu)
			}
			p.launch(computeStream, loss)
		})
		p.marker("backward", func() {
			for range layers {
				p.launch(computeStream, gemmGrad, attendGrad)
				p.after(reduceStream, computeStream)
				p.host(&p.rccl, "RCCL_API", "ncclAllReduce", func(int) { p.launch(reduceStream, allReduce) })
			}
		})
		p.marker("optimizer", func() {
			p.after(computeStream, reduceStream)
			p.launch(computeStream, adam)
		})
		p.copy(computeStream, false, 8*us)
		p.synchronize("hipStreamSynchronize")
	})
}

func (p *program) tearDown() {
	for range 4 {
		p.call("hipFree", 60*us, nil)
	}
}
