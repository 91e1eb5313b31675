//! Measures a workbook's archive before it is opened, since a small one can unpack to any size.

use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, BufRead, BufReader, Read};

use quick_xml::events::Event;

use super::unreadable;
use crate::domain::{Error, Kind, Result};

const MAX_UNPACKED_BYTES: u64 = 100 << 20;
/// Ids share these tallies, which bounds the memory. Sharing can only make the sum look larger.
const TALLIES: usize = 1 << 16;

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    unreadable(format!("The file is not a readable xlsx workbook ({cause}): save it as xlsx or CSV UTF-8"))
}

pub fn too_large(rule: String) -> Error {
    Error::new(Kind::TooLarge, "too_large", format!("{rule}: save it as CSV UTF-8"))
}

/// Any number of hyperlinks can name one stored target by its id, and each gets a copy when the sheet is read.
#[derive(Clone, Default)]
struct Target {
    bytes: u64,
    hyperlinks: u64,
}

/// Unpacks every part to count it, since the sizes that an archive declares may be false.
pub fn check_size(file: &File) -> Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    let (mut room, mut targets) = (MAX_UNPACKED_BYTES + 1, vec![Target::default(); TALLIES]);
    let refuse = |what: &str| Err(too_large(format!("{what} at most {} MB", MAX_UNPACKED_BYTES >> 20)));
    for at in 0..archive.len() {
        let mut part = archive.by_index(at).map_err(damaged)?.take(room);
        tally(BufReader::new(&mut part), &mut targets);
        io::copy(&mut part, &mut io::sink()).map_err(damaged)?;
        room = part.limit();
        if room == 0 {
            return refuse("A workbook may unpack to");
        }
    }
    if targets.iter().map(|target| target.bytes * target.hyperlinks).sum::<u64>() > MAX_UNPACKED_BYTES {
        return refuse("The targets of a workbook's hyperlinks may add up to");
    }
    Ok(())
}

/// Stops where the part is not XML, as a picture isn't.
fn tally(part: impl BufRead, targets: &mut [Target]) {
    let (mut xml, mut buffer) = (quick_xml::Reader::from_reader(part), Vec::new());
    (xml.config_mut().check_end_names, xml.config_mut().allow_unmatched_ends) = (false, true);
    loop {
        buffer.clear();
        let tag = match xml.read_event_into(&mut buffer) {
            Ok(Event::Start(tag) | Event::Empty(tag)) => tag,
            Ok(Event::Eof) | Err(_) => return,
            Ok(_) => continue,
        };
        let is_hyperlink = match tag.local_name().as_ref() {
            "hyperlink" => true,
            "Relationship" => false,
            _ => continue,
        };
        for id in tag.attributes().with_checks(false).flatten() {
            if id.key.local_name().as_ref().eq_ignore_ascii_case("id") {
                let id = quick_xml::escape::unescape(&id.value).unwrap_or_default();
                let target =
                    &mut targets[foldhash::fast::FixedState::default().hash_one(id) as usize % TALLIES];
                target.hyperlinks += u64::from(is_hyperlink);
                target.bytes = target.bytes.max(if is_hyperlink { 0 } else { tag.len() as u64 });
            }
        }
    }
}
