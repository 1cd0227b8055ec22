package load

import (
	"math"
	"slices"
)

// The plot's edges within a chart's view box, which page.html sets to 480 by 250.
const plotLeft, plotRight, plotTop, plotBottom = 62.0, 456.0, 10.0, 206.0

// A chart is lines over two axes. Its coordinates are values until layOut makes them positions.
type chart struct {
	Title, XLabel  string
	Lines          []line
	XTicks, YTicks []axisTick
}

type line struct {
	Name   string
	Colour int
	Points []point
	// Dots marks each point. Loose leaves them unjoined.
	Dots, Loose bool
}

type point struct {
	X, Y float64
	Hint string
}

type axisTick struct {
	At    float64
	Label string
}

// layOut adds the ticks that the chart lacks and scales it to the plot. Both axes start at zero,
// so that a small difference looks small. It reports whether there is anything to draw.
func (c *chart) layOut() bool {
	c.Lines = slices.DeleteFunc(c.Lines, func(l line) bool { return len(l.Points) == 0 })
	var most point
	for _, l := range c.Lines {
		for _, p := range l.Points {
			most.X, most.Y = max(most.X, p.X), max(most.Y, p.Y)
		}
	}
	if most.X == 0 || most.Y == 0 {
		return false
	}
	if c.XTicks == nil {
		c.XTicks = roundTicks(most.X)
	}
	c.YTicks = roundTicks(most.Y)
	x, y := scale(c.XTicks, plotLeft, plotRight), scale(c.YTicks, plotBottom, plotTop)
	for _, l := range c.Lines {
		for i, p := range l.Points {
			l.Points[i] = point{x(p.X), y(p.Y), p.Hint}
		}
	}
	return true
}

// scale moves the ticks to between two positions, and returns the function that did.
func scale(ticks []axisTick, from, to float64) func(float64) float64 {
	last := ticks[len(ticks)-1].At
	position := func(v float64) float64 { return math.Round(10*(from+v/last*(to-from))) / 10 }
	for i := range ticks {
		ticks[i].At = position(ticks[i].At)
	}
	return position
}

// roundTicks steps from 0 to at least most, by 1, 2 or 5 times a power of ten.
func roundTicks(most float64) (ticks []axisTick) {
	const steps = 6
	power := math.Pow(10, math.Floor(math.Log10(most/steps)))
	factors := []float64{1, 2, 5, 10}
	step := power * factors[slices.IndexFunc(factors, func(f float64) bool { return f == 10 || f*power*steps >= most })]
	for i := range int(math.Ceil(most/step)) + 1 {
		ticks = append(ticks, axisTick{float64(i) * step, number(float64(i) * step)})
	}
	return ticks
}
