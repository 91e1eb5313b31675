//! Excel workbooks. Their text is stored apart from their cells and has to be held in memory, hence a limit.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::ops::ControlFlow;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::archive::{damaged, too_large};
use super::entry::ELLIPSES;
use super::table::{NO_TABLE, SAMPLE_ROWS, Table, is_blank, looks_like_url};
use super::{Raw, Sink, quote, unreadable};
use crate::domain::Result;

const MAX_COLUMNS: usize = 256;
/// Any number of cells can repeat one stored text, so these limits are on what they come to.
const MAX_ROW_BYTES: usize = 512 << 10;
const MAX_TEXT_BYTES: usize = 1 << 30;
const MAX_TABLES: usize = 200;

type Workbook<'a> = Xlsx<BufReader<&'a File>>;

/// Reads the sheet that is most plainly a table of links, and every other with as telling a header.
pub fn read(file: &File, sink: Sink) -> Result<()> {
    let mut workbook: Workbook = Xlsx::new(BufReader::new(file)).map_err(damaged)?;
    let (mut tables, mut fault, mut room) = (Vec::new(), NO_TABLE, MAX_TEXT_BYTES);
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.typ != SheetType::WorkSheet || sheet.visible != SheetVisible::Visible {
            continue;
        }
        let (mut sample, mut bytes) = (Vec::new(), 0);
        rows(&mut workbook, &sheet.name, &mut room, |_, cells| {
            sample.push(cells.to_vec());
            bytes += cells.iter().map(String::len).sum::<usize>();
            let is_enough = sample.len() == SAMPLE_ROWS || bytes > 2 * MAX_ROW_BYTES;
            Ok(if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        match Table::find(&sample) {
            Ok(_) if tables.len() == MAX_TABLES => {
                return Err(too_large(format!("A workbook may have at most {MAX_TABLES} sheets of links")));
            }
            Ok(table) => tables.push((sheet.name, table)),
            Err(NO_TABLE) => {}
            Err(other) => fault = other,
        }
    }
    let best =
        tables.iter().map(|(_, table)| table.named_columns()).max().ok_or_else(|| unreadable(fault))?;
    for (name, table) in &tables {
        if table.named_columns() < best.min(1) {
            let remark = format!("The sheet {} was left out: give its targets the header url", quote(name));
            sink(1, Raw::Remark(remark))?;
            continue;
        }
        let mut index = 0;
        rows(&mut workbook, name, &mut room, |line, cells| {
            let mut cells: Vec<&str> = cells.iter().map(String::as_str).collect();
            // A note beside the table is not the sign of a stray separator that it would be in CSV.
            cells.truncate(table.width().unwrap_or(MAX_COLUMNS));
            if !is_blank(&cells) {
                table.row(index, line, &cells, sink)?;
            }
            index += 1;
            Ok(ControlFlow::Continue(()))
        })?;
        table.finish(sink)?;
    }
    Ok(())
}

/// Whether a cell shows only a part of the URL behind it.
fn abridges(shown: &str, url: &str) -> bool {
    let shown = shown.trim();
    let cut = ELLIPSES.iter().find_map(|dots| shown.split_once(dots));
    let start = cut.map_or(shown, |(start, _)| start);
    looks_like_url(start) && (cut.is_some() || start.contains('/') && url.contains(start))
}

/// Gives each row that isn't empty, with its number, and takes its bytes from `room`.
fn rows(
    workbook: &mut Workbook,
    sheet: &str,
    room: &mut usize,
    mut each: impl FnMut(u64, &[String]) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let hyperlinks = workbook.hyperlinks_by_sheet_name(sheet).map_err(damaged)?.into_iter();
    let hyperlinks: HashMap<(u32, u32), String> = hyperlinks
        .filter_map(|link| {
            let fragment = link.location.map(|fragment| format!("#{fragment}")).unwrap_or_default();
            Some((link.range.start, link.target? + &fragment))
        })
        .collect();
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let (mut row, mut cells, mut row_bytes) = (0, Vec::<String>::new(), 0);
    loop {
        let cell = reader.next_cell().map_err(damaged)?;
        if cell.as_ref().is_none_or(|cell| cell.get_position().0 != row) {
            // A cell may show words and keep its URL behind them.
            for at in (0..cells.len()).rev() {
                if let Some(url) = hyperlinks.get(&(row, at as u32))
                    && (abridges(&cells[at], url) || !cells.iter().any(|cell| looks_like_url(cell)))
                {
                    cells[at].clone_from(url);
                }
            }
            if !is_blank(&cells) && each(u64::from(row) + 1, &cells)?.is_break() {
                return Ok(());
            }
            cells.clear();
            row_bytes = 0;
        }
        let Some(cell) = cell else { return Ok(()) };
        let column = cell.get_position().1 as usize;
        row = cell.get_position().0;
        if column < MAX_COLUMNS {
            cells.resize(cells.len().max(column + 1), String::new());
            cells[column] = text(cell.get_value());
            row_bytes += cells[column].len();
            *room = room.checked_sub(cells[column].len()).filter(|_| row_bytes <= MAX_ROW_BYTES).ok_or_else(
                || {
                    let (each, all) = (MAX_ROW_BYTES >> 10, MAX_TEXT_BYTES >> 30);
                    too_large(format!(
                        "A row may hold {each} KB of text and all of them {all} GB, which row {} passes",
                        u64::from(row) + 1
                    ))
                },
            )?;
        }
    }
}

fn text(value: &DataRef) -> String {
    match value {
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::Bool(value) => value.to_string(),
        DataRef::DateTime(time) if (0.0..3e6).contains(&time.as_f64()) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}")
        }
        DataRef::DateTime(time) => time.as_f64().to_string(),
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}
