//! Draws for a terminal: tables, charts and QR codes, with other people's text made harmless.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use console::{Alignment, Term, measure_text_width, pad_str};
use serde_json::Value;

/// Replaces what would move the cursor, change colours or reverse the text around it.
pub fn plain(text: &str) -> String {
    let harmless = |c: char| match c {
        '\n' | '\r' | '\t' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        c if c.is_control() => '\u{fffd}',
        c => c,
    };
    text.chars().map(harmless).collect()
}

/// Unlike `println!`, it does not panic when the reader has gone.
pub fn say(line: impl std::fmt::Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{line}")?)
}

pub fn say_json(value: &Value) -> Result<()> {
    say(if is_watched() { format!("{value:#}") } else { value.to_string() })
}

/// Whether standard output goes to a person.
pub fn is_watched() -> bool {
    io::stdout().is_terminal()
}

/// The columns from `flexible` on are cut to fit a terminal; piped, nothing is cut.
pub fn table<const N: usize>(rows: &[[String; N]], flexible: usize) -> String {
    let rows: Vec<[String; N]> = rows.iter().map(|row| row.each_ref().map(|cell| plain(cell))).collect();
    let mut widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| measure_text_width(&row[at])).max().unwrap_or(0));
    let room = Term::stdout().size_checked().map_or(usize::MAX, |(_, columns)| columns.into());
    while widths.iter().sum::<usize>() + 2 * (N - 1) > room
        && let Some(widest) = widths[flexible..].iter_mut().max().filter(|width| **width > 12)
    {
        *widest -= 1;
    }
    let line = |row: &[String; N]| {
        let cell = |(cell, &width): (&String, &usize)| {
            let cut = (measure_text_width(cell) > width).then_some("…");
            pad_str(cell, width, Alignment::Left, cut).into_owned()
        };
        row.iter().zip(&widths).map(cell).collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Columns of blocks, `height` lines tall. Anything above zero shows.
pub fn chart(values: &[u64], height: u64) -> Vec<String> {
    const BLOCKS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let top = values.iter().copied().max().unwrap_or(0).max(1);
    let repeat = (60 / values.len().max(1)).clamp(1, 4);
    let line = |level: u64| {
        let block = |value: &u64| {
            BLOCKS[(value * height * 8).div_ceil(top).saturating_sub(level * 8).min(8) as usize]
        };
        values.iter().flat_map(|value| std::iter::repeat_n(block(value), repeat)).collect()
    };
    (0..height).rev().map(line).collect()
}

pub fn bar(value: u64, top: u64) -> String {
    "█".repeat((value * 20).div_ceil(top.max(1)) as usize)
}

/// Two modules to a character. The blocks are the light ones, and in a terminal the colours are forced, since
/// many scanners can't read a code that is inverted.
pub fn qr_code(short_url: &str) -> Result<String> {
    const MARGIN: usize = 4;
    let code = crate::domain::qr::modules(short_url)?;
    let inside = |at: usize| at.checked_sub(MARGIN).filter(|&at| at < code.len());
    let is_light = |x, y| inside(x).zip(inside(y)).is_none_or(|(x, y)| !code[y][x]);
    let (on, off) = if is_watched() { ("\x1b[97;40m", "\x1b[0m") } else { ("", "") };
    let side = code.len() + 2 * MARGIN;
    let line = |y: usize| {
        let block =
            |x| [' ', '▄', '▀', '█'][usize::from(is_light(x, y)) * 2 + usize::from(is_light(x, y + 1))];
        format!("{on}{}{off}", (0..side).map(block).collect::<String>())
    };
    Ok((0..side).step_by(2).map(line).collect::<Vec<_>>().join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_lines_up_wide_text_and_shows_no_escapes() {
        let rows = [["메뉴".into(), "\x1b[31mred\n".into()], ["a".into(), "b".into()]];
        assert_eq!(table(&rows, 1), "메뉴  \u{fffd}[31mred\na     b");
    }

    #[test]
    fn one_click_shows_beside_thousands() {
        assert_eq!(chart(&[0, 1, 9000], 2), ["        ████", "    ▁▁▁▁████"]);
    }
}
