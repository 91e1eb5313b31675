//! What an import says as it goes, and the two documents made from that: the report and the sheet.

use std::io::{self, BufWriter, Cursor, Read, Seek, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;
use utoipa::ToSchema;

use crate::domain::spreadsheet::guard;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "camelCase")]
pub enum Event {
    Progress {
        done: u64,
        rows: u64,
    },
    Row(RowResult),
    Warning {
        line: u64,
        reason: String,
    },
    Done(Totals),
    /// The rest of the file was not tried.
    Stopped {
        reason: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Created,
    Skipped,
    Failed,
}

/// A text that doesn't apply is empty.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RowResult {
    pub line: u64,
    pub outcome: Outcome,
    pub old_short_url: String,
    pub short_url: String,
    pub url: String,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub created: u64,
    pub skipped: u64,
    pub failed: u64,
}

#[derive(Serialize, ToSchema)]
pub struct LineNote<'a> {
    /// The line on which the row starts. In JSON that is all on one line, the link's position.
    line: u64,
    reason: &'a str,
}

/// Starts the sheet of old and new short URLs.
pub fn sheet<W: Write>(mut out: W) -> io::Result<csv::Writer<W>> {
    out.write_all(super::export::UTF8_MARK)?;
    let mut sheet = csv::Writer::from_writer(out);
    sheet.write_record(["line", "result", "old short URL", "short URL", "target", "reason"])?;
    Ok(sheet)
}

impl RowResult {
    pub fn write(&self, sheet: &mut csv::Writer<impl Write>) -> io::Result<()> {
        let texts = [&self.old_short_url, &self.short_url, &self.url, &self.reason].map(|text| guard(text));
        Ok(sheet.serialize((self.line, self.outcome, texts))?)
    }
}

/// Gathers `{created, skipped, failed, warnings}`. Long lists go to disk, since every row may fail.
pub struct Report {
    failed: List,
    warnings: List,
}

struct List {
    items: BufWriter<SpooledTempFile>,
    is_empty: bool,
}

/// A buffer that moves to a nameless file in `scratch` once it is large.
pub fn spool(scratch: &Path) -> SpooledTempFile {
    tempfile::spooled_tempfile_in(1 << 20, scratch)
}

impl List {
    fn push(&mut self, line: u64, reason: &str) -> io::Result<()> {
        if !std::mem::take(&mut self.is_empty) {
            self.items.write_all(b",")?;
        }
        Ok(serde_json::to_writer(&mut self.items, &LineNote { line, reason })?)
    }

    fn read(self) -> io::Result<SpooledTempFile> {
        let mut items = self.items.into_inner()?;
        items.rewind()?;
        Ok(items)
    }
}

impl Report {
    pub fn new(scratch: &Path) -> Self {
        let list = || List { items: BufWriter::new(spool(scratch)), is_empty: true };
        Self { failed: list(), warnings: list() }
    }

    pub fn add(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::Row(row) if row.outcome == Outcome::Failed => self.failed.push(row.line, &row.reason),
            Event::Warning { line, reason } => self.warnings.push(*line, reason),
            _ => Ok(()),
        }
    }

    pub fn finish(self, Totals { created, skipped, .. }: Totals) -> io::Result<impl Read + Send + use<>> {
        let start = Cursor::new(format!(r#"{{"created":{created},"skipped":{skipped},"failed":["#));
        let between = &br#"],"warnings":["#[..];
        Ok(start.chain(self.failed.read()?).chain(between).chain(self.warnings.read()?).chain(&b"]}\n"[..]))
    }
}
