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

/// Which page of a list is asked for.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub cursor: Option<&'a str>,
    pub limit: Option<u32>,
}

impl<'a> Window<'a> {
    /// For a list in the order of a text: the one to start after, and how many rows show if there is more.
    pub fn after_text(self) -> Result<(&'a str, usize)> {
        Ok((self.cursor.unwrap_or_default(), limit(self.limit)? + 1))
    }

    /// The same for a list in the order of a number, which starts from `first`.
    pub fn after_number(self, first: i64) -> Result<(i64, usize)> {
        let (cursor, rows) = self.after_text()?;
        Ok((if cursor.is_empty() { first } else { cursor.parse().map_err(|_| bad_cursor())? }, rows))
    }

    pub fn cut<T, K: ToString>(self, rows: Vec<T>, key: impl FnOnce(&T) -> K) -> Result<Page<T>> {
        Ok(Page::cut(rows, limit(self.limit)?, |last| key(last).to_string()))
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
