package mqsc

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Generic reports whether a name stands for all that start as it does.
func Generic(name string) bool { return strings.HasSuffix(name, "*") }

// Match reports whether name is the pattern or, if that is generic, one that it stands for.
func Match(pattern, name string) bool {
	if prefix, generic := strings.CutSuffix(pattern, "*"); generic {
		return strings.HasPrefix(name, prefix)
	}
	return name == pattern
}

// The orders of an attribute to an operand, among "<=>", that each operator accepts.
var orders = map[string]string{"EQ": "=", "NE": "<>", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}

// Where returns the test of an attribute's value that an operator and its operand make.
func Where(operator, operand string, numeric bool) (func(value string) bool, error) {
	accepted, ordered := orders[operator]
	number, notNumber := strconv.ParseInt(operand, 10, 64)
	switch like := operator == "LK"; {
	case !ordered && !like && operator != "NL":
		return nil, fmt.Errorf("%s is not an operator; want EQ, NE, LT, LE, GT, GE, LK or NL", operator)
	case !ordered && numeric:
		return nil, errors.New("LK and NL are for text, and this is a number")
	case !ordered:
		return func(value string) bool { return Match(operand, value) == like }, nil
	case numeric && notNumber != nil:
		return nil, fmt.Errorf("%s is not a number", operand)
	case Generic(operand):
		return nil, fmt.Errorf("%s is generic, so it needs LK or NL", operand)
	}
	return func(value string) bool {
		order := strings.Compare(value, operand)
		if n, err := strconv.ParseInt(value, 10, 64); numeric && err == nil {
			order = cmp.Compare(n, number)
		}
		return strings.IndexByte(accepted, "<=>"[order+1]) >= 0
	}, nil
}
