//! Keeps text in a CSV file from being run as a formula by the spreadsheet that opens it.

use std::borrow::Cow;

/// Text that already starts with apostrophes before a formula sign gets one more, so that
/// [`unguard`] gives every input back.
fn needs_guard(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r', '\n'])
}

pub fn guard(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}

pub fn unguard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_guard(text)).unwrap_or(cell)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_guarded_and_come_back() {
        for (text, cell) in [
            ("=6*7", "'=6*7"),
            ("-20% this week", "'-20% this week"),
            ("@home", "'@home"),
            ("'=quoted", "''=quoted"),
            ("'tis the season", "'tis the season"),
            ("a=b", "a=b"),
            ("", ""),
        ] {
            assert_eq!(guard(text), cell);
            assert_eq!(unguard(cell), text);
        }
    }
}
