package channel

// A State is where an instance of a channel is in its life.
type State string

// The states.
const (
	Inactive     State = "INACTIVE"
	Initializing State = "INITIALIZING"
	Starting     State = "STARTING" // waiting for a slot
	Binding      State = "BINDING"  // connecting, and settling the last batch
	Requesting   State = "REQUESTING"
	Running      State = "RUNNING"
	Paused       State = "PAUSED" // waiting to try a message again
	Stopping     State = "STOPPING"
	Retrying     State = "RETRYING"
	Stopped      State = "STOPPED"
)

// Current reports whether the state counts against [Limits].Current.
func (s State) Current() bool { return s != Inactive }

// Active reports whether an instance in the state is at work. All of these but Initializing have a slot.
func (s State) Active() bool { return s != Inactive && s != Starting && s != Retrying && s != Stopped }

type input uint8

const (
	start   input = iota // a command, a trigger, a partner or a retry
	queueUp              // it was started here, and is no requester
	getSlot
	request
	bind
	pause
	resume
	end // an error, a stop, or the disconnect interval
	retry
	halt
	retire
)

// transitions is the whole state machine. An input that a state has no row for changes nothing.
var transitions = map[State]map[input]State{
	Inactive:     {start: Initializing, halt: Stopped},
	Initializing: {queueUp: Starting, getSlot: Binding, end: Stopping},
	Starting:     {getSlot: Binding, halt: Stopped, retire: Inactive},
	Binding:      {request: Requesting, bind: Running, end: Stopping},
	Requesting:   {bind: Running, end: Stopping},
	Running:      {pause: Paused, end: Stopping},
	Paused:       {resume: Running, end: Stopping},
	Stopping:     {retry: Retrying, halt: Stopped, retire: Inactive},
	Retrying:     {start: Initializing, halt: Stopped, retire: Inactive},
	Stopped:      {start: Initializing, retire: Inactive},
}

// A Substate is what an active instance is doing.
type Substate string

// The substates.
const (
	Connecting  Substate = "NETCONNECT"
	Resyncing   Substate = "RESYNCH"
	Sending     Substate = "SEND"
	Receiving   Substate = "RECEIVE"
	Getting     Substate = "MQGET"
	Putting     Substate = "MQPUT"
	EndingBatch Substate = "ENDBATCH"
)
