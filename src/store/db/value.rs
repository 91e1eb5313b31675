//! Values on their way into a statement and out of a row.

use std::collections::VecDeque;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::domain::{DomainId, Error, LinkId, Result, Slot, Time, UserId, WorkspaceId};

/// A parameter. Nulls keep their type, because PostgreSQL is told each parameter's.
#[derive(Clone, Debug)]
pub enum Param {
    Int(Option<i64>),
    Text(Option<String>),
    Blob(Option<Vec<u8>>),
    Ints(Vec<i64>),
    Texts(Vec<String>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Null,
    Int(i64),
    Text(String),
    Blob(Vec<u8>),
}

/// A row whose columns are taken in order.
#[derive(Default)]
pub struct Row(VecDeque<Cell>);

/// A value kept in a text column as JSON.
pub struct Json<T>(pub T);

pub trait FromCell: Sized + Send + 'static {
    fn from_cell(cell: Cell) -> Option<Self>;
}

pub trait FromRow: Sized + Send + 'static {
    fn from_row(row: &mut Row) -> Result<Self>;
}

impl Row {
    /// Converts one row of a result. Doing so as each arrives keeps a long result small.
    pub(super) fn read<T: FromRow>(&mut self, cells: impl Iterator<Item = Result<Cell>>) -> Result<T> {
        self.0.clear();
        for cell in cells {
            self.0.push_back(cell?);
        }
        T::from_row(self)
    }

    pub fn column<T: FromCell>(&mut self) -> Result<T> {
        let wrong = || Error::internal(format_args!("a column is not a {}", std::any::type_name::<T>()));
        self.0.pop_front().and_then(T::from_cell).ok_or_else(wrong)
    }
}

macro_rules! params_from {
    ($($type:ty => $variant:ident, $convert:expr;)*) => {$(
        impl From<$type> for Param {
            fn from(value: $type) -> Self {
                Some(value).into()
            }
        }

        impl From<Option<$type>> for Param {
            fn from(value: Option<$type>) -> Self {
                Self::$variant(value.map($convert))
            }
        }
    )*};
}

params_from! {
    i64 => Int, |value| value;
    u32 => Int, i64::from;
    usize => Int, |value| value as i64;
    bool => Int, i64::from;
    String => Text, |value| value;
    &str => Text, str::to_owned;
    Vec<u8> => Blob, |value| value;
    &[u8] => Blob, <[u8]>::to_vec;
}

impl From<Vec<i64>> for Param {
    fn from(values: Vec<i64>) -> Self {
        Self::Ints(values)
    }
}

impl From<Vec<String>> for Param {
    fn from(values: Vec<String>) -> Self {
        Self::Texts(values)
    }
}

impl<T: Serialize> From<Option<Json<T>>> for Param {
    fn from(value: Option<Json<T>>) -> Self {
        Self::Text(value.map(|json| serde_json::to_string(&json.0).expect("stored types have string keys")))
    }
}

impl<T: Serialize> From<Json<T>> for Param {
    fn from(value: Json<T>) -> Self {
        Some(value).into()
    }
}

macro_rules! cells_into {
    ($($type:ty: $pattern:pat => $value:expr;)*) => {$(
        impl FromCell for $type {
            fn from_cell(cell: Cell) -> Option<Self> {
                match cell {
                    $pattern => $value,
                    _ => None,
                }
            }
        }
    )*};
}

cells_into! {
    i64: Cell::Int(value) => Some(value);
    u32: Cell::Int(value) => value.try_into().ok();
    bool: Cell::Int(value) => Some(value != 0);
    String: Cell::Text(value) => Some(value);
    Vec<u8>: Cell::Blob(value) => Some(value);
    [u8; 16]: Cell::Blob(value) => value.try_into().ok();
}

/// Lets newtypes of `i64` be parameters, alone or in lists, and columns.
macro_rules! integer_columns {
    ($($type:ident),*) => {$(
        params_from! { $type => Int, |value: $type| value.0; }
        cells_into! { $type: Cell::Int(value) => Some(Self(value)); }

        impl From<&[$type]> for Param {
            fn from(values: &[$type]) -> Self {
                Self::Ints(values.iter().map(|value| value.0).collect())
            }
        }
    )*};
}

integer_columns!(Slot, Time, LinkId, WorkspaceId, UserId, DomainId);

impl FromCell for Cell {
    fn from_cell(cell: Cell) -> Option<Self> {
        Some(cell)
    }
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: Cell) -> Option<Self> {
        if cell == Cell::Null { Some(None) } else { T::from_cell(cell).map(Some) }
    }
}

impl<T: DeserializeOwned + Send + 'static> FromCell for Json<T> {
    fn from_cell(cell: Cell) -> Option<Self> {
        serde_json::from_str(&String::from_cell(cell)?).ok().map(Json)
    }
}

impl<T: FromCell> FromRow for T {
    fn from_row(row: &mut Row) -> Result<Self> {
        row.column()
    }
}

/// Each member of a tuple takes its columns in turn, so `(i64, Link)` is a row too.
macro_rules! tuple_rows {
    ($(($($member:ident),*))*) => {$(
        impl<$($member: FromRow),*> FromRow for ($($member,)*) {
            fn from_row(row: &mut Row) -> Result<Self> {
                Ok(($($member::from_row(row)?,)*))
            }
        }
    )*};
}

tuple_rows!((A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E)(A, B, C, D, E, F)(A, B, C, D, E, F, G));
