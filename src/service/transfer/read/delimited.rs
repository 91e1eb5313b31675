//! CSV with any of the usual separators, and plain lists of URLs.

use std::fs::File;
use std::io::Read;

use csv::{ByteRecord, ReaderBuilder};

use super::columns::{Dialect, Field};
use super::table::{SAMPLE_ROWS, Table, is_blank, looks_like_url};
use super::text::{self, Meter};
use super::{Raw, Sink, unreadable};
use crate::domain::Result;
use crate::domain::code::Code;

/// Stands for no separator: in a list of URLs, a comma is part of the URL.
const WHOLE_LINES: u8 = 0x1f;

/// A last row of our own. The parser accepts a quote that is never closed, but then this row goes missing.
const END: &str = "\n\u{1e}\n";

fn parser<R: Read>(text: R, separator: u8) -> csv::Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}

const AMBIGUOUS: &str = "The lines could be whole URLs or rows of several cells: add a first line that names \
                         the columns, such as url for a list of URLs, or url,code,title";

/// Whether rows that start with a URL and have no header are cells, or URLs that hold the separator.
fn are_cells(rows: &[&Vec<String>], has_quotes: bool) -> Result<bool, &'static str> {
    let is_plainly_cells = |row: &[String]| match row {
        [_, rest @ ..] if rest.iter().any(|cell| cell.contains(char::is_whitespace)) => true,
        // YOURLS: a keyword, and a title that is missing, capitalised or the URL.
        [_, keyword, title, ..] => {
            (keyword.is_empty() || Code::parse(keyword).is_ok() && !keyword.starts_with(char::is_uppercase))
                && (title.is_empty() || title.starts_with(char::is_uppercase) || title.contains("://"))
        }
        _ => false,
    };
    let plain = rows.iter().filter(|row| is_plainly_cells(row)).count();
    let all_split = rows.iter().all(|row| row.len() > 1);
    let may_have_code = |row: &&Vec<String>| {
        row.get(1).is_some_and(|cell| cell.contains(char::is_alphabetic) && Code::parse(cell).is_ok())
    };
    if has_quotes || all_split && plain * 2 >= rows.len() {
        Ok(true)
    } else if all_split || plain > 0 || rows.iter().any(may_have_code) {
        Err(AMBIGUOUS)
    } else {
        Ok(false)
    }
}

/// Tries each separator on the top of the file, and keeps the one under which it makes most sense.
fn find_table(head: &str) -> Result<(u8, Table)> {
    let attempt = |separator| {
        let rows = parser(head.as_bytes(), separator).into_records().map_while(Result::ok);
        let rows = rows.map(|row| row.iter().map(|cell| unpad(cell).to_owned()).collect::<Vec<_>>());
        let sample: Vec<_> = rows.filter(|row| !is_blank(row)).take(SAMPLE_ROWS).collect();
        let links = || sample.iter().filter(|row| row.iter().any(|cell| looks_like_url(cell)));
        let split = links().filter(|row| row.len() > 1).count();
        let mut table = Table::find(&sample);
        let mut separates = match &table {
            Ok(table) if table.width().is_some() => table.width() > Some(1),
            _ => split * 2 > links().count(),
        };
        let is_guess =
            |table: &Table| table.width().is_none() && table.columns.place(Field::Target) == Some(0);
        if separates && separator != b'\t' && table.as_ref().is_ok_and(is_guess) {
            let mark = char::from(separator);
            let has_quotes = head.contains(&format!("\"{mark}")) || head.contains(&format!("{mark}\""));
            match are_cells(&links().collect::<Vec<_>>(), has_quotes) {
                Ok(are_cells) => separates = are_cells,
                Err(doubt) => table = Err(doubt),
            }
        }
        let (named, read) =
            table.as_ref().map_or((0, 0), |table| (table.named_columns(), table.columns.count()));
        let rank = (named, separates, if separates { split } else { 0 }, read);
        (separates || separator == WHOLE_LINES).then_some((rank, separator, table))
    };
    // Of equals the last wins, and a URL is least likely to hold a tab.
    let attempts = [WHOLE_LINES, b'|', b',', b';', b'\t'].into_iter().filter_map(attempt);
    let (_, separator, table) = attempts.max_by_key(|(rank, ..)| *rank).expect("whole lines always qualify");
    Ok((separator, table.map_err(unreadable)?))
}

pub fn read(file: &File, sink: Sink) -> Result<()> {
    let (separator, table) = find_table(&text::head(file)?)?;
    let meter = Meter::default();
    let mut rows = parser(meter.watch(text::open(file)?.chain(END.as_bytes())), separator);
    let (mut row, mut index) = (ByteRecord::new(), 0);
    let foreign = table.columns.dialect != Dialect::Linklet;
    while rows.read_byte_record(&mut row).map_err(|cause| meter.explain(cause))? {
        let line = meter.end_row();
        if row.as_slice() == END.trim().as_bytes() {
            continue;
        }
        if row.as_slice().ends_with(END.as_bytes()) {
            return Err(unreadable(format!("The row on line {line} opens a quote that is never closed")));
        }
        let cells =
            row.iter().map(|cell| str::from_utf8(cell).map(|cell| if foreign { unpad(cell) } else { cell }));
        match cells.collect::<Result<Vec<&str>, _>>() {
            Ok(cells) if is_blank(&cells) => continue,
            Ok(cells) if foreign && cells.iter().any(|cell| holds_rows(cell, separator, cells.len())) => {
                return Err(unreadable(format!("A quote on line {line} is closed only in a later row")));
            }
            Ok(cells) if table.is_overfull(&cells) => {
                let reason = "The row has more cells than the others: put quotes around a value that holds \
                              the separator";
                sink(line, Raw::Unreadable(reason.into()))?;
            }
            Ok(cells) => table.row(index, line, &cells, sink)?,
            Err(_) => sink(line, Raw::Unreadable("The row is not UTF-8: save the file as CSV UTF-8".into()))?,
        }
        index += 1;
    }
    table.finish(sink)
}

/// After a space, the parser leaves a value's quotes on it.
fn unpad(cell: &str) -> &str {
    cell.strip_prefix(" \"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

/// Whether a stray quote has made one cell of several rows.
fn holds_rows(cell: &str, separator: u8, width: usize) -> bool {
    let is_row = |line: &str| {
        let mut cells = line.split(char::from(separator));
        cells.clone().count() >= width && cells.any(|cell| cell.contains("://") && looks_like_url(cell))
    };
    cell.contains('\n') && cell.lines().skip(1).any(is_row)
}
