package report

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

// statement matches KEYWORD(value) or KEYWORD('value'), and any separator after it.
var statement = regexp.MustCompile(`^([A-Za-z]+)\s*\(\s*(?:'((?:[^']|'')*)'|([^()']*?))\s*\)[\s,]*`)

// ReadControl applies control statements in the manner of CSQ1LOGP. A line may have several, and a * where one would
// start makes the rest of the line a comment.
func (o *Options) ReadControl(text string) error {
	for n, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		for line = strings.TrimSpace(line); line != "" && line[0] != '*' && line != "/*"; {
			parts := statement.FindStringSubmatch(line)
			if parts == nil {
				return fmt.Errorf("line %d: at %.40q: want KEYWORD(value)", n+1, line)
			}
			if err := o.Set(parts[1], strings.ReplaceAll(parts[2], "''", "'")+parts[3]); err != nil {
				return fmt.Errorf("line %d: %.40s: %w", n+1, parts[1], err)
			}
			line = line[len(parts[0]):]
		}
	}
	return nil
}

// Set applies one control statement. Its keyword may be in any letter case.
func (o *Options) Set(keyword, value string) (err error) {
	if value == "" {
		return errors.New("want a value")
	}
	switch strings.ToUpper(keyword) {
	case "RBASTART", "STARTRBA", "ST":
		err = setBound(&o.RBAStart, value, rba.Parse, 0)
	case "RBAEND", "ENDRBA", "EN":
		err = setBound(&o.RBAEnd, value, rba.Parse, 1)
	case "LRSNSTART", "STARTLRSN", "STRTLRSN", "LRSNSTRT":
		err = setBound(&o.LRSNStart, value, rba.ParseLRSN, 0)
	case "LRSNEND", "ENDLRSN":
		err = setBound(&o.LRSNEnd, value, rba.ParseLRSN, 1)
	case "SINCE":
		err = setBound(&o.LRSNStart, value, parseTime, 0)
	case "UNTIL":
		err = setBound(&o.LRSNEnd, value, ParseUntil, 1)
	case "URID":
		err = add(&o.URIDs, value, rba.Parse)
	case "PAGESET":
		err = add(&o.PageSets, value, parsePageSet)
	case "TYPE":
		err = add(&o.Types, value, parseType)
	case "DATA":
		err = add(&o.Data, value, parseData)
	case "RM":
		o.Managers = append(o.Managers, value)
	case "QUEUE":
		o.Queues = append(o.Queues, value)
	case "TABLE":
		o.Tables = append(o.Tables, value)
	case "MSGID":
		o.MessageIDs = append(o.MessageIDs, value)
	case "SUMMARY":
		var n int
		n, err = choose(value, "NO", "YES", "ONLY")
		o.Summary = Summary(n)
	case "EXTRACT":
		var n int
		n, err = choose(value, "NO", "YES")
		o.Extract = n == 1
	case "DECOMPRESS":
		var n int
		n, err = choose(value, "YES", "NO")
		o.Stored = n == 1
	default:
		return errors.New("unknown keyword; want RBASTART, RBAEND, LRSNSTART, LRSNEND, SINCE, UNTIL, URID, PAGESET, " +
			"RM, TYPE, DATA, QUEUE, TABLE, MSGID, SUMMARY, EXTRACT or DECOMPRESS")
	}
	if err == nil && (o.RBAEnd != 0 && o.RBAEnd < o.RBAStart || o.LRSNEnd != 0 && o.LRSNEnd < o.LRSNStart) {
		return errors.New("the range ends before it starts")
	}
	return err
}

// setBound raises the value to least, so that an end of 0 is not taken for none.
func setBound[T ~uint64](bound *T, value string, parse func(string) (T, error), least T) error {
	if *bound != 0 {
		return errors.New("that end of the range has been given already")
	}
	n, err := parse(value)
	*bound = max(n, least)
	return err
}

func add[T any](list *[]T, value string, parse func(string) (T, error)) error {
	v, err := parse(value)
	if err == nil {
		*list = append(*list, v)
	}
	return err
}

func choose(value string, words ...string) (int, error) {
	if i := slices.Index(words, strings.ToUpper(value)); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("%.40q: want one of %s", value, strings.Join(words, ", "))
}

func parseType(value string) (logmgr.RecordType, error) {
	var names []string
	for t := logmgr.TypePlain; t <= logmgr.TypeStructure; t++ {
		names = append(names, t.String())
	}
	i, err := choose(value, names...)
	return logmgr.TypePlain + logmgr.RecordType(i), err
}

func parsePageSet(value string) (int, error) {
	if n, err := strconv.Atoi(value); err == nil && 0 <= n && n < pageSets {
		return n, nil
	}
	return 0, fmt.Errorf("%.40q is not a page set: want 0 to 99", value)
}

func parseData(value string) ([]byte, error) {
	if data, err := hex.DecodeString(value); err == nil {
		return data, nil
	}
	return nil, fmt.Errorf("%.40q: want pairs of hexadecimal digits", value)
}
