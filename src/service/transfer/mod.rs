//! Moving a workspace's links in and out: one import for every source, and the export.

mod check;
mod export;
mod import;
mod read;
mod report;
mod settle;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

pub use self::export::ExportFormat;
pub use self::import::{Events, Imports, MAX_FILE_BYTES};
pub use self::read::DateOrder;
pub use self::report::{Event, LineNote, Outcome, Report, RowResult, Totals, sheet, spool};

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct ImportOptions {
    /// Give the same report, and write nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// The domain for rows whose own is missing or not registered. The default is the main one.
    pub domain: Option<String>,
    /// The IANA zone of times that have none. The default is UTC.
    pub tz: Option<String>,
    /// How to read 01/02/2030, if the file's other dates don't show it.
    #[param(inline)]
    pub date_order: Option<DateOrder>,
    #[serde(default)]
    #[param(inline)]
    pub reply: Reply,
}

/// `report` is JSON. `sheet` is CSV with each row's old and new short URL. `events` is JSON Lines sent as the
/// import goes: `progress`, `warning`, `row` for each failure, and at last `done` or `stopped`. `allEvents` has
/// a `row` for every row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Reply {
    #[default]
    Report,
    Sheet,
    Events,
    AllEvents,
}
