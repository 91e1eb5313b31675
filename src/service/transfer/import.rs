//! The import operation: takes the file, and then reads, checks and stores its rows a batch at a time.

use std::fs::File;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::spawn_blocking;

use super::check::{Checker, Step};
use super::read::{Calendar, Source};
use super::settle::Settlement;
use super::{Event, ImportOptions, Reply};
use crate::domain::caller::{Caller, Right};
use crate::domain::page::given;
use crate::domain::{Error, Kind, Result, time_zone};
use crate::service::Service;
use crate::store::db::Engine;

pub const MAX_FILE_BYTES: u64 = 1 << 30;
/// For an account that anyone could have opened, which may import only a few rows anyway.
const MAX_LIMITED_FILE_BYTES: u64 = 16 << 20;

/// The reader hands rows over in pieces, and a batch of pieces is one transaction.
const PIECE_ROWS: usize = 1000;
const PIECE_BYTES: usize = 256 << 10;

/// Imported codes land all over two indexes, and SQLite writes each page that a transaction touches twice. So
/// it gains from large batches, which share pages, and PostgreSQL would only keep other writers waiting.
fn pieces_in_a_batch(engine: Engine) -> usize {
    if engine == Engine::Sqlite { 22 } else { 4 }
}

const RUNNING_AT_ONCE: usize = 2;

/// Bounds the disk that uploads take, and the memory that running imports do.
pub struct Imports {
    accepted: Arc<Semaphore>,
    running: Arc<Semaphore>,
}

impl Default for Imports {
    fn default() -> Self {
        Self { accepted: Arc::new(Semaphore::new(16)), running: Arc::new(Semaphore::new(RUNNING_AT_ONCE)) }
    }
}

impl Imports {
    pub fn are_running(&self) -> bool {
        self.running.available_permits() < RUNNING_AT_ONCE
    }
}

/// What happened to each batch, and last the totals or an error. Dropping it stops the import.
pub type Events = mpsc::Receiver<Result<Vec<Event>>>;

impl Service {
    /// Fails, with nothing written, if the file as a whole is at fault. `length` is its size, if known.
    pub async fn import(
        self: &Arc<Self>,
        caller: Caller,
        options: &ImportOptions,
        length: Option<u64>,
        file: impl Stream<Item = Result<Bytes>>,
    ) -> Result<Events> {
        caller.require(if caller.is_anonymous() { Right::Write } else { Right::Create })?;
        let calendar =
            Calendar { zone: time_zone(given(&options.tz).unwrap_or("UTC"))?, order: options.date_order };
        let checker = Checker::new(self.clone(), caller.clone(), options.domain.as_deref())?;
        let busy = |_| Error::unavailable("Too many imports are waiting. Try again when one has ended");
        let accepted = self.imports.accepted.clone().try_acquire_owned().map_err(busy)?;
        let most = if caller.rate_limited { MAX_LIMITED_FILE_BYTES } else { MAX_FILE_BYTES };
        let file = self.receive(file, length, most).await?;

        let running = self.imports.running.clone().acquire_owned().await.map_err(Error::internal)?;
        let surveyed = spawn_blocking(move || (Source::survey(file, calendar), (accepted, running)));
        let (source, turn) = surveyed.await.map_err(Error::internal)?;
        let source = source?;
        self.admit(&caller, source.rows, options.dry_run).await?;

        let every_row = matches!(options.reply, Reply::Sheet | Reply::AllEvents);
        let mut settlement = Settlement::new(self.clone(), options.dry_run, every_row).await?;
        let ((report, events), pieces) = (mpsc::channel(1), pieces_in_a_batch(self.store.engine()));
        let is_bulk = !options.dry_run && source.rows > (pieces * PIECE_ROWS) as u64;
        let store = self.store.clone();
        tokio::spawn(async move {
            // Tuning only changes the speed, so the import goes on whether or not it worked.
            let is_tuned = is_bulk && store.tune_for_bulk(true).await.is_ok();
            let ended = run(source, checker, pieces, &mut settlement, &report).await;
            if is_tuned {
                let _ = store.tune_for_bulk(false).await;
            }
            let _ = report.send(ended.map(|()| vec![Event::Done(settlement.totals)])).await;
            drop(turn);
        });
        Ok(events)
    }

    /// Keeps the upload in a file that has no name, and so can't outlive a crash.
    async fn receive(
        &self,
        body: impl Stream<Item = Result<Bytes>>,
        length: Option<u64>,
        most: u64,
    ) -> Result<File> {
        let check = |bytes: u64| {
            let detail = || format!("The file must be at most {} MB: split it", most >> 20);
            if bytes <= most { Ok(()) } else { Err(Error::new(Kind::TooLarge, "body_too_large", detail())) }
        };
        check(length.unwrap_or(0))?;
        let no_room = |cause: std::io::Error| {
            Error::unavailable(format!(
                "The server can't keep the file in DATA_DIR or TMPDIR: {}",
                cause.kind()
            ))
        };
        let file = tempfile::tempfile_in(self.config.scratch_dir()).map_err(no_room)?;
        let mut file = BufWriter::with_capacity(256 << 10, tokio::fs::File::from_std(file));
        let (mut body, mut received) = (pin!(body), 0);
        while let Some(bytes) = body.next().await.transpose()? {
            received += bytes.len() as u64;
            check(received)?;
            file.write_all(&bytes).await.map_err(no_room)?;
        }
        file.flush().await.map_err(no_room)?;
        Ok(file.into_inner().into_std().await)
    }

    /// An import is no way around the limit on creations.
    async fn admit(&self, caller: &Caller, rows: u64, dry_run: bool) -> Result<()> {
        if !caller.rate_limited || !self.limits.shorten.is_on() {
            return Ok(());
        }
        let most = self.config.shorten_limit;
        let rows = u32::try_from(rows).ok().filter(|&rows| rows <= most).ok_or_else(|| {
            let detail = format!(
                "A self-registered account may create {most} links at a time, and the file has {rows} rows: \
                 split it, or ask an admin"
            );
            Error::new(
                Kind::RateLimited { retry_after_seconds: self.config.rate_window.as_secs() },
                "rate_limited",
                detail,
            )
        })?;
        if dry_run { Ok(()) } else { self.limits.shorten.take(caller.identity, rows).await }
    }
}

async fn run(
    source: Source,
    checker: Checker,
    pieces_in_a_batch: usize,
    settlement: &mut Settlement,
    report: &mpsc::Sender<Result<Vec<Event>>>,
) -> Result<()> {
    let rows = source.rows;
    let (send, mut pieces) = mpsc::channel(4);
    let reading = spawn_blocking(move || read_pieces(&source, checker, &send));
    let mut batches = stream::poll_fn(|context| pieces.poll_recv(context)).chunks(pieces_in_a_batch);
    while let Some(batch) = batches.next().await {
        let done = batch.last().map_or(0, |(done, _)| *done);
        let mut events = settlement.settle(batch.into_iter().flat_map(|(_, steps)| steps).collect()).await?;
        events.push(Event::Progress { done, rows });
        report.send(Ok(events)).await.map_err(Error::internal)?;
    }
    reading.await.map_err(Error::internal)?
}

/// Sends each piece with the number of rows read so far.
fn read_pieces(source: &Source, mut checker: Checker, send: &mpsc::Sender<(u64, Vec<Step>)>) -> Result<()> {
    let (mut piece, mut bytes, mut done) = (Vec::new(), 0, 0);
    source.read(|line, item| {
        done += u64::from(!item.is_remark());
        let from = piece.len();
        checker.check(line, item, &mut piece);
        bytes += piece[from..].iter().map(Step::size).sum::<usize>();
        if piece.len() >= PIECE_ROWS || bytes >= PIECE_BYTES {
            bytes = 0;
            send.blocking_send((done, std::mem::take(&mut piece))).map_err(Error::internal)?;
            checker.refresh();
        }
        Ok(())
    })?;
    send.blocking_send((done, piece)).map_err(Error::internal)
}
