//! Streams a table's rows out of either engine, and sums them up so that two copies can be compared.

use std::fmt;
use std::hash::{Hash, Hasher};

use siphasher::sip::SipHasher13;
use tokio::sync::mpsc;

use super::tables::{Table, Type};
use crate::domain::Result;
use crate::store::db::{Cell, Conn, FromRow, Param, Row, params};

/// The same for the same rows in any order. Backups store it, so how it is worked out can't change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest {
    pub rows: u64,
    sum: u64,
}

impl Digest {
    fn add(&mut self, batch: &[Cells]) {
        for Cells(row) in batch {
            let mut hasher = SipHasher13::new();
            for cell in row {
                let (tag, number, bytes) = match cell {
                    Cell::Null => (0u8, 0, &[][..]),
                    Cell::Int(number) => (1, *number, &[][..]),
                    Cell::Text(text) => (2, text.len() as i64, text.as_bytes()),
                    Cell::Blob(bytes) => (3, bytes.len() as i64, &bytes[..]),
                };
                tag.hash(&mut hasher);
                hasher.write(&number.to_le_bytes());
                hasher.write(bytes);
            }
            self.rows += 1;
            self.sum = self.sum.wrapping_add(hasher.finish());
        }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{:016x}", self.rows, self.sum)
    }
}

struct Cells(Vec<Cell>);

impl FromRow for Cells {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self(std::iter::from_fn(|| row.column().ok()).collect()))
    }
}

pub async fn digest(conn: &mut Conn, table: &Table) -> Result<Digest> {
    scan(conn, table, async |_| Ok(())).await
}

pub async fn copy(from: &mut Conn, to: &mut Conn, table: &Table) -> Result<Digest> {
    let into = format!("{} ({})", table.name, table.column_list());
    let param = |(cell, (_, kind)): (Cell, &(String, Type))| match (cell, kind) {
        (Cell::Int(number), _) => number.into(),
        (Cell::Text(text), _) => text.into(),
        (Cell::Blob(bytes), _) => bytes.into(),
        (Cell::Null, Type::Int) => Param::Int(None),
        (Cell::Null, Type::Text) => Param::Text(None),
        (Cell::Null, Type::Blob) => Param::Blob(None),
    };
    let row = |Cells(cells)| cells.into_iter().zip(&table.columns).map(param).collect();
    scan(from, table, async |batch| {
        to.insert(&into, "", batch.into_iter().map(row).collect()).await.map(drop)
    })
    .await
}

async fn scan(
    conn: &mut Conn,
    table: &Table,
    mut each: impl AsyncFnMut(Vec<Cells>) -> Result<()>,
) -> Result<Digest> {
    // A blob may be a megabyte of packed clicks.
    let size = if table.columns.iter().any(|(_, kind)| *kind == Type::Blob) { 64 } else { 2000 };
    let select = format!("SELECT {} FROM \"{}\"", table.column_list(), table.name);
    let (send, mut batches) = mpsc::channel::<Vec<Cells>>(1);
    let take = async move {
        let mut digest = Digest::default();
        while let Some(batch) = batches.recv().await {
            digest.add(&batch);
            each(batch).await?;
        }
        Ok(digest)
    };
    let (sent, digest) = tokio::join!(feed(conn, select, size, send), take);
    digest.and_then(|digest| sent.map(|()| digest))
}

/// Stops early, with no error of its own, if the receiver does.
async fn feed(conn: &mut Conn, select: String, size: usize, send: mpsc::Sender<Vec<Cells>>) -> Result<()> {
    if let Conn::Sqlite(conn) = conn {
        let stream = move |connection: &rusqlite::Connection| {
            let mut statement = connection.prepare(&select)?;
            let width = statement.column_count();
            let cells = |row: &rusqlite::Row| (0..width).map(|at| row.get_ref(at).map(Cell::from)).collect();
            let mut rows = statement.query_map([], |row| Result::map(cells(row), Cells))?;
            loop {
                let batch: Vec<Cells> = rows.by_ref().take(size).collect::<Result<_, _>>()?;
                if batch.is_empty() || send.blocking_send(batch).is_err() {
                    return Ok(());
                }
            }
        };
        return conn.run(stream).await;
    }
    conn.script(&format!("DECLARE whole_table NO SCROLL CURSOR FOR {select}")).await?;
    loop {
        let batch: Vec<Cells> = conn.all(&format!("FETCH {size} FROM whole_table"), params![]).await?;
        if batch.is_empty() || send.send(batch).await.is_err() {
            return conn.script("CLOSE whole_table").await;
        }
    }
}
