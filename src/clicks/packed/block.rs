//! The one format of stored clicks: self-contained, in columns, and readable in place.
//!
//! ```text
//! block      = version:u8 rows:varint column×5 (dictionary column)×5 0:u64
//! column     = least:varint bits:u8 (value − least, in `bits` bits, little-endian)×rows
//! dictionary = lines:varint bytes:varint text column(where each line ends)
//! ```
//!
//! The first five columns are time, workspace, link, visitor and weight; one that never varies takes no space.

use super::wire::{put_varint, take_varint, unreadable};
use super::{Batch, FACETS, Facet, Row};
use crate::domain::{LinkId, Result, Time, WorkspaceId};

const VERSION: u8 = 1;
/// A value is read with one 8-byte load, starting up to 7 bits into its first byte.
const MOST_BITS: u32 = 57;
const PADDING: [u8; 8] = [0; 8];

pub struct Block<'a> {
    pub rows: usize,
    at: Column<'a>,
    workspace: Column<'a>,
    link: Column<'a>,
    visitor: Column<'a>,
    weight: Column<'a>,
    pub facets: [FacetColumn<'a>; FACETS],
}

#[derive(Clone, Copy, Default)]
struct Column<'a> {
    least: u64,
    bits: usize,
    mask: u64,
    /// Runs on to the end of the block, so that there is always more to load.
    bytes: &'a [u8],
}

#[derive(Clone, Copy, Default)]
pub struct FacetColumn<'a> {
    lines: usize,
    text: &'a str,
    ends: Column<'a>,
    places: Column<'a>,
}

impl<'a> Column<'a> {
    fn take(bytes: &mut &'a [u8], rows: usize) -> Option<Self> {
        let least = take_varint(bytes)?;
        let bits = usize::from(*bytes.split_off_first().filter(|&&bits| u32::from(bits) <= MOST_BITS)?);
        let column = Self { least, bits, mask: (1 << bits) - 1, bytes };
        bytes.split_off(..(rows * bits).div_ceil(8)).map(|_| column)
    }

    #[inline]
    fn get(&self, index: usize) -> u64 {
        let bit = index * self.bits;
        let word = self.bytes[bit / 8..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
        self.least.wrapping_add(word >> (bit % 8) & self.mask)
    }

    fn put(out: &mut Vec<u8>, values: impl Iterator<Item = i64> + Clone) {
        let (least, most) = values.clone().fold((i64::MAX, i64::MIN), |(a, b), v| (a.min(v), b.max(v)));
        let bits = u64::BITS - most.abs_diff(least).leading_zeros();
        assert!(bits <= MOST_BITS, "times, ids and visitor hashes are all shorter");
        put_varint(out, least as u64);
        out.push(bits as u8);
        if bits == 0 {
            return;
        }
        let (mut pending, mut filled) = (0u128, 0);
        for value in values {
            pending |= u128::from(value.abs_diff(least)) << filled;
            filled += bits;
            if filled >= 64 {
                out.extend_from_slice(&(pending as u64).to_le_bytes());
                (pending, filled) = (pending >> 64, filled - 64);
            }
        }
        out.extend_from_slice(&pending.to_le_bytes()[..filled.div_ceil(8) as usize]);
    }
}

impl<'a> FacetColumn<'a> {
    fn take(bytes: &mut &'a [u8], rows: usize) -> Option<Self> {
        let lines = usize::from(u16::try_from(take_varint(bytes)?).ok()?);
        let length = usize::try_from(take_varint(bytes)?).ok()?;
        let text = std::str::from_utf8(bytes.split_off(..length)?).ok()?;
        let (ends, places) = (Column::take(bytes, lines)?, Column::take(bytes, rows)?);
        (places.least == 0 && places.mask / 2 < lines as u64).then_some(Self { lines, text, ends, places })
    }

    /// The row's place in the dictionary, which is below [`Self::places`] even in a damaged block.
    #[inline]
    pub fn get(&self, index: usize) -> usize {
        self.places.get(index) as usize
    }

    pub fn places(&self) -> usize {
        self.places.mask as usize + 1
    }

    pub fn line(&self, place: usize) -> &'a str {
        if place >= self.lines {
            return "";
        }
        let start = place.checked_sub(1).map_or(0, |before| self.ends.get(before));
        self.text.get(start as usize..self.ends.get(place) as usize).unwrap_or_default()
    }

    /// For each place, whether its line passes `test`.
    pub fn test(&self, test: impl Fn(&str) -> bool) -> Vec<bool> {
        (0..self.places()).map(|place| test(self.line(place))).collect()
    }
}

impl<'a> Block<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        Self::take(bytes).ok_or_else(unreadable)
    }

    fn take(mut bytes: &'a [u8]) -> Option<Self> {
        let bytes = &mut bytes;
        bytes.split_off_first().filter(|&&version| version == VERSION)?;
        let rows = usize::from(u16::try_from(take_varint(bytes)?).ok()?);
        let mut column = || Column::take(bytes, rows);
        let (at, workspace, link, visitor, weight) = (column()?, column()?, column()?, column()?, column()?);
        let mut facets = [FacetColumn::default(); FACETS];
        for facet in &mut facets {
            *facet = FacetColumn::take(bytes, rows)?;
        }
        (*bytes == PADDING).then_some(Self { rows, at, workspace, link, visitor, weight, facets })
    }

    /// Packs 1 to 65,535 `rows` of `batch`.
    pub fn pack(batch: &Batch, rows: &[Row]) -> Vec<u8> {
        let mut out = Vec::with_capacity(rows.len() * 20 + 256);
        out.push(VERSION);
        put_varint(&mut out, rows.len() as u64);
        Column::put(&mut out, rows.iter().map(|row| row.at.0));
        Column::put(&mut out, rows.iter().map(|row| row.workspace.0));
        Column::put(&mut out, rows.iter().map(|row| row.link.0));
        Column::put(&mut out, rows.iter().map(|row| row.visitor as i64));
        Column::put(&mut out, rows.iter().map(|row| row.weight.into()));
        for facet in 0..FACETS {
            // The block's own dictionary holds only the lines that it uses, in order of first use.
            let dictionary = batch.dictionary(facet);
            let (mut places, mut lines) = (vec![u16::MAX; dictionary.len()], Vec::new());
            for place in rows.iter().map(|row| row.facets[facet] as usize) {
                if places[place] == u16::MAX {
                    places[place] = lines.len() as u16;
                    lines.push(&*dictionary[place]);
                }
            }
            let text = lines.concat();
            put_varint(&mut out, lines.len() as u64);
            put_varint(&mut out, text.len() as u64);
            out.extend_from_slice(text.as_bytes());
            let ends = lines.iter().scan(0, |end, line| {
                *end += line.len() as i64;
                Some(*end)
            });
            Column::put(&mut out, ends);
            Column::put(&mut out, rows.iter().map(|row| places[row.facets[facet] as usize].into()));
        }
        out.extend_from_slice(&PADDING);
        out.shrink_to_fit();
        out
    }

    pub fn facet(&self, facet: Facet) -> FacetColumn<'a> {
        self.facets[facet as usize]
    }

    #[inline]
    pub fn at(&self, index: usize) -> Time {
        Time(self.at.get(index) as i64)
    }

    #[inline]
    pub fn workspace(&self, index: usize) -> WorkspaceId {
        WorkspaceId(self.workspace.get(index) as i64)
    }

    #[inline]
    pub fn link(&self, index: usize) -> LinkId {
        LinkId(self.link.get(index) as i64)
    }

    #[inline]
    pub fn visitor(&self, index: usize) -> u64 {
        self.visitor.get(index)
    }

    #[inline]
    pub fn weight(&self, index: usize) -> u64 {
        if self.weight.bits == 0 { self.weight.least } else { self.weight.get(index) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn batches() -> impl Strategy<Value = Batch> {
        let numbers = (-1000..1i64 << 45, 0..3i64, 1..1i64 << 40, 0..1u64 << Row::VISITOR_BITS, 1..4u32);
        prop::collection::vec((numbers, prop::array::uniform5("[aé\t]{0,3}")), 1..60).prop_map(|clicks| {
            let mut batch = Batch::default();
            for ((at, workspace, link, visitor, weight), lines) in clicks {
                let facets = batch.intern(lines.each_ref().map(String::as_str));
                let (at, workspace, link) = (Time(at), WorkspaceId(workspace), LinkId(link));
                batch.rows.push(Row { at, workspace, link, visitor, weight, facets });
            }
            batch
        })
    }

    fn unpack(block: &Block) -> Batch {
        let mut batch = Batch::default();
        batch.copy(block, 0..block.rows);
        batch
    }

    #[test]
    fn packing_loses_nothing_and_damage_never_panics() {
        let config = crate::domain::seeded();
        let cases = (batches(), any::<prop::sample::Index>(), 1..=255u8);
        proptest!(config, |((batch, damaged, flips) in cases)| {
            let mut bytes = Block::pack(&batch, &batch.rows);
            let copy = unpack(&Block::read(&bytes).unwrap());
            prop_assert_eq!(&copy.rows, &batch.rows);
            for row in &batch.rows {
                prop_assert_eq!(copy.lines(row), batch.lines(row));
            }

            let at = damaged.index(bytes.len());
            prop_assert!(Block::read(&bytes[..at]).is_err());
            bytes[at] ^= flips;
            if let Ok(block) = Block::read(&bytes) {
                prop_assert_eq!(unpack(&block).rows.len(), block.rows);
            }
        });
    }
}
