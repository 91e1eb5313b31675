//! Following the change log: on a timer, and at once for anyone who must not answer from old knowledge.

use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use super::Resolver;
use crate::clock;
use crate::domain::{Error, Result, Time};
use crate::store::db::Engine;
use crate::store::log::Area;

const POLL_EVERY: Duration = Duration::from_millis(100);
/// A change must hold everywhere within this long.
pub const SPREAD: Duration = Duration::from_millis(250);
const POLL_WAIT: Duration = Duration::from_secs(2);
const ENTRIES_AT_ONCE: usize = 200;

pub struct Follower {
    wanted: Notify,
    started: AtomicU64,
    last: watch::Sender<Poll>,
    /// Past this time the process may have been frozen, and must poll before it trusts its cache.
    awake_until: AtomicI64,
}

#[derive(Clone)]
struct Poll {
    number: u64,
    failure: Option<Failure>,
    /// When the last poll that reached the log's end began.
    current_at: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Failure {
    Away,
    /// It neither answers nor refuses, so each try costs a time-out.
    Silent,
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        if failure == Failure::Silent { Self::database_silent() } else { Self::database_away() }
    }
}

impl Default for Follower {
    fn default() -> Self {
        let last = watch::Sender::new(Poll { number: 0, failure: None, current_at: Instant::now() });
        Self { wanted: Notify::new(), started: AtomicU64::new(0), last, awake_until: AtomicI64::new(0) }
    }
}

impl Resolver {
    /// Waits for a poll that begins after this call. All who wait share it.
    pub async fn catch_up(&self) -> Result<()> {
        let follower = &self.follower;
        let after = follower.started.load(SeqCst);
        let mut polls = follower.last.subscribe();
        follower.wanted.notify_one();
        // While the database is silent, a quick refusal is better than a wait for the next time-out.
        let silent = |poll: &Poll| poll.failure == Some(Failure::Silent);
        let poll =
            polls.wait_for(|poll| poll.number > after || silent(poll)).await.map_err(Error::internal)?;
        poll.failure.map_or(Ok(()), |failure| Err(failure.into()))
    }

    /// Succeeds if this node has heard of every change that is older than [`SPREAD`].
    pub async fn ensure_current(&self) -> Result<()> {
        if self.lag().is_ok_and(|lag| lag < SPREAD) { Ok(()) } else { self.catch_up().await }
    }

    /// Waits until every node that reaches the database has heard of what was written before this call.
    pub async fn wait_for_other_nodes(&self) {
        sleep(SPREAD).await;
    }

    /// Ends when PostgreSQL has stopped answering, so that work which waits for it can be given up.
    pub async fn until_silent(&self) -> Error {
        loop {
            sleep(POLL_WAIT / 2).await;
            if self.follower.last.borrow().failure == Some(Failure::Silent)
                && self.store.engine() == Engine::Postgres
            {
                return Failure::Silent.into();
            }
        }
    }

    /// How long ago this node was last up to date, or why it can't be.
    pub fn lag(&self) -> Result<Duration> {
        let poll = self.follower.last.borrow();
        poll.failure.map_or(Ok(poll.current_at.elapsed()), |failure| Err(failure.into()))
    }

    pub(super) fn is_awake(&self, now: Time) -> bool {
        now.0 <= self.follower.awake_until.load(SeqCst)
    }

    /// After a freeze, gives the log one short chance. Cached links must redirect without it too.
    pub(super) async fn wake(&self) {
        let _ = timeout(SPREAD - Duration::from_millis(50), self.catch_up()).await;
    }

    pub(super) async fn watch_for_freezes(&self) {
        loop {
            if !self.is_awake(clock::now()) {
                self.wake().await;
            }
            self.follower.awake_until.store(clock::now().plus(2 * POLL_EVERY).0, SeqCst);
            self.metrics.log_lag.set(self.follower.last.borrow().current_at.elapsed().as_secs_f64());
            sleep(POLL_EVERY / 2).await;
        }
    }

    pub(super) async fn follow(&self) {
        // A flood of unknown codes asks for polls without end. PostgreSQL is shared, so it is asked less.
        let gap = Duration::from_micros(if self.store.engine() == Engine::Postgres { 2000 } else { 200 });
        let mut due = Instant::now();
        loop {
            let _ = timeout(POLL_EVERY, self.follower.wanted.notified()).await;
            // Let the requests that have already arrived join this poll.
            tokio::task::yield_now().await;
            // The schedule may run a little ahead of the clock, which timers are too coarse to follow exactly.
            due = due.max(Instant::now()) + gap;
            if let Some(early) = due.checked_duration_since(Instant::now() + 10 * gap) {
                sleep(early).await;
            }
            let (number, began) = (self.follower.started.fetch_add(1, SeqCst) + 1, Instant::now());
            let failure = self.read_to_end().await.err();
            self.follower.last.send_modify(|poll| {
                match (&poll.failure, &failure) {
                    (None, Some((_, error))) => {
                        tracing::warn!(%error, "the database is away; cached links still redirect")
                    }
                    (Some(_), None) => tracing::info!("the database is back"),
                    _ => {}
                }
                let current_at = if failure.is_none() { began } else { poll.current_at };
                *poll = Poll { number, failure: failure.map(|(failure, _)| failure), current_at };
            });
            if self.lag().is_err() {
                due = Instant::now() + 10 * gap + POLL_EVERY / 2;
            }
        }
    }

    async fn read_to_end(&self) -> Result<(), (Failure, Error)> {
        loop {
            match timeout(POLL_WAIT, self.read_some()).await {
                Ok(Ok(true)) => return Ok(()),
                Ok(Ok(false)) => {}
                Ok(Err(error)) => return Err((Failure::Away, error)),
                Err(_) => return Err((Failure::Silent, Error::database_silent())),
            }
        }
    }

    /// Returns whether it reached the log's end.
    async fn read_some(&self) -> Result<bool> {
        let (last, witnessed) = {
            let known = self.known.lock();
            (known.mark, known.furthest_witness())
        };
        self.metrics.log_polls.inc();
        let entries = self.store.entries_from(last, ENTRIES_AT_ONCE).await?;
        let new = match entries.split_first() {
            Some((first, new)) if first.mark == last => new,
            Some((first, _)) if first.mark.position > last.position => {
                return self.reset("the log was pruned past this node").await;
            }
            _ => return self.end_epoch(last.epoch).await,
        };
        if new.iter().any(|entry| entry.touches(Area::Epoch)) {
            return self.reset("a new epoch began").await;
        }
        if new.iter().any(|entry| entry.touches(Area::Site)) {
            self.reload_site().await?;
        }
        let at_end = new.len() < ENTRIES_AT_ONCE;
        let agrees = {
            let mut known = self.known.lock();
            new.iter().for_each(|entry| self.apply(&mut known, entry));
            new.iter().all(|entry| known.advance(entry.mark)) && (!at_end || known.mark.position >= witnessed)
        };
        if agrees { Ok(at_end) } else { self.end_epoch(last.epoch).await }
    }

    async fn end_epoch(&self, epoch: i64) -> Result<bool> {
        self.store.start_epoch(Some(epoch)).await?;
        self.reset("the database has lost writes that this node saw").await
    }

    async fn reset(&self, reason: &str) -> Result<bool> {
        tracing::warn!(reason, "dropping all that this node knows");
        self.start_over().await?;
        self.metrics.log_resets.inc();
        Ok(false)
    }
}
