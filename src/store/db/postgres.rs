//! PostgreSQL, with no session state: statements are unnamed and settings are local to a transaction.

use std::fmt::Write as _;
use std::future::ready;
use std::time::Duration;

use deadpool_postgres::{Manager, Object, PoolError, Runtime};
use futures_util::TryStreamExt;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Access, Cell, FromRow, Param, REFUSED, Row, placeholders};
use crate::domain::{Error, Kind, Result};

const CONNECT_WAIT: Duration = Duration::from_secs(2);
const QUEUE_WAIT: Duration = Duration::from_secs(5);

/// The limits keep a node that froze inside a transaction from holding up the others. Left to itself, the planner
/// would scan a whole table to check a few thousand keys, and compile the statement first.
const BEGIN_WRITE: &str =
    "BEGIN; SET LOCAL lock_timeout = '8s'; SET LOCAL idle_in_transaction_session_timeout = '5s';
                           SET LOCAL enable_seqscan = off; SET LOCAL jit = off";
const BEGIN_SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off";
const ONLY_INDEXES: &str =
    "SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off; SET LOCAL enable_hashjoin = off;
                            SET LOCAL enable_mergejoin = off; SET LOCAL max_parallel_workers_per_gather = 0";

pub struct Pool {
    config: tokio_postgres::Config,
    tls: MakeRustlsConnect,
    connections: deadpool_postgres::Pool,
}

pub struct Conn {
    client: Option<Object>,
    in_transaction: bool,
    /// Set while a statement runs, and left set if its caller gives up on it.
    busy: bool,
}

type Bound = (Box<dyn ToSql + Send + Sync>, Type);

impl Pool {
    pub fn new(url: &str, size: usize) -> Result<Self> {
        let (mut config, tls) = super::super::tls::postgres(url)?;
        // A host that vanishes sends no reset, so have the kernel notice.
        config.connect_timeout(CONNECT_WAIT).tcp_user_timeout(Duration::from_secs(10));
        config.keepalives_idle(Duration::from_secs(5)).keepalives_interval(Duration::from_secs(2));
        if config.get_application_name().is_none() {
            config.application_name("linklet");
        }
        Self::build(config, MakeRustlsConnect::new(tls), size)
    }

    pub fn separate(&self, size: usize) -> Result<Self> {
        Self::build(self.config.clone(), self.tls.clone(), size)
    }

    fn build(config: tokio_postgres::Config, tls: MakeRustlsConnect, size: usize) -> Result<Self> {
        let connections = deadpool_postgres::Pool::builder(Manager::new(config.clone(), tls.clone()))
            .max_size(size)
            .runtime(Runtime::Tokio1)
            .wait_timeout(Some(QUEUE_WAIT))
            .create_timeout(Some(CONNECT_WAIT))
            .build()
            .map_err(Error::internal)?;
        Ok(Self { config, tls, connections })
    }

    pub async fn connect(&self, access: Access) -> Result<Conn> {
        let client = self.connections.get().await.map_err(|error| match error {
            PoolError::Backend(error) if is_refusal(&error) => {
                Error::new(Kind::Unavailable, REFUSED, "The database refuses the connection")
                    .because(cause(&error))
            }
            PoolError::Backend(error) => Error::database_away().because(cause(&error)),
            other => Error::database_away().because(other),
        })?;
        let mut conn = Conn { client: Some(client), in_transaction: access != Access::Single, busy: false };
        match access {
            Access::Single => {}
            Access::Snapshot => conn.script(BEGIN_SNAPSHOT).await?,
            Access::Walk => conn.script(&format!("{BEGIN_SNAPSHOT}; {ONLY_INDEXES}")).await?,
            Access::Write => conn.script(BEGIN_WRITE).await?,
        }
        Ok(conn)
    }
}

impl Conn {
    fn start(&mut self) -> &Object {
        self.busy = true;
        self.client.as_ref().expect("held until dropped")
    }

    fn finish<T>(&mut self, result: Result<T, impl Into<Error>>) -> Result<T> {
        let result = result.map_err(Into::into);
        // After a failover the connection may lead to a server that no longer takes writes.
        self.busy = result.as_ref().is_err_and(|error| error.kind == Kind::Unavailable);
        result
    }

    pub async fn query<T: FromRow>(&mut self, sql: &str, params: Vec<Param>) -> Result<Vec<T>> {
        let (client, mut row) = (self.start(), Row::default());
        let read = async {
            let rows = client.query_typed_raw(&dialect(sql), params.into_iter().map(bind)).await?;
            let mut convert = |from: tokio_postgres::Row| row.read((0..from.len()).map(|at| cell(&from, at)));
            rows.err_into().and_then(|from| ready(convert(from))).try_collect().await
        };
        let result: Result<_> = read.await;
        self.finish(result)
    }

    pub async fn execute(&mut self, sql: &str, params: Vec<Param>) -> Result<u64> {
        self.execute_bound(sql, params.into_iter().map(bind).collect()).await
    }

    /// Sends each column as one array, so that the statement's size does not grow with the rows.
    pub async fn insert(&mut self, into: &str, rest: &str, rows: Vec<Vec<Param>>) -> Result<u64> {
        let mut columns: Vec<Vec<Param>> = vec![Vec::new(); rows.first().map_or(0, Vec::len)];
        for row in rows {
            columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
        }
        let sql = format!("INSERT INTO {into} SELECT * FROM unnest({}) {rest}", placeholders(columns.len()));
        self.execute_bound(&sql, columns.into_iter().map(bind_column).collect()).await
    }

    async fn execute_bound(&mut self, sql: &str, bound: Vec<Bound>) -> Result<u64> {
        let result = self.start().execute_typed(&dialect(sql), &borrow(&bound)).await;
        self.finish(result)
    }

    pub async fn script(&mut self, sql: &str) -> Result<()> {
        let result = self.start().batch_execute(sql).await;
        self.finish(result)
    }

    pub async fn commit(&mut self) -> Result<()> {
        self.script("COMMIT").await?;
        self.in_transaction = false;
        Ok(())
    }
}

impl Drop for Conn {
    fn drop(&mut self) {
        let Some(client) = self.client.take() else { return };
        if self.busy {
            drop(Object::take(client));
        } else if self.in_transaction {
            tokio::spawn(async move {
                let rollback = tokio::time::timeout(CONNECT_WAIT, client.batch_execute("ROLLBACK")).await;
                if !matches!(rollback, Ok(Ok(()))) {
                    drop(Object::take(client));
                }
            });
        }
    }
}

fn dialect(sql: &str) -> String {
    let sql = sql.replace(" IN [?]", " = ANY(?)").replace("[?] AS wanted", "unnest(?) AS wanted (value)");
    let mut pieces = sql.split('?');
    let mut numbered = pieces.next().unwrap_or_default().to_owned();
    for (piece, number) in pieces.zip(1..) {
        let _ = write!(numbered, "${number}{piece}");
    }
    numbered
}

fn bind(param: Param) -> Bound {
    match param {
        Param::Int(value) => (Box::new(value), Type::INT8),
        Param::Text(value) => (Box::new(value), Type::TEXT),
        Param::Blob(value) => (Box::new(value), Type::BYTEA),
        Param::Ints(values) => (Box::new(values), Type::INT8_ARRAY),
        Param::Texts(values) => (Box::new(values), Type::TEXT_ARRAY),
    }
}

fn bind_column(column: Vec<Param>) -> Bound {
    macro_rules! array {
        ($variant:ident, $type:ident) => {{
            let value = |param| if let Param::$variant(value) = param { value } else { None };
            (Box::new(column.into_iter().map(value).collect::<Vec<_>>()), Type::$type)
        }};
    }
    match column.first() {
        Some(Param::Text(_)) => array!(Text, TEXT_ARRAY),
        Some(Param::Blob(_)) => array!(Blob, BYTEA_ARRAY),
        _ => array!(Int, INT8_ARRAY),
    }
}

fn borrow(bound: &[Bound]) -> Vec<(&(dyn ToSql + Sync), Type)> {
    bound.iter().map(|(value, kind)| (&**value as &(dyn ToSql + Sync), kind.clone())).collect()
}

fn cell(row: &tokio_postgres::Row, at: usize) -> Result<Cell> {
    let value = match *row.columns()[at].type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(at)?.map(Cell::Int),
        Type::INT4 => row.try_get::<_, Option<i32>>(at)?.map(|value| Cell::Int(value.into())),
        Type::BOOL => row.try_get::<_, Option<bool>>(at)?.map(|value| Cell::Int(value.into())),
        Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(at)?.map(Cell::Blob),
        _ => row.try_get::<_, Option<String>>(at)?.map(Cell::Text),
    };
    Ok(value.unwrap_or(Cell::Null))
}

/// Whether waiting won't help: a wrong user, password, database or certificate.
fn is_refusal(error: &tokio_postgres::Error) -> bool {
    match error.code() {
        Some(state) => matches!(&state.code()[..2], "28" | "3D"),
        None => ["certificate", "does not support TLS", "invalid configuration"]
            .iter()
            .any(|sign| cause(error).contains(sign)),
    }
}

fn cause(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        // Connection, transaction state (read-only, idle too long), rollback, resources, locks, shutdown, I/O.
        const PASSING: [&str; 7] = ["08", "25", "40", "53", "55", "57", "58"];
        let is_io = std::error::Error::source(&error).is_some_and(|source| source.is::<std::io::Error>());
        match error.code().map(tokio_postgres::error::SqlState::code) {
            Some(state) if PASSING.iter().any(|class| state.starts_with(class)) => {
                Error::database_away().because(cause(&error))
            }
            // Text can't hold NUL there, so nothing stored can match or keep it.
            Some("22021") => Self::invalid("invalid_text", "Text must not contain the NUL character"),
            None if error.is_closed() || is_io => Error::database_away().because(cause(&error)),
            _ => Self::internal(format_args!("PostgreSQL: {}", cause(&error))),
        }
    }
}
