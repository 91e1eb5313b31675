//! One way to run SQL on either engine. Statements are written once, with `?` for each parameter.
//!
//! `x IN [?]` tests against a list parameter. `[?] AS wanted` is a list as a table with the column `value`, which
//! spares SQLite from building an index of it. Every integer and boolean column is a 64-bit integer.

mod postgres;
mod sqlite;
mod value;

use std::path::Path;
use std::sync::Arc;

pub use self::sqlite::WRITER_SIZES;
pub use self::value::{Cell, FromCell, FromRow, Json, Param, Row};
use crate::domain::Result;

/// The code of the error from a server that is there, and turns us away.
pub const REFUSED: &str = "database_refuses";

/// The parameters of a statement, in order.
macro_rules! params {
    ($($value:expr),* $(,)?) => { vec![$($crate::store::db::Param::from($value)),*] };
}
pub(crate) use params;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Sqlite,
    Postgres,
}

/// A pool of connections to one database. Clones share it.
#[derive(Clone)]
pub enum Db {
    Sqlite(Arc<sqlite::Pool>),
    Postgres(Arc<postgres::Pool>),
}

/// A connection, or a transaction on one. Dropped before [`Conn::commit`], a transaction is rolled back.
pub enum Conn {
    Sqlite(sqlite::Conn),
    Postgres(Box<postgres::Conn>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Single,
    Snapshot,
    Walk,
    Write,
}

macro_rules! either {
    ($on:expr, $inner:ident => $call:expr) => {
        match $on {
            Self::Sqlite($inner) => $call,
            Self::Postgres($inner) => $call,
        }
    };
}

impl Db {
    /// Opens or creates a SQLite file, with one writer and up to `readers` readers.
    pub fn sqlite(path: &Path, readers: usize) -> Result<Self> {
        Ok(Self::Sqlite(Arc::new(sqlite::Pool::open(path, readers)?)))
    }

    /// Connects on first use.
    pub fn postgres(url: &str, connections: usize) -> Result<Self> {
        Ok(Self::Postgres(Arc::new(postgres::Pool::new(url, connections)?)))
    }

    /// The same database through connections of its own, so that slow work elsewhere can't hold them all.
    pub fn separate(&self, connections: usize) -> Result<Self> {
        Ok(match self {
            Self::Sqlite(pool) => Self::Sqlite(Arc::new(pool.separate(connections))),
            Self::Postgres(pool) => Self::Postgres(Arc::new(pool.separate(connections)?)),
        })
    }

    pub fn engine(&self) -> Engine {
        match self {
            Self::Sqlite(_) => Engine::Sqlite,
            Self::Postgres(_) => Engine::Postgres,
        }
    }

    /// For reading; each statement sees the latest commit.
    pub async fn read(&self) -> Result<Conn> {
        self.connect(Access::Single).await
    }

    /// For reading; every statement sees the same commit.
    pub async fn snapshot(&self) -> Result<Conn> {
        self.connect(Access::Snapshot).await
    }

    /// A snapshot for statements that are written to walk an index, in its order. After a bulk load, and until it
    /// has analysed the table again, PostgreSQL would rather read and sort all of it.
    pub async fn walk(&self) -> Result<Conn> {
        self.connect(Access::Walk).await
    }

    /// Begins a transaction. SQLite runs one at a time; on PostgreSQL, lock a row to the same end.
    pub async fn write(&self) -> Result<Conn> {
        self.connect(Access::Write).await
    }

    async fn connect(&self, access: Access) -> Result<Conn> {
        Ok(match self {
            Self::Sqlite(pool) => Conn::Sqlite(pool.connect(access).await?),
            Self::Postgres(pool) => Conn::Postgres(Box::new(pool.connect(access).await?)),
        })
    }
}

impl Conn {
    pub fn engine(&self) -> Engine {
        match self {
            Self::Sqlite(_) => Engine::Sqlite,
            Self::Postgres(_) => Engine::Postgres,
        }
    }

    pub async fn all<T: FromRow>(&mut self, sql: &str, params: Vec<Param>) -> Result<Vec<T>> {
        either!(self, conn => conn.query(sql, params).await)
    }

    pub async fn optional<T: FromRow>(&mut self, sql: &str, params: Vec<Param>) -> Result<Option<T>> {
        Ok(self.all(sql, params).await?.pop())
    }

    /// For a statement that always gives a row.
    pub async fn one<T: FromRow>(&mut self, sql: &str, params: Vec<Param>) -> Result<T> {
        let row = self.optional(sql, params).await?;
        row.ok_or_else(|| crate::domain::Error::internal(format_args!("no row from: {sql}")))
    }

    /// Returns how many rows it changed.
    pub async fn execute(&mut self, sql: &str, params: Vec<Param>) -> Result<u64> {
        either!(self, conn => conn.execute(sql, params).await)
    }

    /// Inserts many rows at once. `into` is `table (column, …)`; `rest` is empty or an `ON CONFLICT` clause.
    pub async fn insert(&mut self, into: &str, rest: &str, rows: Vec<Vec<Param>>) -> Result<u64> {
        if rows.is_empty() {
            return Ok(0);
        }
        either!(self, conn => conn.insert(into, rest, rows).await)
    }

    /// Runs several statements that take no parameters.
    pub async fn script(&mut self, sql: &str) -> Result<()> {
        either!(self, conn => conn.script(sql).await)
    }

    pub async fn commit(mut self) -> Result<()> {
        either!(&mut self, conn => conn.commit().await)
    }
}

/// `?, ?, ?` for `count` parameters.
fn placeholders(count: usize) -> String {
    vec!["?"; count].join(", ")
}
