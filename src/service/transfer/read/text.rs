//! A text file as UTF-8, with its lines counted and the size of a row bounded.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::unreadable;
use crate::domain::{Error, Result};

const MAX_ROW_BYTES: usize = 4 << 20;
const HEAD_BYTES: u64 = 256 << 10;

pub fn open(mut file: &File) -> Result<impl Read> {
    file.rewind().map_err(Error::internal)?;
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file))
}

/// Enough of the file to tell its shape from.
pub fn head(file: &File) -> Result<String> {
    let mut bytes = Vec::new();
    open(file)?.take(HEAD_BYTES).read_to_end(&mut bytes).map_err(Error::internal)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Where a [`Metered`] reader is, for the code around a parser that owns the reader.
#[derive(Default)]
pub struct Meter {
    ended_lines: Cell<u64>,
    row_line: Cell<Option<u64>>,
    row_bytes: Cell<usize>,
}

/// Hands out at most one line a call, so that a parser never reads ahead of the row it returns.
pub struct Metered<'a, R> {
    text: BufReader<R>,
    meter: &'a Meter,
    after_return: bool,
}

impl Meter {
    pub fn watch<R: Read>(&self, text: R) -> Metered<'_, R> {
        Metered { text: BufReader::with_capacity(64 << 10, text), meter: self, after_return: false }
    }

    pub fn line(&self) -> u64 {
        self.ended_lines.get() + 1
    }

    /// Ends a row, and gives the line on which it began.
    pub fn end_row(&self) -> u64 {
        self.row_bytes.set(0);
        self.row_line.take().unwrap_or(self.line())
    }

    pub fn explain(&self, cause: impl std::fmt::Display) -> Error {
        if self.row_bytes.get() <= MAX_ROW_BYTES {
            return Error::internal(cause);
        }
        let (line, limit) = (self.end_row(), MAX_ROW_BYTES >> 20);
        unreadable(format!("The row on line {line} is longer than {limit} MB: is a closing quote missing?"))
    }
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let is_break = |byte: &u8| matches!(byte, b'\n' | b'\r');
        let (meter, ready) = (self.meter, self.text.fill_buf()?);
        let ready = &ready[..ready.len().min(out.len())];
        let piece = &ready[..ready.iter().position(is_break).map_or(ready.len(), |at| at + 1)];
        if piece.first().is_some_and(|first| !is_break(first)) {
            meter.row_line.update(|line| line.or(Some(meter.line())));
        }
        if meter.row_line.get().is_some() {
            meter.row_bytes.update(|bytes| bytes + piece.len());
        }
        if meter.row_bytes.get() > MAX_ROW_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        if piece.last().is_some_and(is_break) && !(self.after_return && piece == b"\n") {
            meter.ended_lines.update(|lines| lines + 1);
        }
        self.after_return = piece.last() == Some(&b'\r');
        let length = piece.len();
        out[..length].copy_from_slice(piece);
        self.text.consume(length);
        Ok(length)
    }
}
