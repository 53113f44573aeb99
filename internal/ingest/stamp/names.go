package stamp

import "strings"

// monthNames holds the months in English, German, French, Spanish, Italian, Portuguese and Dutch, with every
// abbreviation of three letters or more that fits only one month.
var monthNames = func() map[string]int {
	spellings := [...]string{
		"january januar jänner janvier enero gennaio janeiro januari",
		"february februar février fevrier febrero febbraio fevereiro februari",
		"march märz mrz mär mars marzo março maart mrt",
		"april avril abril aprile",
		"may mai mayo maggio maio mei",
		"june juni juin junio giugno junho",
		"july juli juillet julio luglio julho",
		"august août aout agosto augustus",
		"september septembre septiembre settembre setembro",
		"october oktober octobre octubre ottobre outubro",
		"november novembre noviembre novembro",
		"december dezember décembre decembre diciembre dicembre dezembro",
	}
	names := map[string]int{}
	for i, line := range spellings {
		for name := range strings.FieldsSeq(line) {
			letters := []rune(name)
			for n := 3; n <= len(letters); n++ {
				if month, seen := names[string(letters[:n])]; seen && month != i+1 {
					names[string(letters[:n])] = 0
				} else {
					names[string(letters[:n])] = i + 1
				}
			}
		}
	}
	return names
}()

// fillers are the words of a date that add nothing to it.
var fillers = func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(`monday tuesday wednesday thursday friday saturday sunday
		mon tue tues wed thu thur thurs fri sat sun montag dienstag mittwoch donnerstag freitag samstag sonntag
		st nd rd th of at de uhr 年 月 日 년 월 일`) {
		words[word] = true
	}
	return words
}()

// zoneMinutes holds the abbreviations that are in wide use with one meaning. CST, IST and BST have several.
var zoneMinutes = map[string]int64{
	"WET": 0, "WEST": 60, "CET": 60, "CEST": 120, "MEZ": 60, "MESZ": 120, "EET": 120, "EEST": 180, "MSK": 180,
	"EST": -300, "EDT": -240, "CDT": -300, "MST": -420, "MDT": -360, "PST": -480, "PDT": -420,
	"AKST": -540, "AKDT": -480, "HST": -600, "JST": 540, "KST": 540, "HKT": 480, "SGT": 480, "SAST": 120,
	"AEST": 600, "AEDT": 660, "ACST": 570, "ACDT": 630, "AWST": 480, "NZST": 720, "NZDT": 780,
}

func isZoneName(word []byte) bool {
	_, ok := zoneMinutes[string(word)]
	return ok
}
