package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// shuffleWindow is how many rows wait to be written at random. A row is late by
// about that many, and now and then by ten times as many.
const shuffleWindow = 1 << 16

const (
	hostHeader   = `"Domain","Function","Process_Id","Thread_Id","Correlation_Id","Start_Timestamp","End_Timestamp"`
	copyHeader   = `"Kind","Direction","Stream_Id","Source_Agent_Id","Destination_Agent_Id","Correlation_Id","Start_Timestamp","End_Timestamp"`
	kernelHeader = `"Kind","Agent_Id","Queue_Id","Stream_Id","Thread_Id","Dispatch_Id","Kernel_Id","Kernel_Name","Correlation_Id",` +
		`"Start_Timestamp","End_Timestamp","LDS_Block_Size","Scratch_Size","VGPR_Count","Accum_VGPR_Count","SGPR_Count",` +
		`"Workgroup_Size_X","Workgroup_Size_Y","Workgroup_Size_Z","Grid_Size_X","Grid_Size_Y","Grid_Size_Z"`
	// The profiler writes fifty more columns about each agent.
	agentInfo = `"Node_Id","Logical_Node_Id","Agent_Type","Name","Vendor_Name","Product_Name"
0,0,"CPU","AMD EPYC 9654 96-Core Processor","CPU","AMD EPYC 9654 96-Core Processor"
1,1,"GPU","gfx942","AMD","AMD Instinct MI300X"`
)

// csvFile writes rows in order or, if it has a random source, shuffled.
type csvFile struct {
	file    *os.File
	out     *bufio.Writer
	random  *rand.Rand
	waiting [][]byte
	rows    int
}

func (f *csvFile) row(format string, args ...any) {
	f.rows++
	switch {
	case f.random == nil:
		fmt.Fprintf(f.out, format, args...)
	case len(f.waiting) < shuffleWindow:
		f.waiting = append(f.waiting, fmt.Appendf(nil, format, args...))
	default:
		slot := &f.waiting[f.random.IntN(shuffleWindow)]
		_, _ = f.out.Write(*slot) // Flush reports errors
		*slot = fmt.Appendf((*slot)[:0], format, args...)
	}
}

func (f *csvFile) close() error {
	for len(f.waiting) > 0 {
		i, last := f.random.IntN(len(f.waiting)), len(f.waiting)-1
		_, _ = f.out.Write(f.waiting[i]) // Flush reports errors
		f.waiting[i], f.waiting = f.waiting[last], f.waiting[:last]
	}
	return errors.Join(f.out.Flush(), f.file.Close())
}

type files struct{ agents, hip, rccl, markers, kernels, copies csvFile }

func createFiles(dir string, shuffled bool) (*files, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	all := new(files)
	for i, f := range []struct {
		*csvFile
		name, header string
	}{
		{&all.agents, "agent_info", agentInfo},
		{&all.hip, "hip_api_trace", hostHeader},
		{&all.rccl, "rccl_api_trace", hostHeader},
		{&all.markers, "marker_api_trace", hostHeader},
		{&all.kernels, "kernel_trace", kernelHeader},
		{&all.copies, "memory_copy_trace", copyHeader},
	} {
		file, err := os.Create(filepath.Join(dir, "generated_"+f.name+".csv"))
		if err != nil {
			return nil, err // which ends the program
		}
		f.file, f.out = file, bufio.NewWriterSize(file, 1<<20)
		if fmt.Fprintln(f.out, f.header); shuffled {
			f.random = rand.New(rand.NewPCG(2, uint64(i)))
		}
	}
	return all, nil
}

func (f *files) close() error {
	return errors.Join(f.agents.close(), f.hip.close(), f.rccl.close(), f.markers.close(), f.kernels.close(), f.copies.close())
}
