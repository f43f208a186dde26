package check

import (
	"cmp"
	"slices"
	"strings"
)

// receivers returns the queue managers that the listing shows as local: one, if it is whole and all of a piece.
func (l *listing) receivers() (names []string) {
	for i := range l.entries {
		if e := &l.entries[i]; e.DefType == receiver && len(names) < 2 && !slices.Contains(names, e.Name) {
			names = append(names, e.Name)
		}
	}
	return names
}

// owners has the clues to where a listing with no CLUSRCVR entry was made. A clue that points two ways holds "".
type owners struct {
	bySession          map[*session]string
	byPrefix, bySource map[string]string
	known              map[string]bool
}

func findOwners(listings []*listing) owners {
	o := owners{map[*session]string{}, map[string]string{}, map[string]string{}, map[string]bool{}}
	for _, l := range listings {
		for _, name := range l.receivers() {
			point(o.bySession, l.session, name)
			point(o.byPrefix, l.prefix, name)
			point(o.bySource, l.source, name)
			o.known[name] = true
		}
	}
	return o
}

func point[K comparable](clues map[K]string, clue K, name string) {
	if earlier, ok := clues[clue]; ok && earlier != name {
		name = ""
	}
	clues[clue] = name
}

// of returns the queue manager on which a listing was made, or "" if that cannot be told.
func (o owners) of(l *listing) string {
	if names := l.receivers(); len(names) > 0 {
		return names[0]
	} else if name := cmp.Or(o.bySession[l.session], l.local); name != "" {
		return name
	}
	switch {
	case l.prefix != "":
		return o.byPrefix[l.prefix]
	case l.banner == "":
		return o.bySource[l.source]
	}
	for word := range strings.FieldsSeq(l.banner) {
		if name := strings.Trim(word, `.。'"`); o.known[name] {
			return name
		}
	}
	return ""
}
