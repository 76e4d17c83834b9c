//! Counts and shares as text.

/// With at most three digits, as in `12.3M`.
pub fn brief(count: f64) -> String {
    let mut scaled = [("", 1.0), ("k", 1e3), ("M", 1e6), ("G", 1e9), ("T", 1e12)]
        .into_iter()
        .map(|(prefix, unit)| (prefix, count / unit));
    match scaled.find(|&(_, value)| value < 999.5).unwrap_or(("P", count / 1e15)) {
        (prefix, value) if prefix.is_empty() || value >= 99.95 => format!("{value:.0}{prefix}"),
        (prefix, value) => format!("{value:.1}{prefix}"),
    }
}

pub fn percent(share: f64) -> String {
    // Rounded down, so that 100% means all.
    format!("{}%", (share * 100.0).floor())
}
