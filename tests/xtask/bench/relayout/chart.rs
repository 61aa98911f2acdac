//! Draws the rows as an SVG: a panel of bars for each, on a scale of its own.

use std::fmt::{self, Write};

use super::results::Row;

const PANEL_WIDTH: usize = 440;
const PANEL_HEIGHT: usize = 180;
const HEADING: usize = 44;
const LABELS: usize = 148;
const LONGEST_BAR: f64 = 240.0;
const BAR_PITCH: usize = 20;

pub fn draw(rows: &[Row]) -> Result<String, fmt::Error> {
    let (width, height) = (
        2 * PANEL_WIDTH,
        HEADING + rows.len().div_ceil(2) * PANEL_HEIGHT,
    );
    let mut svg = String::new();
    writeln!(
        svg,
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#1f2328">
<rect width="100%" height="100%" fill="#fff"/>
<text x="16" y="26" font-size="16" font-weight="bold">Relayout on one thread, in GB/s. Longer is faster; each panel has its own scale.</text>"##
    )?;
    for (index, row) in rows.iter().enumerate() {
        let (x, y) = (index % 2 * PANEL_WIDTH, HEADING + index / 2 * PANEL_HEIGHT);
        writeln!(svg, r#"<g transform="translate({x} {y})">"#)?;
        panel(&mut svg, row)?;
        writeln!(svg, "</g>")?;
    }
    writeln!(svg, "</svg>")?;
    Ok(svg)
}

fn panel(svg: &mut String, row: &Row) -> fmt::Result {
    let mut bars = vec![("dlport", row.ours, r##"fill="#0969da""##)];
    bars.extend(
        row.peers
            .iter()
            .map(|(name, rate)| (name.as_str(), *rate, r##"fill="#8c959f""##)),
    );
    bars.sort_by(|a, b| b.1.total_cmp(&a.1));
    bars.insert(
        0,
        ("memcpy", row.memcpy, r##"fill="none" stroke="#8c959f""##),
    );
    let fastest = bars.iter().map(|bar| bar.1).fold(0.0, f64::max);

    writeln!(
        svg,
        r#"<text x="16" y="16" font-size="13" font-weight="bold">{}</text>"#,
        row.work
    )?;
    for (index, (name, rate, paint)) in bars.into_iter().enumerate() {
        let (top, length) = (26 + index * BAR_PITCH, LONGEST_BAR * rate / fastest);
        let (baseline, label_end, figure_start) =
            (top + 11, LABELS - 6, (LABELS + 5) as f64 + length);
        writeln!(
            svg,
            r#"<text x="{label_end}" y="{baseline}" text-anchor="end">{name}</text><rect x="{LABELS}" y="{top}" width="{length:.1}" height="14" {paint}/><text x="{figure_start:.1}" y="{baseline}">{rate:.1}</text>"#
        )?;
    }
    Ok(())
}
