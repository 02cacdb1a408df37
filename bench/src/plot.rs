//! A few lines on two axes, as SVG.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;

const COLORS: [RGBColor; 3] =
    [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(110, 110, 110)];

pub(crate) struct Plot {
    pub(crate) x: &'static str,
    pub(crate) y: &'static str,
    pub(crate) lines: Vec<(&'static str, Vec<(f64, f64)>)>,
}

impl Plot {
    pub(crate) fn draw(&self, path: &Path) -> Result<()> {
        let points = self.lines.iter().flat_map(|(_, points)| points);
        let (right, top) =
            points.fold((1.0, 1.0), |(right, top), &(x, y)| (x.max(right), y.max(top)));
        let area = SVGBackend::new(path, (640, 320)).into_drawing_area();
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .margin(16)
            .x_label_area_size(44)
            .y_label_area_size(56)
            .build_cartesian_2d(0.0..right * 1.02, 0.0..top * 1.3)?;
        let (whole, font) = (|value: &f64| format!("{value:.0}"), ("sans-serif", 16));
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0).bold_line_style(BLACK.mix(0.1)).label_style(font).y_labels(6);
        mesh.x_desc(self.x)
            .y_desc(self.y)
            .x_label_formatter(&whole)
            .y_label_formatter(&whole)
            .draw()?;
        for ((name, points), color) in self.lines.iter().zip(COLORS) {
            let style = color.filled().stroke_width(2);
            chart
                .draw_series(LineSeries::new(points.clone(), style).point_size(3))?
                .label(*name)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        let mut legend = chart.configure_series_labels();
        legend
            .position(SeriesLabelPosition::UpperMiddle)
            .background_style(WHITE)
            .label_font(font)
            .draw()?;
        Ok(area.present()?)
    }
}
