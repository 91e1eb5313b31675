//! SQLite: one writer and a pool of readers, with each statement run off the request threads.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, ErrorCode, Statement};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Access, Cell, FromRow, Param, Row, placeholders};
use crate::domain::{Error, Result};

/// How long a write waits for another process's lock before it answers 503.
const LOCK_WAIT: Duration = Duration::from_secs(5);
/// How long a statement waits for a connection of this process.
const QUEUE_WAIT: Duration = Duration::from_secs(10);

pub const WRITER_SIZES: &str =
    "PRAGMA cache_size = -2000; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432";

pub struct Pool {
    path: PathBuf,
    writer: Arc<Connections>,
    readers: Arc<Connections>,
}

struct Connections {
    idle: Mutex<Vec<Connection>>,
    turns: Arc<Semaphore>,
}

pub struct Conn(Option<Lease>);

/// A connection that goes back to its pool, outside any transaction, wherever it is dropped.
struct Lease {
    connection: Option<Connection>,
    home: Arc<Connections>,
    /// `BEGIN`, sent with the first statement to save a trip to another thread.
    begin: Option<&'static str>,
    _turn: OwnedSemaphorePermit,
}

impl Connections {
    fn new(limit: usize, idle: Vec<Connection>) -> Arc<Self> {
        Arc::new(Self { idle: Mutex::new(idle), turns: Arc::new(Semaphore::new(limit)) })
    }
}

impl Pool {
    pub fn open(path: &Path, readers: usize) -> Result<Self> {
        let writer = open(path, Access::Write)?;
        // Changing the journal mode takes a lock that SQLite does not wait for.
        let mut tries = 0..100;
        while let Err(error) = writer.execute_batch("PRAGMA journal_mode = WAL") {
            if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || tries.next().is_none() {
                return Err(error.into());
            }
            std::thread::sleep(LOCK_WAIT / 100);
        }
        Ok(Self {
            path: path.to_owned(),
            writer: Connections::new(1, vec![writer]),
            readers: Connections::new(readers, Vec::new()),
        })
    }

    pub fn separate(&self, readers: usize) -> Self {
        Self {
            path: self.path.clone(),
            writer: self.writer.clone(),
            readers: Connections::new(readers, Vec::new()),
        }
    }

    pub async fn connect(&self, access: Access) -> Result<Conn> {
        let (home, begin) = match access {
            Access::Single => (&self.readers, None),
            Access::Snapshot | Access::Walk => (&self.readers, Some("BEGIN")),
            Access::Write => (&self.writer, Some("BEGIN IMMEDIATE")),
        };
        let turn = tokio::time::timeout(QUEUE_WAIT, home.turns.clone().acquire_owned()).await;
        let turn = turn.map_err(|_| Error::unavailable("The database is busy"))?.map_err(Error::internal)?;
        let idle = home.idle.lock().pop();
        let connection = idle.map_or_else(|| open(&self.path, access), Ok)?;
        Ok(Conn(Some(Lease { connection: Some(connection), home: home.clone(), begin, _turn: turn })))
    }
}

fn open(path: &Path, access: Access) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(LOCK_WAIT)?;
    connection.set_prepared_statement_cache_capacity(64);
    rusqlite::vtab::array::load_module(&connection)?;
    if access == Access::Write {
        // FULL syncs the log at each commit, so what was acknowledged survives a power cut.
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")?;
        connection.execute_batch(WRITER_SIZES)?;
    } else {
        connection.execute_batch("PRAGMA query_only = ON; PRAGMA cache_size = -1000")?;
    }
    Ok(connection)
}

impl Conn {
    /// Runs `work` on a thread that may block.
    pub async fn run<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut lease = self.0.take().ok_or_else(|| Error::internal("an interrupted connection was used"))?;
        let task = tokio::task::spawn_blocking(move || {
            let connection = lease.connection.as_ref().expect("held until dropped");
            let begun = lease.begin.map_or(Ok(0), |begin| connection.prepare_cached(begin)?.raw_execute());
            lease.begin = lease.begin.filter(|_| begun.is_err());
            (begun.map_err(Error::from).and_then(|_| work(connection)), lease)
        });
        let (result, lease) = task.await.map_err(Error::internal)?;
        self.0 = Some(lease);
        result
    }

    pub async fn query<T: FromRow>(&mut self, sql: &str, params: Vec<Param>) -> Result<Vec<T>> {
        let sql = dialect(sql);
        self.run(move |connection| {
            let mut statement = connection.prepare_cached(&sql)?;
            bind(&mut statement, params)?;
            let (columns, mut row) = (statement.column_count(), Row::default());
            let read = |from: &rusqlite::Row| row.read((0..columns).map(|at| Ok(from.get_ref(at)?.into())));
            statement.raw_query().and_then(read).collect()
        })
        .await
    }

    pub async fn execute(&mut self, sql: &str, params: Vec<Param>) -> Result<u64> {
        self.execute_each(dialect(sql), vec![params]).await
    }

    /// One row to a statement: with several, an import spends a fifth longer, in the kernel.
    pub async fn insert(&mut self, into: &str, rest: &str, rows: Vec<Vec<Param>>) -> Result<u64> {
        let values = placeholders(rows.first().map_or(0, Vec::len));
        self.execute_each(format!("INSERT INTO {into} VALUES ({values}) {rest}"), rows).await
    }

    async fn execute_each(&mut self, sql: String, rows: Vec<Vec<Param>>) -> Result<u64> {
        self.run(move |connection| {
            let mut statement = connection.prepare_cached(&sql)?;
            rows.into_iter().try_fold(0, |changed, params| {
                bind(&mut statement, params)?;
                Ok(changed + statement.raw_execute()? as u64)
            })
        })
        .await
    }

    pub async fn script(&mut self, sql: &str) -> Result<()> {
        let sql = sql.to_owned();
        self.run(move |connection| Ok(connection.execute_batch(&sql)?)).await
    }

    pub async fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT", Vec::new()).await.map(drop)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take()
            && (connection.is_autocommit() || connection.execute_batch("ROLLBACK").is_ok())
        {
            self.home.idle.lock().push(connection);
        }
    }
}

fn dialect(sql: &str) -> String {
    sql.replace("[?]", "rarray(?)")
}

fn bind(statement: &mut Statement, params: Vec<Param>) -> rusqlite::Result<()> {
    fn list<T: Into<Value>>(values: Vec<T>) -> Rc<Vec<Value>> {
        Rc::new(values.into_iter().map(Into::into).collect())
    }
    params.into_iter().zip(1..).try_for_each(|(param, at): (Param, usize)| match param {
        Param::Int(value) => statement.raw_bind_parameter(at, value),
        Param::Text(value) => statement.raw_bind_parameter(at, value),
        Param::Blob(value) => statement.raw_bind_parameter(at, value),
        Param::Ints(values) => statement.raw_bind_parameter(at, list(values)),
        Param::Texts(values) => statement.raw_bind_parameter(at, list(values)),
    })
}

impl From<ValueRef<'_>> for Cell {
    fn from(value: ValueRef) -> Self {
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(value) => Self::Int(value),
            ValueRef::Real(value) => Self::Int(value as i64),
            ValueRef::Text(text) => Self::Text(String::from_utf8_lossy(text).into_owned()),
            ValueRef::Blob(bytes) => Self::Blob(bytes.to_vec()),
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::{CannotOpen, DatabaseBusy, DatabaseLocked, DiskFull, ReadOnly, SystemIoFailure};
        match error.sqlite_error_code() {
            Some(DatabaseBusy | DatabaseLocked) => {
                Self::unavailable("The database is locked by another program")
            }
            Some(DiskFull) => Self::unavailable("The database's disk is full"),
            Some(SystemIoFailure | CannotOpen | ReadOnly) => {
                tracing::warn!(%error, "SQLite can't use its files");
                Self::unavailable("The database can't read or write its files")
            }
            _ => Self::internal(format_args!("SQLite: {error}")),
        }
    }
}
