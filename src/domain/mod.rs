//! The rules. Nothing here does I/O or reads a clock.

pub mod account;
pub mod caller;
pub mod catalog;
pub mod claim;
pub mod code;
mod error;
pub mod generate;
mod id;
pub mod link;
pub mod page;
pub mod qr;
pub mod routing;
pub mod search;
pub mod secret;
pub mod site;
pub mod spreadsheet;
pub mod stats;
pub mod target;
mod time;
pub mod visitor;

pub use error::{Error, Kind, Result};
pub use id::{DomainId, LinkId, UserId, WorkspaceId};
pub use secret::{Secret, Slot};
pub use time::{Time, time_zone};

/// Property tests run the same cases every time.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases: 500, rng_seed, failure_persistence: None, ..Default::default() }
}
