//! Reads the files that people bring, whatever wrote them, as a stream of entries.

mod archive;
mod columns;
mod dates;
mod delimited;
mod entry;
mod json;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod workbook;

use std::fs::File;
use std::os::unix::fs::FileExt;

use self::columns::Columns;
pub use self::columns::EXPORTED;
pub use self::dates::{Calendar, DateOrder};
pub use self::entry::{Entry, Name, join_list};
use crate::domain::{Error, Result};

/// What one row of a file turned out to be.
#[derive(Debug)]
pub enum Item {
    Link(Box<Entry>),
    /// Meant as a link, and unusable for this reason.
    Unreadable(String),
    /// No link, but something that the report should say.
    Remark(String),
}

impl Item {
    pub fn is_remark(&self) -> bool {
        matches!(self, Self::Remark(_))
    }
}

/// A row before its cells are interpreted.
enum Raw<'a> {
    Cells(&'a Columns, &'a [&'a str]),
    /// A line of JSON Lines, left unparsed so that counting them is cheap.
    JsonLine(&'a [u8]),
    Unreadable(String),
    Remark(String),
}

/// Takes each row with its line number. An error stops the reading.
type Sink<'a> = &'a mut dyn FnMut(u64, Raw) -> Result<()>;

/// A file that is known to be readable to its end.
pub struct Source {
    file: File,
    format: Format,
    calendar: Calendar,
    pub rows: u64,
}

#[derive(Clone, Copy)]
enum Format {
    Delimited,
    JsonLines,
    Json,
    Workbook,
}

impl Source {
    /// Goes through the file once, so that a fault of the whole file shows before anything is imported.
    pub fn survey(file: File, mut calendar: Calendar) -> Result<Self> {
        let format = Format::of(&file)?;
        let (mut rows, mut evidence, mut objects) = (0, dates::Evidence::default(), json::Objects::default());
        format.read(&file, &mut |line, raw| {
            rows += u64::from(!matches!(raw, Raw::Remark(_)));
            let mut note = |columns: &Columns, cells: &[&str]| {
                columns.dates(cells).for_each(|date| evidence.add(line, date))
            };
            match raw {
                Raw::Cells(columns, cells) => note(columns, cells),
                // Parsing is spared where no date can be in doubt, as in our own export.
                Raw::JsonLine(bytes) if dates::may_be_in_doubt(bytes) => drop(objects.line(bytes, note)),
                _ => {}
            }
            Ok(())
        })?;
        if calendar.order.is_none() {
            calendar.order = evidence.order()?;
        }
        Ok(Self { file, format, calendar, rows })
    }

    pub fn read(&self, mut each: impl FnMut(u64, Item) -> Result<()>) -> Result<()> {
        let interpret = |columns: &Columns, cells: &[&str]| entry::read(columns, cells, &self.calendar);
        let mut objects = json::Objects::default();
        self.format.read(&self.file, &mut |line, raw| {
            let entry = match raw {
                Raw::Cells(columns, cells) => interpret(columns, cells),
                Raw::JsonLine(bytes) => objects.line(bytes, interpret).flatten(),
                Raw::Unreadable(reason) => Err(reason),
                Raw::Remark(remark) => return each(line, Item::Remark(remark)),
            };
            each(line, entry.map_or_else(Item::Unreadable, Item::Link))
        })
    }
}

impl Format {
    fn of(file: &File) -> Result<Self> {
        let mut magic = [0; 4];
        file.read_at(&mut magic, 0).map_err(Error::internal)?;
        if magic == *b"PK\x03\x04" {
            archive::check_size(file)?;
            return Ok(Self::Workbook);
        }
        let head = text::head(file)?;
        match head.trim_start().chars().next() {
            None => Err(unreadable("The file is empty")),
            Some(_) if head.bytes().take(64).any(|byte| byte == 0) => {
                Err(unreadable("The file is not text in UTF-8: save it as CSV UTF-8, xlsx or JSON"))
            }
            Some('<') => Err(unreadable("The file is HTML or XML: import reads CSV, xlsx and JSON")),
            Some(_) if json::is_lines(file)? => Ok(Self::JsonLines),
            Some(_) if json::starts(&head) => Ok(Self::Json),
            Some(_) => Ok(Self::Delimited),
        }
    }

    fn read(self, file: &File, sink: Sink) -> Result<()> {
        match self {
            Self::Delimited => delimited::read(file, sink),
            Self::JsonLines => json::read_lines(file, sink),
            Self::Json => json::read_document(file, sink),
            Self::Workbook => workbook::read(file, sink),
        }
    }
}

fn unreadable(cause: impl Into<String>) -> Error {
    Error::invalid("unreadable_file", cause)
}

/// The start of a value from the file, for a message.
pub fn quote(value: &str) -> String {
    let shown = &value[..value.floor_char_boundary(80)];
    format!("{shown:?}{}", if shown.len() < value.len() { "…" } else { "" })
}
