// Package humanize spells counts, sizes and times for people to read.
//
// Rounding never turns a small loss into 0% or 100%. It writes English, whatever the locale.
package humanize

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/cdclab/cdclab/internal/change"
)

// Count groups the digits of n: 19,959.
func Count[N ~int | ~int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Plural counts a noun that takes an s: 1 row, 2 rows.
func Plural[N ~int | ~int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Percent gives part of whole to one decimal. It says 100% or 0% only when that is exact.
func Percent(part, whole int64) string {
	switch {
	case whole == 0:
		return "-"
	case part == whole:
		return "100%"
	case part == 0:
		return "0%"
	}
	percent := 100 * float64(part) / float64(whole)
	switch {
	case percent < 0.05:
		return "<0.1%"
	case 99.95 <= percent && percent < 100:
		return ">99.9%"
	}
	return fmt.Sprintf("%.1f%%", percent)
}

// Bytes gives a size in PostgreSQL's units: 8.1 MB.
func Bytes(n int64) string {
	if n < 1024 {
		return Count(n) + " B"
	}
	power := min(int(math.Log2(float64(n)))/10, 4)
	return fmt.Sprintf("%.1f %cB", float64(n)/math.Pow(1024, float64(power)), " kMGT"[power])
}

// Duration spells a length of time exactly, as a person would and as a scenario does:
// 200ms, 1m, 1h30m, 24h, 7d.
func Duration[D time.Duration | change.Seconds](length D) string {
	const day = 24 * time.Hour
	d := time.Duration(length)
	if d.Abs() < time.Second {
		return strings.Replace(d.String(), "µ", "u", 1)
	}
	var text []byte
	if d < 0 {
		text, d = append(text, '-'), d.Abs()
	}
	take := func(unit time.Duration, name byte) {
		if d >= unit {
			text = append(strconv.AppendInt(text, int64(d/unit), 10), name)
			d %= unit
		}
	}
	if d >= 2*day {
		take(day, 'd')
	}
	take(time.Hour, 'h')
	take(time.Minute, 'm')
	if d > 0 {
		text = append(strconv.AppendFloat(text, float64(d)/float64(time.Second), 'f', -1, 64), 's')
	}
	return string(text)
}

// About rounds a measured length of time to what is worth reading: 2m28s, 3.9ms.
func About[D time.Duration | change.Seconds](length D) string {
	switch d := time.Duration(length); {
	case d >= time.Hour:
		return Duration(d.Round(time.Minute))
	case d >= 10*time.Second:
		return Duration(d.Round(time.Second))
	case d >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	case d >= 10*time.Millisecond:
		return d.Round(time.Millisecond).String()
	case d >= 100*time.Microsecond:
		return fmt.Sprintf("%.1fms", d.Seconds()*1000)
	case d > 0:
		return "<0.1ms"
	}
	return "0s"
}

// Clock reads the run's clock like a stopwatch, cut to a multiple of unit:
// 1:10, 2:05:00, -0:01, 0:03.250.
func Clock[D time.Duration | change.Seconds](at D, unit time.Duration) string {
	d, sign := time.Duration(at).Truncate(unit), ""
	if d < 0 {
		d, sign = -d, "-"
	}
	text := fmt.Sprintf("%d:%02d", d/time.Minute, d/time.Second%60)
	if d >= time.Hour {
		text = fmt.Sprintf("%d:%02d:%02d", d/time.Hour, d/time.Minute%60, d/time.Second%60)
	}
	if micros := d % time.Second / time.Microsecond; micros > 0 {
		text += strings.TrimSuffix(fmt.Sprintf(".%06d", micros), "000")
	}
	return sign + text
}

// List joins items as a sentence does: a, b and c.
func List(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// Text makes a user's text safe for one line of a terminal.
func Text(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsGraphic(r), unicode.Is(unicode.Join_Control, r): // Persian and emoji need joiners
			return r
		case unicode.IsSpace(r):
			return ' '
		}
		return unicode.ReplacementChar
	}, text)
}
