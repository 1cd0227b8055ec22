package compare

import (
	"regexp"
	"strings"
)

var (
	// digitGroups finds digits as people type a card's. It takes escapes and fractions too, only so that
	// their digits start no match.
	digitGroups = regexp.MustCompile(`%[[:xdigit:]]{2}|\d\.\d+|\d{3,}(?:(?:[ +\x{a0}-]|%20)\d{3,})*`)
	groupBreak  = regexp.MustCompile(`[ +\x{a0}-]|%20`)
)

// hideCards returns s without payment card numbers, whatever they are called.
func hideCards(s string) string {
	const shortest, longest = 13, 19
	return digitGroups.ReplaceAllStringFunc(s, func(run string) string {
		if len(run) < shortest || strings.Contains(run, ".") {
			return run
		}
		// A year or a security code may stand right beside the number.
		groups := groupBreak.Split(run, -1)
		for first := range groups {
			for last := first; last < len(groups); last++ {
				digits := strings.Join(groups[first:last+1], "")
				if len(digits) > longest {
					break
				}
				if len(digits) >= shortest && isCard(digits) {
					return redacted
				}
			}
		}
		return run
	})
}

// isCard applies Luhn's check, which one number in ten passes by chance. The first digit spares
// times in milliseconds, and most ids that are made from them.
func isCard(digits string) bool {
	sum := 0
	for i := range len(digits) {
		digit := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			digit = 2*digit%10 + digit/5
		}
		sum += digit
	}
	return sum%10 == 0 && digits[0] >= '2' && digits[0] <= '6'
}
