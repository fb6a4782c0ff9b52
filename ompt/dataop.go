package ompt

import "github.com/stateline-go/stateline/callstack"

var directions = map[*construct]string{
	cCopyToDevice: "HOST_TO_DEVICE", cCopyFromDevice: "DEVICE_TO_HOST", cCopyBetweenDevices: "DEVICE_TO_DEVICE",
}

func (p *process) dataOperation(typ DataOpType, source, dest int, target, id ID, bytes uint64, code *Location) operation {
	c, device := p.dataConstruct(typ, source, dest), typ.device(source, dest)
	args := []callstack.Arg{c.arg}
	if bytes > 0 || c.category == callstack.Copy { // a delete does not say how much
		args = append(args, number("bytes", bytes))
	}
	if direction, ok := directions[c]; ok {
		args = append(args, text("direction", direction))
	}
	switch c {
	case cCopyBetweenDevices:
		device, args = source, append(args, number("to_device", dest))
	case cDataOp:
		args = append(args, text("kind", typ.String()))
	}
	return operation{c, device, target, id, code, args}
}

// dataConstruct tells a copy's direction by its two devices, where its type does not:
// LLVM calls a copy between devices "from device", and OpenMP 6.0 calls all "transfer".
func (p *process) dataConstruct(typ DataOpType, source, dest int) *construct {
	switch op := typ.synchronous(); op {
	case DataAlloc, DataToDevice:
		if dest >= 0 {
			p.device(dest).known = true
		}
		if p.hostIsDevice = p.hostIsDevice || p.isDevice(source); op == DataAlloc {
			return cAlloc
		}
		return cCopyToDevice
	case DataFromDevice:
		if p.isDevice(dest) && !p.hostIsDevice {
			return cCopyBetweenDevices
		}
		return cCopyFromDevice
	case DataTransfer, DataTransferRect:
		switch {
		case p.isDevice(source) && p.isDevice(dest):
			return cCopyBetweenDevices
		case source == dest: // within the host
		case typ.device(source, dest) == source:
			return cCopyFromDevice
		default:
			return cCopyToDevice
		}
	case DataMemset:
		return cMemset
	case DataDelete:
		return cDelete
	}
	return cDataOp
}

func (p *process) isDevice(number int) bool {
	d := p.devices.All[number]
	return d != nil && d.known
}
