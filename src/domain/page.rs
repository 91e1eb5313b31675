//! Lists come in pages, each with a cursor that leads to the next.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Error, Result};

pub const MAX_LIMIT: u32 = 1000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Null on the last page.
    #[schema(required)]
    pub next_cursor: Option<String>,
}

impl<T> Page<T> {
    /// `items` has one more than `limit` if there is a next page, which starts after the last one kept.
    pub fn cut(mut items: Vec<T>, limit: usize, cursor_after: impl FnOnce(&T) -> String) -> Self {
        let more = items.len() > limit;
        items.truncate(limit);
        Self { next_cursor: items.last().filter(|_| more).map(cursor_after), items }
    }

    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next_cursor: self.next_cursor }
    }
}

pub fn limit(asked: Option<u32>) -> Result<usize> {
    match asked.unwrap_or(50) {
        limit @ 1..=MAX_LIMIT => Ok(limit as usize),
        _ => Err(Error::invalid("invalid_limit", format!("limit must be from 1 to {MAX_LIMIT}")).on("limit")),
    }
}

pub fn bad_cursor() -> Error {
    Error::invalid("invalid_cursor", "cursor must be the nextCursor of the page before").on("cursor")
}

/// A parameter that says something. A form sends its empty fields too.
pub fn given(parameter: &Option<String>) -> Option<&str> {
    parameter.as_deref().map(str::trim).filter(|text| !text.is_empty())
}
