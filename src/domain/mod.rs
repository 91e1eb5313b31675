//! The rules. Nothing here does I/O or reads a clock.

mod error;
mod id;
mod time;
pub mod visitor;

pub use error::{Error, Kind, Result};
pub use id::{DomainId, LinkId, UserId, WorkspaceId};
pub use time::Time;
