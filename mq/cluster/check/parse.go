package check

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A session is a stretch of input that came from one queue manager, as far as its layout tells.
type session struct {
	source string
	banner string // runmqsc's, in any language
	prefix string // the command prefix on z/OS
	local  string // the name of the queue manager, if it is stated
}

// A listing is the answer to one command.
type listing struct {
	*session
	filter
	echoed   bool
	answered bool
	promised int // the number of entries that z/OS announced
	entries  []Entry
	damage   string // the first thing that could not be read
}

// A block is a run of attributes, which may turn out to be an entry.
type block struct {
	Entry
	line    int
	headed  bool // by a message that only entries have
	foreign bool // a cluster queue or topic, which has a CLUSQMGR too
}

// A parser goes by message numbers and keywords, which are the same in every language.
type parser struct {
	scanner
	done      []*listing
	session   *session
	listing   *listing
	block     block
	seen      map[[4]string]bool // the entries of the listing
	inCommand bool
	filtered  bool // some command so far had a filter
}

var (
	messageNumber = regexp.MustCompile(`^(?:AMQ\d{4}|CSQ[A-Z0-9]\d{3})`)
	englishBanner = regexp.MustCompile(`(?i)^ for queue manager +([\w./%]+)\.`)
)

func parse(source, text string) []*listing {
	p := parser{scanner: newScanner(text), session: &session{source: source}, listing: &listing{}}
	for previous, word := "", p.word(); word != ""; previous, word = word, p.word() {
		switch {
		case word == "CLUSQMGR" && (previous == "DIS" || previous == "DISPLAY") && p.opens(true):
			p.endListing()
			p.listing.echoed, p.inCommand = true, true
			p.parameter(word)
		case p.inCommand && word != "CLUSQMGR" && p.opens(true):
			p.parameter(word)
		case p.opens(false):
			p.attribute(word)
		case (strings.HasPrefix(word, "AMQ") || strings.HasPrefix(word, "CSQ")) && messageNumber.MatchString(word):
			p.message(word[:7])
		default:
			p.other(word)
		}
	}
	p.endListing()
	return p.done
}

func (p *parser) parameter(key string) {
	if value, closed := p.value(" "); closed {
		p.listing.restrict(key, value)
	} else {
		p.listing.hidden = allKinds
	}
}

func (p *parser) attribute(key string) {
	p.inCommand = false
	field := p.block.field(key)
	if field != nil && *field != "" { // the heading of the next is missing
		p.endBlock()
	}
	p.block.line = cmp.Or(p.block.line, p.line)
	p.block.foreign = p.block.foreign || key == "QUEUE" || key == "TOPIC"
	at, line := p.at, p.line
	value, closed := p.value("")
	if strings.Contains(value, "(") && strings.Contains(strings.ToUpper(value), "CLUSQMGR(") {
		p.at, p.line, closed = at, line, false // two stray parentheses hold entries between them
	}
	if closed {
		p.block.set(key, value)
	} else if field != nil {
		p.damaged(line, key+"( is not closed")
	}
}

func (p *parser) message(number string) {
	p.endBlock()
	p.inCommand = false
	switch {
	case number == "AMQ8441":
		p.block = block{line: p.line, headed: true}
	case number == "AMQ8147": // nothing matches
		p.listing.answered = true
	case number == "AMQ8135", number == "AMQ8145", number == "AMQ8416", number == "CSQ9023": // refused, cut off, timed out, failed
		if len(p.listing.entries) > 0 || p.listing.echoed && !p.listing.answered {
			p.damaged(p.line, "the command ended with "+number)
		}
		p.endListing()
	case number == "AMQ8118", number == "AMQ8146": // no such queue manager, or it is stopped
		p.startSession()
		p.damaged(p.line, "runmqsc ended with "+number)
		p.endListing()
	case number == "CSQ9022":
		p.endListing()
	case number == "CSQM201", number == "CSQM293", number == "CSQM297", strings.HasPrefix(number, "CSQM4"):
		p.zosMessage(number)
	}
}

func (p *parser) zosMessage(number string) {
	_, after := p.around()
	words := strings.Fields(strings.ToUpper(after))
	// In reclog's own messages, text stands where z/OS has the prefix.
	if len(words) > 0 && words[0] != p.session.prefix && words[0] != "DISPLAY" && words[0] != "NOTHING" && !strings.Contains(words[0], "(") {
		p.startSession().prefix = words[0]
	}
	switch {
	case number == "CSQM297": // nothing matches
		p.listing.answered = true
	case number == "CSQM293" && len(words) > 3 && words[3] == "CLUSQMGR":
		if len(p.listing.entries) > 0 {
			p.endListing()
		}
		p.listing.promised, _ = strconv.Atoi(words[2]) // without a count, there is none to check
	}
}

// other looks at a word that is neither an attribute nor a message number.
func (p *parser) other(word string) {
	switch word {
	case "MQSC", "RUNMQSC":
		p.boundary(word)
	case "GREP", "EGREP", "FINDSTR", "HEAD", "TAIL":
		if before, _ := p.around(); strings.HasSuffix(strings.TrimSpace(before), "|") {
			p.listing.hidden = allKinds
		}
	case ellipsis:
		p.endBlock()
		if len(p.listing.entries) > 0 || p.listing.echoed {
			p.damaged(p.line, "lines were left out")
		}
	default:
		if strings.Trim(word, "0123456789") == "" && strings.HasPrefix(p.rest(), " : ") { // the echo of any command
			p.endListing()
		}
	}
}

// boundary starts a session at a line that runs runmqsc, or that it prints first or last.
func (p *parser) boundary(word string) {
	before, after := p.around()
	if strings.HasPrefix(after, ">") { // a prompt
		return
	}
	s := p.startSession()
	if word == "MQSC" && !strings.HasPrefix(strings.ToLower(after), " command") {
		s.banner = before + after
	}
	if match := englishBanner.FindStringSubmatch(after); match != nil {
		s.local = match[1]
	}
}

// startSession keeps a command that awaits its answer: one typed in a shell comes before the banner.
func (p *parser) startSession() *session {
	p.endBlock()
	if p.listing.answered {
		p.endListing()
	}
	p.session = &session{source: p.session.source}
	return p.session
}

func (p *parser) endBlock() {
	b := p.block
	p.block = block{}
	if !b.headed && (b.foreign || b.Name == "" && b.QMType == "" && !strings.HasPrefix(b.DefType, "CLUS")) {
		return
	}
	if err := b.validate(); err != nil {
		p.damaged(b.line, err.Error())
		return
	}
	identity := [4]string{b.Cluster, b.Name, b.Channel, b.id}
	if p.seen[identity] { // no command shows an entry twice
		p.endListing()
	}
	if p.seen == nil {
		p.seen = map[[4]string]bool{}
	}
	p.seen[identity] = true
	b.DefType, b.QMType = cmp.Or(b.DefType, p.listing.implied.DefType), cmp.Or(b.QMType, p.listing.implied.QMType)
	p.listing.entries, p.listing.answered = append(p.listing.entries, b.Entry), true
}

func (p *parser) endListing() {
	p.endBlock()
	l := p.listing
	if len(l.entries) < l.promised {
		p.damaged(p.line, fmt.Sprintf("%d entries were announced, and %d follow", l.promised, len(l.entries)))
	}
	if !l.echoed && p.filtered { // it may be more of the answer to an earlier command
		l.hidden = allKinds
	}
	p.filtered = p.filtered || l.filter != filter{}
	l.session = p.session
	// A command with no answer proves nothing, and an answer with neither command nor entries may be to any command.
	if len(l.entries) > 0 || l.damage != "" || l.answered && l.echoed {
		p.done = append(p.done, l)
	}
	p.listing, p.seen, p.inCommand = &listing{}, nil, false
}

func (p *parser) damaged(line int, reason string) {
	if p.listing.damage == "" {
		p.listing.damage, p.listing.answered = fmt.Sprintf("line %d of %s: %s", line, p.session.source, reason), true
	}
}
