package callstack

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stateline-go/stateline/statesystem"
)

func TestRolesOf(t *testing.T) {
	for category, names := range map[Category]map[string]Role{
		API: {
			"hipLaunchKernel": Launches, "cudaGraphLaunch_v10000": Launches, "hipExtModuleLaunchKernel": Launches, "hipLaunchHostFunc": 0,
			"cudaDeviceSynchronize": WaitsForDevice, "hipMemcpyWithStream": WaitsForDevice, "hipFree": WaitsForDevice, "hipFreeAsync": 0,
			"cuStreamSynchronize": WaitsForStream, "hipEventSynchronize": WaitsForEvent, "cudaMemcpyAsync": WaitsForOwn, "ncclAllReduce": Communicates,
		},
		Kernel:       {"ncclDevKernel_Generic": Communicates, "void vllm::cross_device_reduce_1stage<half, 8>()": Communicates, "reduce_kernel": 0},
		MPI:          {"MPI_Isend": Immediate, "MPI_Send": 0, "MPI_Init": SetsUp | Initializes, "MPI_Initialized": SetsUp, "MPI_Finalize": Finalizes},
		API | Marker: {"hipDeviceSynchronize": WaitsForDevice, "ProfilerStep#3": IsStep},
		Function:     {"ProfilerStep#3": IsStep, "aten::mm": Operator, "AddBackward0": Serves},
	} {
		for name, want := range names {
			assert.Equal(t, want, RolesOf(name, category), name)
		}
	}
}

func TestKernelsThatCommunicate(t *testing.T) {
	for _, name := range []string{
		"ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclWorkElem)", "rccl_main_kernel", "mscclKernel_Sum_half_LL",
		"void quickreduce::allreduce_prototype_twoshot<A, half>(half const*)", "void aiter::cross_device_reduce_2stage<half, 8>()",
		"void deep_ep::intranode::dispatch<8, 768>(int4*)", "void deep_ep::legacy::internode_ll::combine<7168>(void*)",
		"void dpsk::ep::internode::cached_notify<false>(int)", "void deep_ep::elastic::hybrid_dispatch_impl<1>(void*)",
		"void barrier_on_stream_kernel_threadgroup<(threadgroup_t)1>(int, int)", "void rdxn_on_stream_kernel<float>(int)", "nvshmemi_proxy_rma_entrypoint(void*)",
		"void (anonymous namespace)::multimem_all_reduce_kernel<c10::BFloat16, 16>(c10::BFloat16*)", "void (anonymous namespace)::multimem_one_shot_reduce_kernel<float, 16>(float*)",
		"c10d::symmetric_memory::barrier_kernel(unsigned int**, int)", "c10d::nvshmem_extension::allToAllV(void*)",
		"oneccl_allgatherv_small_kernel_esimd<float, 1, 4>", "ReduceScatterLargeKernel<float>", "reduce_monolithic_kernel_3_float32_sum",
	} {
		assert.Equal(t, Communicates, RolesOf(name, Kernel), name)
	}
	for _, name := range []string{
		"triton_poi_fused__to_copy_all_gather_into_tensor_0", "triton_red_fused_add_all_reduce_mean_3", "srcClampKernel(float*)", "syncClusters",
		"void softmax<WarpAllReduce<float> >(float*)", "void at::native::vectorized_gather_kernel<16, long>(char*)", "_finalize_matmul_scatter_bf16",
		"void deep_ep::layout::get_dispatch_layout<256, 32, 8>(long const*)", "void deep_ep::elastic::combine_reduce_epilogue_impl<1>(void*)",
		"void deep_ep::internode_ll::clean_mask_buffer<32>(int*)", "void nvshmemi_init_array_kernel<long>(long*)", "reduce_local_inplace_kernel_float32_sum",
	} {
		assert.Zero(t, RolesOf(name, Kernel), name)
	}
}

// The names have each way of matching each line that has hints.
func TestHintsPassOverNoLineThatMatches(t *testing.T) {
	names := strings.Fields(`hipMemcpyAsync cuMemsetD8 clEnqueueReadBuffer urEnqueueUSMMemcpy zeCommandQueueSynchronize clFinish urQueueFinish
		synchronizeStream zeFenceHostSynchronize hsa_amd_signal_wait_any clWaitForEvents urEventWait hipDeviceSynchronize cudaMemcpy cuMemFree_v2
		sycl::queue::wait ncclSend nccl:all_reduce xccl:a gloo:a record_param_comms MPI_ISEND MPI_Bsend mpi_start MPI_Pready BARRIER Wait
		run_backward block_until_ready try_to_block ProfilerStep#1 autograd::x torch::autograd::x MmBackward aten::`)
	names = append(names, "acquire of _thread.lock", "$profiler.py:1 start_trace")
	var matched uint32
	for _, name := range names {
		for _, category := range Categories() {
			var all uint32
			for i, p := range producers {
				if p.categories&category != 0 && p.matches(name) {
					all |= 1 << i
				}
			}
			assert.Equal(t, all, all&linesFor(name, category), "%s as %s", name, category)
			assert.Equal(t, rolesIn(all, name), RolesOf(name, category), "%s as %s", name, category)
			matched |= all
		}
	}
	assert.Equal(t, uint32(1<<len(producers)-1), matched|unhinted, "a line with hints has no name here")
}

func TestATrackMayHaveTheRolesOfItsCalls(t *testing.T) {
	b := newTestBuilder()
	given, mixed, pushed := b.Track(TrackInfo{}, "a"), b.Track(TrackInfo{}, "b"), b.Track(TrackInfo{}, "c")
	for _, track := range []*TrackBuilder{given, mixed} {
		track.Enter(1, "x", Function.With(0))
		track.Enter(2, "x", Function.With(0))
		track.Leave(3, "x")
	}
	given.Enter(4, "step", Function.With(IsStep))
	mixed.Enter(4, "AddBackward0", Function)
	require.NoError(t, b.State().Push(5, b.State().AddUnder(pushed.Quark(), stackName), statesystem.String("AddBackward0")))
	r := readerOf(t, b)
	kept := NewBuilder(statesystem.New(statesystem.Options{}), Options{})
	require.NoError(t, kept.Keep(t.Context(), r))
	for _, r := range []*Reader{r, readerOf(t, kept)} {
		tracks := r.Tracks()
		assert.True(t, tracks[0].MayHave(IsStep|Serves))
		assert.False(t, tracks[0].MayHave(Serves))
		assert.True(t, tracks[1].MayHave(Serves))
		assert.True(t, tracks[2].MayHave(Serves))
	}
}
