//! The performance page's chart, drawn from its table so that the figures stand in one place.

use std::fmt::Write;

use anyhow::{Result, ensure};

/// A bar for each table row whose last cell is a ratio, such as `12.5×`. The scale is logarithmic.
pub fn draw(page: &str) -> Result<String> {
    let row = |line: &str| {
        let cells: Vec<&str> = line.strip_prefix('|')?.strip_suffix('|')?.split('|').map(str::trim).collect();
        Some((cells.first()?.replace('`', ""), cells.last()?.strip_suffix('×')?.parse::<f64>().ok()?))
    };
    let rows: Vec<(String, f64)> = page.lines().filter_map(row).collect();
    ensure!(!rows.is_empty(), "the performance page has no table of ratios");
    let x = |ratio: f64| 330.0 + 170.0 * ratio.log10();
    let height = 24 * rows.len() + 40;
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 {height}" font-family="sans-serif" font-size="13">
        <rect width="760" height="{height}" fill="white"/>"#
    );
    for ratio in [1.0, 10.0, 100.0] {
        let x = x(ratio);
        let foot = height - 26;
        write!(
            svg,
            r#"<path d="M{x} 4V{foot}" stroke="silver"/><text x="{x}" y="{}" text-anchor="middle">{ratio}×</text>"#,
            foot + 16
        )?;
    }
    for (position, (name, ratio)) in rows.iter().enumerate() {
        let y = 24 * position + 20;
        let end = x(*ratio);
        write!(
            svg,
            r#"<text x="8" y="{}">{name}</text><text x="{:.0}" y="{0}">{ratio}×</text>"#,
            y + 4,
            end.max(x(1.0)) + 6.0
        )?;
        write!(svg, r#"<path d="M{} {y}H{end:.0}" stroke="steelblue" stroke-width="16"/>"#, x(1.0))?;
    }
    Ok(svg + "</svg>")
}
