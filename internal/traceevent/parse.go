package traceevent

// eventDepth counts the file's object, the event array and the event.
const eventDepth = 3

// event reads into e the object whose opening brace is at i.
func (s *scanner) event(i int, e *Event) int {
	*e = Event{}
	s.badText, s.badEscape, s.badValue = false, false, false
	args, scratch := len(s.args), len(s.scratch)
	key, c, i := s.member(i+1, true)
	for key != nil {
		at, isName := i, c == '"' && string(key) == "name"
		switch {
		case c == '{' && string(key) == "args":
			i = s.arguments(i, args+MaxArgs)
		case c == '{' && string(key) == "id2":
			i = s.id2(i, e)
		default:
			var text []byte
			text, _, i = s.value(c, i, eventDepth)
			if string(key) != "args" {
				e.set(key, text)
			} else if len(text) > 0 && len(s.args) == args { // not an object, but worth keeping
				s.args = append(s.args, Arg{Key: key, Text: text, Kind: String})
			}
		}
		if i < 0 {
			break
		}
		if key, c, i = s.member(i, false); i == invalid && isName {
			if e.Name, i = s.salvage(at, endOfName()); i >= 0 {
				key, c, i = s.member(i, false)
			}
		}
	}
	if i < 0 {
		s.args, s.scratch = s.args[:args], s.scratch[:scratch]
	}
	e.Args = s.args[args:]
	return i
}

func (e *Event) set(key, text []byte) {
	switch string(key) {
	case "ph":
		e.Phase = letter(text)
	case "ts":
		e.Time, e.HasTime = Nanoseconds(text)
	case "dur":
		e.Duration, e.HasDuration = Nanoseconds(text)
		e.BadDuration = !e.HasDuration && len(text) > 0
	case "name":
		e.Name = text
	case "cat":
		e.Category = text
	case "pid":
		e.PID = whole(text)
	case "tid":
		e.TID = whole(text)
	case "id":
		e.ID = whole(text)
	case "scope":
		e.Scope = text
	case "s":
		e.InstantScope = letter(text)
	case "bp":
		e.BindEnclosing = letter(text) == 'e'
	case "bind_id":
		e.BindID = whole(text)
	case "flow_in":
		e.FlowIn = string(text) == "true" || string(text) == "1"
	case "flow_out":
		e.FlowOut = string(text) == "true" || string(text) == "1"
	}
}

// whole turns 7.0, which is how a data frame writes an id back, into 7.
func whole(text []byte) []byte {
	if n := len(text) - 2; n > 0 && text[n] == '.' && text[n+1] == '0' {
		if _, ok := Int(text[:n]); ok {
			return text[:n]
		}
	}
	return text
}

func letter(text []byte) byte {
	if len(text) != 1 {
		return 0
	}
	return text[0]
}

func (s *scanner) arguments(i, limit int) int {
	key, c, i := s.member(i+1, true)
	for key != nil {
		if len(s.args) == limit {
			s.faultAt = i
			return tooMany
		}
		at, arg := i, Arg{Key: key}
		if arg.Text, arg.Kind, i = s.value(c, i, eventDepth+1); i >= 0 {
			key, c, i = s.member(i, false)
		}
		if i == invalid {
			if arg, i = s.salvageArg(arg.Key, at); i >= 0 {
				key, c, i = s.member(i, false)
			}
		}
		if i < 0 {
			break
		}
		s.args = append(s.args, arg)
	}
	return i
}

func (s *scanner) id2(i int, e *Event) int {
	key, c, i := s.member(i+1, true)
	for ; key != nil; key, c, i = s.member(i, false) {
		if e.ID, _, i = s.value(c, i, eventDepth+1); i < 0 {
			break
		}
		e.Local = string(key) == "local"
	}
	return i
}
