//! Amounts and sections, as all parts of the text show them.

/// With three digits and a unit.
pub fn bytes(amount: f64) -> String {
    let units = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
    let power = ((amount.max(1.0).log10() / 3.0) as usize).min(units.len() - 1);
    let scaled = amount / 1000f64.powi(power as i32);
    let decimals = if power == 0 || scaled >= 100.0 { 0 } else { 1 + usize::from(scaled < 10.0) };
    format!("{scaled:.decimals$} {}", units[power])
}

/// A heading, and lines indented under it.
pub(crate) fn section(heading: impl Into<String>, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    [heading.into()].into_iter().chain(lines.into_iter().map(|line| format!("  {line}"))).collect()
}
