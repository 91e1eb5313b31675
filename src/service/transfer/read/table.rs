//! Finds the table of links in a sheet: its header if it has one, and else what its columns must be.

use std::cell::Cell;

use super::columns::{Columns, Field, normalise};
use super::{Raw, Sink, quote};
use crate::domain::Result;
use crate::domain::code::Code;
use crate::domain::target::{is_scheme, with_scheme};

/// How many rows from the top are looked at.
pub const SAMPLE_ROWS: usize = 200;

pub const NO_TABLE: &str = "No column of targets was found: give it a header such as url";

/// Columns of other shorteners' files that mean nothing here.
const NEEDLESS: [&str; 3] = ["ip", "id", "linkid"];

pub struct Table {
    pub columns: Columns,
    header: Option<Vec<String>>,
    /// How many rows that aren't empty come before the first link.
    top: usize,
    /// Without a header, how many cells most rows have, and at least a target, a code and a title.
    usual_width: usize,
    /// The columns under the header that aren't read, each with the first line on which it held something.
    ignored: Vec<(usize, Cell<Option<u64>>)>,
}

pub fn looks_like_url(cell: &str) -> bool {
    let cell = cell.trim();
    let is_web = |url: &str| url.split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme));
    let host = cell.split(['/', '?', '#', ':']).next().unwrap_or_default();
    let is_name = host.chars().all(|c| c.is_alphanumeric() || matches!(c, '.' | '-'))
        && host.rsplit('.').next().is_some_and(|last| last.chars().filter(|c| c.is_alphabetic()).count() > 1);
    is_web(cell) || is_name && is_web(&with_scheme(cell))
}

pub fn is_blank(cells: &[impl AsRef<str>]) -> bool {
    cells.iter().all(|cell| cell.as_ref().trim().is_empty())
}

fn has_url(row: &[impl AsRef<str>]) -> bool {
    row.iter().any(|cell| looks_like_url(cell.as_ref()))
}

/// The cells of a column that aren't empty.
fn column(rows: &[Vec<String>], at: usize) -> impl Iterator<Item = &str> {
    rows.iter().filter_map(move |row| row.get(at)).map(|cell| cell.trim()).filter(|cell| !cell.is_empty())
}

fn mostly(rows: &[Vec<String>], at: usize, test: impl Fn(&str) -> bool) -> bool {
    column(rows, at).filter(|cell| test(cell)).count() * 2 >= column(rows, at).count().max(1)
}

fn width(rows: &[Vec<String>]) -> usize {
    rows.iter().map(Vec::len).max().unwrap_or(0)
}

/// The one unclaimed column of URLs. A code such as `setup.sh` looks like a host, so schemes count first.
fn only_urls(rows: &[Vec<String>], columns: &Columns) -> Result<usize, &'static str> {
    let tests: [fn(&str) -> bool; 2] = [|cell| cell.contains("://") && looks_like_url(cell), looks_like_url];
    for test in tests {
        let found: Vec<usize> =
            (0..width(rows)).filter(|&at| !columns.uses(at) && mostly(rows, at, test)).collect();
        match found[..] {
            [] => {}
            [at] => return Ok(at),
            // A link without a title of its own often has its target as one.
            [at, other] if other == at + 2 && !mostly(rows, at + 1, looks_like_url) => return Ok(at),
            _ => {
                return Err(
                    "Several columns hold URLs: head the targets with url, and any short URLs with short url",
                );
            }
        }
    }
    Err(NO_TABLE)
}

impl Table {
    /// `sample` is the first rows that aren't empty.
    pub fn find(sample: &[Vec<String>]) -> Result<Self, &'static str> {
        let headed = (0..sample.len().min(30)).rev().filter_map(|at| Self::under_header(sample, at));
        headed.max_by_key(Self::named_columns).map_or_else(|| Self::by_content(sample), Ok)
    }

    fn under_header(sample: &[Vec<String>], at: usize) -> Option<Self> {
        let (header, rows) = (&sample[at], &sample[at + 1..]);
        if has_url(header) {
            return None;
        }
        let holds_urls = |at| column(rows, at).any(looks_like_url);
        let any_urls = (0..width(rows)).any(holds_urls);
        let mut columns =
            Columns::named(header, |field, at| field != Field::Target || !any_urls || holds_urls(at));
        // One known word is a header only at the top: further down it is a row, and above a header a title.
        let is_header = columns.count() > 1
            || columns.count() == 1
                && !sample[..at].iter().any(|row| has_url(row) && row.len() == header.len());
        if columns.place(Field::Target).is_none() {
            columns.set(Field::Target, only_urls(rows, &columns).ok().filter(|&at| at < header.len())?);
        }
        let is_ignored =
            |&at: &usize| !columns.uses(at) && !NEEDLESS.contains(&normalise(&header[at]).as_str());
        let ignored = (0..header.len()).filter(is_ignored).map(|at| (at, Cell::new(None))).collect();
        is_header.then(|| Self {
            columns,
            header: Some(header.clone()),
            top: at + 1,
            usual_width: 0,
            ignored,
        })
    }

    fn by_content(sample: &[Vec<String>]) -> Result<Self, &'static str> {
        let is_attempt = |cell: &String| {
            cell.split_once(':')
                .is_some_and(|(scheme, rest)| is_scheme(scheme) && rest.starts_with(|c| c != ' '))
        };
        let top = sample.iter().position(|row| has_url(row) || row.iter().any(is_attempt)).ok_or(NO_TABLE)?;
        let (rows, mut columns) = (&sample[top..], Columns::default());
        let target = only_urls(rows, &columns)?;
        columns.set(Field::Target, target);
        let is_empty = |at| column(rows, at).next().is_none();
        let is_code = |at| is_empty(at) || mostly(rows, at, |cell| Code::parse(cell).is_ok());
        let mut others = (0..width(rows)).filter(|&at| at > target || at < target && !is_empty(at));
        let (code, title) = match (others.next(), others.next()) {
            (Some(first), second) if is_code(first) => (Some(first), second),
            (first, second) => (second.filter(|&at| is_code(at)), first),
        };
        for (field, at) in [(Field::Code, code), (Field::Title, title)] {
            at.into_iter().for_each(|at| columns.set(field, at));
        }
        let mut widths: Vec<usize> = rows.iter().map(Vec::len).collect();
        widths.sort_unstable();
        let usual_width = widths[(widths.len() - 1) / 2].max(3);
        Ok(Self { columns, header: None, top, usual_width, ignored: Vec::new() })
    }

    pub fn named_columns(&self) -> usize {
        if self.header.is_some() { self.columns.count() } else { 0 }
    }

    pub fn width(&self) -> Option<usize> {
        self.header.as_ref().map(Vec::len)
    }

    /// Whether a row without a header has cells to spare, as when a separator in its URL has split that.
    pub fn is_overfull(&self, cells: &[&str]) -> bool {
        self.header.is_none() && cells.get(self.usual_width..).is_some_and(|extra| !is_blank(extra))
    }

    /// Passes on a row that isn't empty; `index` counts those from 0.
    pub fn row(&self, index: usize, line: u64, cells: &[&str], sink: Sink) -> Result<()> {
        let first = || cells.iter().map(|cell| cell.trim()).find(|cell| !cell.is_empty()).unwrap_or_default();
        let target = self.columns.cell(Field::Target, cells);
        let Some(header) = &self.header else {
            if index < self.top {
                return sink(line, Raw::Remark(format!("{} was taken for a heading", quote(first()))));
            }
            if index == self.top && self.columns.count() > 1 {
                sink(line, Raw::Remark(self.guess()))?;
            }
            return sink(line, Raw::Cells(&self.columns, cells));
        };
        // Files that were joined repeat their header, and people add up the clicks.
        let is_furniture =
            || header.iter().eq(cells) || matches!(normalise(first()).as_str(), "total" | "totals" | "sum");
        if index < self.top || !target.contains('.') && !target.contains(':') && is_furniture() {
            Ok(())
        } else if cells.get(header.len()..).is_some_and(|extra| !is_blank(extra)) {
            let reason =
                "The row has more cells than the header: put quotes around a value that holds the separator";
            sink(line, Raw::Unreadable(reason.into()))
        } else {
            for (at, since) in &self.ignored {
                if since.get().is_none() && cells.get(*at).is_some_and(|cell| !cell.trim().is_empty()) {
                    since.set(Some(line));
                }
            }
            sink(line, Raw::Cells(&self.columns, cells))
        }
    }

    /// After the last row, names the columns whose data was left behind.
    pub fn finish(&self, sink: Sink) -> Result<()> {
        const MOST_NAMED: usize = 50;
        let first = self.ignored.iter().filter_map(|(_, since)| since.get()).min();
        let (Some(header), Some(line)) = (&self.header, first) else { return Ok(()) };
        let name = |at: usize| match header[at].trim() {
            "" => format!("column {}", at + 1),
            name => quote(name),
        };
        let mut filled = self.ignored.iter().filter(|(_, since)| since.get().is_some());
        let mut names: Vec<String> = filled.by_ref().take(MOST_NAMED).map(|(at, _)| name(*at)).collect();
        names.extend(filled.next().map(|_| "and more".to_owned()));
        sink(
            line,
            Raw::Remark(format!("These columns hold data and were not imported: {}", names.join(", "))),
        )
    }

    fn guess(&self) -> String {
        let fields = [(Field::Target, "target"), (Field::Code, "code"), (Field::Title, "title")];
        let read = |(field, name)| Some(format!("column {} as the {name}", self.columns.place(field)? + 1));
        let read: Vec<String> = fields.into_iter().filter_map(read).collect();
        format!("No header was recognised, so import read {}", read.join(", "))
    }
}
