package rocprof_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stateline-go/stateline/rocm/internal/rocmtest"
	"github.com/stateline-go/stateline/rocm/rocprof"
)

var jsonMembers = []string{
	`"metadata":{"pid":7,"node":{"hostname":"n1"},"config":{"a":[1,{"b":null}]}}`,
	`"agents":[{"id":{"handle":900},"type":1,"node_id":0,"logical_node_id":0,"name":"EPYC","product_name":"EPYC"},
		{"id":{"handle":901},"type":2,"node_id":5,"logical_node_id":1,"name":"gfx942","product_name":"MI300X"}]`,
	`"counters":[{"id":{"handle":3},"name":"SQ_WAVES"}]`,
	`"strings":{"marker_api":[{"key":1,"value":"step \u00e9"},{"key":9,"value":"epoch"}],"buffer_records":[
		{"kind":"HIP_RUNTIME_API_EXT","operations":["hipFree","hipLaunchKernel"]},
		{"kind":"MARKER_CORE_RANGE_API","operations":["roctxThreadRangeA","roctxProcessRangeA"]},
		{"kind":"KERNEL_DISPATCH","operations":[]},
		{"kind":"MEMORY_COPY","operations":["MEMORY_COPY_HOST_TO_DEVICE"]},
		{"kind":"MEMORY_ALLOCATION","operations":["MEMORY_ALLOCATION_ALLOCATE"]}]}`,
	`"kernel_symbols":[{"kernel_id":4,"kernel_name":"_Z1kv.kd","formatted_kernel_name":"k()","sgpr_count":16}]`,
	`"callback_records":{"counter_collection":[{"thread_id":8,"dispatch_data":{"correlation_id":{"internal":2},"start_timestamp":30,"end_timestamp":40,
		"dispatch_info":{"agent_id":{"handle":901},"kernel_id":4,"dispatch_id":1}},
		"records":[{"counter_id":{"handle":3},"value":1.5},{"counter_id":{"handle":3},"value":2}]}]}`,
	`"buffer_records":{"pc_sample_host_trap":[{"pc":1}],
		"marker_api":[{"kind":1,"operation":0,"thread_id":8,"correlation_id":{"internal":1,"external":0},"start_timestamp":10,"end_timestamp":90},
			{"kind":1,"operation":1,"thread_id":8,"correlation_id":{"internal":9},"start_timestamp":80,"end_timestamp":95}],
		"kernel_dispatch":[{"kind":2,"operation":2,"thread_id":8,"correlation_id":{"internal":2},"start_timestamp":30,"end_timestamp":40,"stream_id":{"handle":0},
			"dispatch_info":{"agent_id":{"handle":901},"queue_id":{"handle":2},"kernel_id":4,"dispatch_id":1,"grid_size":{"z":1,"y":2,"x":64}}}],
		"memory_copy":[{"kind":3,"operation":0,"start_timestamp":50,"end_timestamp":60,"src_agent_id":{"handle":900},"dst_agent_id":{"handle":901},"bytes":4096}],
		"memory_allocation":[{"kind":4,"operation":0,"start_timestamp":70,"end_timestamp":71,"agent_id":{"handle":901},"address":{"handle":255},"allocation_size":8}],
		"hip_api":[{"kind":0,"operation":1,"thread_id":8,"correlation_id":{"internal":2},"start_timestamp":20,"end_timestamp":9007199254740993,
			"args":[{"type":"int","name":"a","value":"1"},{"type":"int","name":"b","value":"2"}]}]}`,
}

var jsonEvents = []string{
	`Marker 10-90 "step é" PID=7 Thread=8 Correlation=1`,
	`APICall 20-9007199254740993 "hipLaunchKernel" PID=7 Thread=8 Correlation=2 Args=a=1, b=2`,
	`Counter 30-40 "SQ_WAVES" PID=7 Thread=8 Correlation=2 Value=3.5 Agent=Agent 1 (MI300X) Kernel=k() Dispatch=1`,
	`Kernel 30-40 "k()" PID=7 Thread=8 Correlation=2 Agent=Agent 1 (MI300X) Queue=2 Stream=0 Dispatch=1 Grid=[64 2 1] GridSize=128 SGPRs=16`,
	`Copy 50-60 "MEMORY_COPY_HOST_TO_DEVICE" PID=7 Direction=HOST_TO_DEVICE Bytes=4096 Agent=Agent 1 (MI300X) Source=Agent 0 (EPYC) Destination=Agent 1 (MI300X)`,
	`Allocation 70-71 "MEMORY_ALLOCATION_ALLOCATE" PID=7 Agent=Agent 1 (MI300X) Bytes=8 Address=255`,
	`Marker 80-95 "epoch" PID=7 Thread=8 Correlation=9 Async=true`,
}

func jsonFile(members ...string) string {
	return `{"rocprofiler-sdk-tool":[{` + strings.Join(members, ",") + `}]}`
}

func TestJSONMembersInAnyOrder(t *testing.T) {
	for turn := range jsonMembers {
		members := slices.Concat(jsonMembers[turn:], jsonMembers[:turn])
		for range 2 {
			got := read(t, "a", "\uFEFF"+jsonFile(members...))
			assert.ElementsMatch(t, jsonEvents, got.Events, turn)
			assert.Equal(t, counts{"unread_detail": 1}, got.Diagnostics)
			assert.Equal(t, []string{"rocprofv3 JSON"}, got.Formats)
			slices.Reverse(members)
		}
	}
}

func TestJSONCutOff(t *testing.T) {
	whole := jsonFile(jsonMembers...)
	last := 0
	for n := len(`{"rocprofiler-sdk-tool":`); n < len(whole); n += 7 {
		got := read(t, "a", whole[:n])
		require.Subset(t, jsonEvents, got.Events, n)
		require.GreaterOrEqual(t, len(got.Events), last, n)
		require.Equal(t, int64(1), got.Diagnostics["truncated_file"], n)
		last = len(got.Events)
	}
	assert.GreaterOrEqual(t, last, len(jsonEvents)-1)
}

func TestJSONRepairs(t *testing.T) {
	got := read(t, "a", strings.NewReplacer("epoch", "ep\xffoch", `"kernel_id":4,"kernel_name"`, `"kernel_id":5,"kernel_name"`).Replace(jsonFile(jsonMembers...)))
	assert.Contains(t, got.Events[6], "ep\uFFFDoch")
	assert.Contains(t, got.Events[3], `"kernel 4"`)
	assert.Equal(t, counts{"invalid_utf8": 1, "missing_name": 2, "unread_detail": 1}, got.Diagnostics)
}

func TestJSONCountersOfROCm62(t *testing.T) {
	got := read(t, "a", strings.Replace(jsonFile(jsonMembers...), `,"start_timestamp":30,"end_timestamp":40,`+"\n", ",", 1))
	assert.Len(t, got.Events, len(jsonEvents)-1)
	assert.Equal(t, counts{"counter_without_time": 1, "unread_detail": 1}, got.Diagnostics)
}

func TestJSONRefusals(t *testing.T) {
	for want, text := range map[string]string{
		"nest deeper than the limit of 64": jsonFile(`"summary":` + strings.Repeat("[", 1000)),
		"longer than the limit of 16 MiB":  jsonFile(`"summary":"` + strings.Repeat("x", 40<<20)),
		"(byte 36): invalid JSON":          jsonFile(`"summary":}`),
		"where rocprofv3 writes":           jsonFile(`"agents":7`),
		"is not a whole number":            strings.Replace(jsonFile(jsonMembers...), ":90}", ":9.55e1}", 1),
	} {
		assert.Contains(t, refusal(t, "a", text), want)
	}
}

const v1JSON = `{ "traceEvents":[{}
,{"args":{"name":"CPU HIP API"},"ph":"M","pid":2,"name":"process_name","sort_index":0}
,{"ph":"X","name":"hipMemcpy","pid":"2","tid":"8","ts":"1","dur":"1","args":{"BeginNs":"1001","EndNs":"2002","pid":"7","tid":"8","args":"( kind(1))"}}
,{"ph":"X","name":"CopyHostToDevice","pid":"1","tid":"0","ts":"3","dur":"1","args":{"BeginNs":"3003","EndNs":"4004","dev-id":"2","pid":"7","tid":"8"}}
,{"ph":"X","name":"<barrier packet>","pid":520,"tid":"0","ts":"5","dur":"1","args":{"BeginNs":"5005","EndNs":"6006","dev-id":"2","pid":"7","tid":"8"}}
,{"ph":"X","name":"k.kd","pid":"8","tid":"8","ts":"7","dur":"1","args":{"KernelName":"k.kd","gpu-id":"2","pid":"7","SQ_WAVES":"4","BeginNs":"7007","EndNs":"8008"}}
]}`

func TestV1JSON(t *testing.T) {
	want := []string{
		`APICall 1001-2002 "hipMemcpy" PID=7 Thread=8 Args=( kind(1))`,
		`Copy 3003-4004 "CopyHostToDevice" PID=7 Thread=8 Direction=HOST_TO_DEVICE Agent=GPU 2`,
		`Barrier 5005-6006 "<barrier packet>" PID=7 Thread=8 Agent=GPU 2`,
		`Kernel 7007-8008 "k" PID=7 Agent=GPU 2`,
		`Counter 7007-8008 "SQ_WAVES" PID=7 Value=4 Agent=GPU 2 Kernel=k`,
	}
	assert.Equal(t, want, read(t, "a", v1JSON).Events)

	got := read(t, "a", v1JSON[:len(v1JSON)-30])
	assert.Equal(t, want[:3], got.Events)
	assert.Equal(t, counts{"truncated_file": 1}, got.Diagnostics)

	assert.Contains(t, refusal(t, "a", `{"traceEvents":[{"ph":"X","name":"BeginNs","ts":1,"dur":1}]}`), "not a trace that Stateline reads")
}

// FuzzOpen checks that no input panics, and that events come in order.
func FuzzOpen(f *testing.F) {
	for _, seed := range []string{
		hostHeader + hostRows, agents, jsonFile(jsonMembers...), v1JSON,
		"Domain,ROCTX_ID,Message,Timestamp\nR,0,a,1\nR,0,,2\n",
		"Index,KernelName,gpu-id,BeginNs,EndNs,C\n0,_Z1kv,1,2,3,4\n",
		"Direction,Source_Agent_Id,Start_Timestamp,End_Timestamp\nHOST_TO_DEVICE,CPU 0,1,2\n",
		"Dispatch_Id,Counter_Name,Counter_Value,Timestamp\n1,c,2,3\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = rocmtest.Read(t, rocprof.Open, rocmtest.Write(t, "a", text, "b.csv", hostHeader+hostRows, "c", text+"\n"))
	})
}

func TestV1JSONArrows(t *testing.T) {
	slice := func(name string, pid, start, length int) string {
		return fmt.Sprintf(`,{"ph":"X","name":%q,"pid":"%d","tid":"8","ts":"%d","dur":"%d","args":{"BeginNs":"%d000","EndNs":"%d000"}}`,
			name, pid, start, length, start, start+length)
	}
	arrow := func(id, from, to int) string {
		return fmt.Sprintf(`,{"ph":"s","id":%d,"pid":2,"tid":8,"ts":%d},{"ph":"t","id":%d,"pid":6,"tid":8,"ts":%d}`, id, from, id, to)
	}
	got := read(t, "a", `{"traceEvents":[{}`+
		slice("graph", 2, 10, 4)+slice("left", 2, 20, 4)+slice("right", 2, 24, 4)+slice("outer", 2, 30, 20)+slice("inner", 2, 32, 4)+
		slice("a", 6, 60, 1)+slice("b", 6, 61, 1)+slice("c", 6, 70, 1)+slice("d", 6, 80, 1)+
		arrow(0, 13, 60)+arrow(1, 13, 61)+arrow(2, 24, 70)+arrow(3, 34, 80)+`]}`)
	assert.Equal(t, []string{
		`APICall 10000-14000 "graph" PID=absent Correlation=1`,
		`APICall 20000-24000 "left" PID=absent`, `APICall 24000-28000 "right" PID=absent`,
		`APICall 30000-50000 "outer" PID=absent`, `APICall 32000-36000 "inner" PID=absent Correlation=5`,
		`Kernel 60000-61000 "a" PID=absent Correlation=1`, `Kernel 61000-62000 "b" PID=absent Correlation=1`,
		`Kernel 70000-71000 "c" PID=absent`, `Kernel 80000-81000 "d" PID=absent Correlation=5`,
	}, got.Events)
	assert.Equal(t, counts{"unmatched_arrow": 1}, got.Diagnostics)
}
