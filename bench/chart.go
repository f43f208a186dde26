package main

import (
	"bytes"
	"cmp"
	"fmt"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A bar is reclog's ratio in one cell: to the best peer, or to the device where no peer ran.
type bar struct {
	label string
	rival *entry
}

func (r *report) bars() (bars []bar) {
	for _, s := range r.Suites {
		for _, c := range s.Cells {
			if rival := cmp.Or(c.bestPeer(), c.device()); rival != nil {
				bars = append(bars, bar{s.Name + "  " + c.String(), rival})
			}
		}
	}
	slices.Reverse(bars) // the plot's rows count upwards
	return bars
}

// chart draws, as SVG, a bar for each cell, with a whisker for the range of its rounds.
func (r *report) chart() ([]byte, error) {
	p := plot.New()
	p.Title.Text = fmt.Sprintf("reclog against the best rival in each cell (%s)", r.System)
	p.Title.Padding = 8
	p.X.Label.Text = "reclog's rate over the rival's: median and range of the paired rounds"
	bars := r.bars()
	var labels []string
	for row, b := range bars {
		labels = append(labels, b.label)
		if err := b.addTo(p, float64(row)); err != nil {
			return nil, err
		}
	}
	level, err := plotter.NewLine(plotter.XYs{{X: 1, Y: -0.6}, {X: 1, Y: float64(len(bars)) - 0.4}})
	if err != nil {
		return nil, err
	}
	level.Dashes = []vg.Length{3, 3}
	p.Add(level)
	p.X.Min = 0
	if len(labels) > 0 {
		p.NominalY(labels...)
	}
	const margin = 10
	canvas, err := draw.NewFormattedCanvas(640, vg.Length(100+18*len(bars)), "svg")
	if err != nil {
		return nil, err
	}
	p.Draw(draw.Crop(draw.New(canvas), margin, -margin, margin, -margin))
	var out bytes.Buffer
	_, err = canvas.WriteTo(&out)
	return out.Bytes(), err
}

func (b bar) addTo(p *plot.Plot, row float64) error {
	r := b.rival.Ratio
	body, err := plotter.NewBarChart(plotter.Values{r.Median}, 12)
	if err != nil {
		return err
	}
	body.Horizontal, body.XMin, body.LineStyle.Width = true, row, 0
	body.Color = color.RGBA{R: 0x6b, G: 0xa3, B: 0xd6, A: 0xff}
	if b.rival.Name == deviceName {
		body.Color = color.Gray{Y: 0xbb}
	}
	whisker, err := plotter.NewLine(plotter.XYs{{X: r.Min, Y: row}, {X: r.Max, Y: row}})
	if err != nil {
		return err
	}
	caption, err := plotter.NewLabels(plotter.XYLabels{
		XYs:    plotter.XYs{{X: max(r.Max, 1), Y: row}},
		Labels: []string{fmt.Sprintf("%.2fx %s", r.Median, b.rival.Name)},
	})
	if err != nil {
		return err
	}
	caption.Offset = vg.Point{X: 5, Y: -3}
	p.Add(body, whisker, caption)
	return nil
}
