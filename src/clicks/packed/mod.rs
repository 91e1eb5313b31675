//! The stored formats, and clicks in memory on their way between them. Nothing here does I/O.

mod batch;
mod block;
mod facet;
mod ledger;
mod pages;
mod wire;

pub use self::batch::{Batch, Row};
pub use self::block::Block;
pub use self::facet::{BOT, FACETS, Facet, PERSON, is_person, locate, value_of};
pub use self::ledger::{Book, Cutoffs, Ledger, SHEET_LINKS};
pub use self::pages::{ALL_DAYS, ALL_LINKS, DAY, QUARTER_HOUR, day_of, paginate, portions};
