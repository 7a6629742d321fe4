package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// The chart's layout, in pixels.
const (
	chartWidth = 860
	lineHeight = 24
	peerColumn = 250
	plotLeft   = 430
	plotRight  = 810
	plotTop    = 56
)

// chart draws one bar for each summary, from 1 to its mean, with a line over its
// range. The scale is logarithmic, so that half as fast is as long as twice as fast.
func chart(summaries []summary) string {
	lowest, highest := -1.0, 1.0 // As powers of two.
	for _, s := range summaries {
		lowest, highest = min(lowest, math.Floor(math.Log2(s.least))), max(highest, math.Ceil(math.Log2(s.most)))
	}
	x := func(ratio float64) float64 {
		return plotLeft + (math.Log2(ratio)-lowest)/(highest-lowest)*(plotRight-plotLeft)
	}
	bottom := plotTop + lineHeight*len(summaries)

	var svg strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">`, chartWidth, bottom+12)
	draw(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	draw(`<text x="10" y="22" font-size="15" font-weight="bold">Times as fast as each alternative</text>`)
	for power := lowest; power <= highest; power++ {
		ratio := math.Exp2(power)
		draw(`<path d="M%.1f %dV%d" stroke="#ddd"/>`, x(ratio), plotTop-4, bottom)
		draw(`<text x="%.1f" y="%d" text-anchor="middle" fill="#555">%g×</text>`, x(ratio), plotTop-10, ratio)
	}
	for i, s := range summaries {
		middle := plotTop + lineHeight*i + lineHeight/2
		if i == 0 || s.title != summaries[i-1].title {
			draw(`<text x="10" y="%d">%s</text>`, middle+4, html.EscapeString(s.title))
		}
		draw(`<text x="%d" y="%d" fill="#555">%s</text>`, peerColumn, middle+4, html.EscapeString(s.peer))
		colour := "#5b9bd5"
		if s.mean < 1 {
			colour = "#e69138"
		}
		draw(`<path d="M%.1f %dH%.1f" stroke="%s" stroke-width="14"/>`, x(1), middle, x(s.mean), colour)
		draw(`<path d="M%.1f %dH%.1f" stroke="#222"/>`, x(s.least), middle, x(s.most))
		draw(`<text x="%.1f" y="%d">%s×</text>`, x(max(s.most, 1))+6, middle+4, times(s.mean))
	}
	draw(`<path d="M%.1f %dV%d" stroke="#222"/>`, x(1), plotTop-4, bottom)
	draw(`</svg>`)
	return svg.String()
}
