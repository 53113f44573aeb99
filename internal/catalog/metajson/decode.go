package metajson

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strings"
	"unicode/utf8"

	"github.com/timeloom/timeloom/codec"
)

// Decode returns nil, bool, int64, float64, string, []any or map[string]any. An integer beyond int64 is a json.Number.
func Decode(text string) (any, error) {
	value, err := codec.JSON{}.Unmarshal([]byte(text))
	return plain(value), err
}

func plain(value any) any {
	switch v := value.(type) {
	case uint64, *big.Int:
		return json.Number(fmt.Sprint(v))
	case string:
		if !utf8.ValidString(v) {
			return validText(v)
		}
	case []any:
		for i, item := range v {
			v[i] = plain(item)
		}
	case codec.Object:
		members := make(map[string]any, len(v))
		for _, member := range v {
			members[validText(member.Key)] = plain(member.Value)
		}
		return members
	}
	return value
}

// validText replaces half a surrogate pair, which Python's text may hold and UTF-8 may not.
func validText(text string) string { return strings.ToValidUTF8(text, "\ufffd") }
