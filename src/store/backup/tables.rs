//! The tables of an instance, read from the migrations themselves so that none can be forgotten.

use rusqlite::Connection;

use crate::domain::Result;
use crate::store::db::{Conn, Engine, params};
use crate::store::migrate::{CLICKS, MAIN};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Int,
    Text,
    Blob,
}

#[derive(Clone, Debug)]
pub struct Table {
    pub name: String,
    pub columns: Vec<(String, Type)>,
    /// SQLite keeps it in the second file.
    pub with_clicks: bool,
    /// The column that the database numbers, if there is one.
    numbered: Option<String>,
}

const COLUMNS: &str = "SELECT name, type FROM pragma_table_info(?) ORDER BY cid";

fn typed((name, declared): (String, String)) -> (String, Type) {
    let kind = match declared.as_str() {
        "TEXT" => Type::Text,
        "BLOB" => Type::Blob,
        _ => Type::Int,
    };
    (name, kind)
}

/// In the order they were made, so that a table follows those it refers to. Indexes that are rebuilt are left out.
pub fn tables() -> Result<Vec<Table>> {
    const STORED: &str = "
        SELECT s.name, (SELECT name FROM pragma_table_info(s.name) WHERE pk = 1 AND s.sql LIKE '%AUTOINCREMENT%')
        FROM sqlite_schema s JOIN pragma_table_list l ON l.name = s.name AND l.type = 'table'
        WHERE s.name NOT LIKE 'sqlite_%' ORDER BY s.rowid";
    let mut tables = Vec::new();
    for (schemas, with_clicks) in [(MAIN, false), (CLICKS, true)] {
        let model = Connection::open_in_memory()?;
        schemas
            .iter()
            .flat_map(|schema| schema.steps)
            .try_for_each(|(sqlite, _)| model.execute_batch(sqlite))?;
        for table in model.prepare(STORED)?.query_map([], |row| row.try_into())? {
            let (name, numbered): (String, _) = table?;
            let mut columns = model.prepare(COLUMNS)?;
            let columns =
                columns.query_map([&name], |row| row.try_into().map(typed))?.collect::<Result<_, _>>()?;
            tables.push(Table { name, columns, with_clicks, numbered });
        }
    }
    Ok(tables)
}

impl Table {
    /// A table as a backup has it, which may be from an older schema.
    pub(super) async fn stored(backup: &mut Conn, name: String) -> Result<Self> {
        let columns = backup.all(COLUMNS, params![name.as_str()]).await?.into_iter().map(typed).collect();
        Ok(Self { name, columns, with_clicks: false, numbered: None })
    }

    pub(super) fn column_list(&self) -> String {
        self.columns.iter().map(|(name, _)| format!("\"{name}\"")).collect::<Vec<_>>().join(", ")
    }

    /// Carries over the last number given out, which is higher than any row's if the newest was deleted.
    pub(super) async fn carry_sequence(&self, from: &mut Conn, to: &mut Conn) -> Result<()> {
        let Some(column) = &self.numbered else { return Ok(()) };
        let sequence = format!("pg_get_serial_sequence('{}', '{column}')::regclass", self.name);
        let last = async |conn: &mut Conn| {
            let last = match conn.engine() {
                Engine::Sqlite => {
                    format!("SELECT max(seq) FROM sqlite_sequence WHERE name = '{}'", self.name)
                }
                Engine::Postgres => format!("SELECT pg_sequence_last_value({sequence})"),
            };
            conn.one::<Option<i64>>(&last, params![]).await
        };
        let Some(last) = last(from).await?.max(last(to).await?).filter(|&last| last > 0) else {
            return Ok(());
        };
        let set = match to.engine() {
            Engine::Sqlite => format!(
                "DELETE FROM sqlite_sequence WHERE name = '{0}'; INSERT INTO sqlite_sequence VALUES ('{0}', {last})",
                self.name
            ),
            Engine::Postgres => format!("SELECT setval({sequence}, {last})"),
        };
        to.script(&set).await
    }
}
