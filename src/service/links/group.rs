//! Group commit: creations that arrive together share one transaction and one sync of the disk.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot};

use super::Outcome;
use super::numbers::Numbers;
use super::place::Placement;
use crate::clock;
use crate::domain::link::NewLink;
use crate::domain::{Error, Kind, Result};
use crate::service::Service;
use crate::store::links::ReplyKey;

const QUEUE: usize = 4096;
const GROUP_LINKS: usize = 2000;
/// Long enough for an ordinary group; a database that stays silent longer has gone away.
const GROUP_WAIT: Duration = Duration::from_secs(15);

pub struct Creations(mpsc::Sender<Job>);

pub struct Job {
    links: Vec<Result<Arc<NewLink>>>,
    reply_key: Option<ReplyKey>,
    queued_at: Instant,
    done: oneshot::Sender<Result<Vec<Outcome>>>,
}

impl Creations {
    pub fn new() -> (Self, mpsc::Receiver<Job>) {
        let (sender, jobs) = mpsc::channel(QUEUE);
        (Self(sender), jobs)
    }
}

impl Service {
    /// Stores checked links in one transaction, and gives an outcome for each entry in order.
    pub(in crate::service) async fn store_links(
        &self,
        links: Vec<Result<Arc<NewLink>>>,
        reply_key: Option<ReplyKey>,
    ) -> Result<Vec<Outcome>> {
        if links.iter().all(Result::is_err) {
            return Ok(links.into_iter().filter_map(Result::err).map(Outcome::Refused).collect());
        }
        let (done, outcomes) = oneshot::channel();
        let busy = || Error::unavailable("Too many creations are waiting for the database");
        self.creations
            .0
            .try_send(Job { links, reply_key, queued_at: Instant::now(), done })
            .map_err(|_| busy())?;
        outcomes.await.map_err(|_| busy())?
    }

    pub(in crate::service) async fn first_numbers(&self) -> Result<Numbers> {
        Numbers::open(self.store.clone()).await
    }

    pub(in crate::service) async fn serve_creations(
        &self,
        mut queue: mpsc::Receiver<Job>,
        mut numbers: Numbers,
    ) {
        while let Some(first) = queue.recv().await {
            // Let the requests that have already arrived join in.
            tokio::task::yield_now().await;
            let (mut size, mut group) = (first.links.len(), vec![first]);
            while size < GROUP_LINKS
                && let Ok(job) = queue.try_recv()
            {
                size += job.links.len();
                group.push(job);
            }
            let began = Instant::now();
            match self.commit_group(&group, &mut numbers).await {
                Ok(outcomes) => {
                    group.into_iter().zip(outcomes).for_each(|(job, outcome)| drop(job.done.send(outcome)))
                }
                Err(error) if error.kind == Kind::Unavailable => {
                    // Those who queued up behind a long wait would only wait as long again.
                    let stalled = began.elapsed() > Duration::from_secs(1);
                    group.extend(std::iter::from_fn(|| stalled.then(|| queue.try_recv().ok())?));
                    tracing::warn!(%error, waited = ?group[0].queued_at.elapsed(), "creations were refused");
                    group.into_iter().for_each(|job| drop(job.done.send(Err(error.clone()))));
                }
                // One bad job fails alone.
                Err(_) => {
                    for job in group {
                        let alone = self.commit_group(std::slice::from_ref(&job), &mut numbers).await;
                        let _ = job.done.send(alone.and_then(|mut outcomes| outcomes.remove(0)));
                    }
                }
            }
        }
    }

    async fn commit_group(&self, group: &[Job], numbers: &mut Numbers) -> Result<Vec<Result<Vec<Outcome>>>> {
        let attempts = async {
            loop {
                // Leasing is a transaction of its own, so it must come before this one.
                numbers.stock_up().await?;
                if let Some(outcomes) = self.try_group(group, numbers).await? {
                    return Ok(outcomes);
                }
            }
        };
        tokio::time::timeout(GROUP_WAIT, attempts).await.map_err(|_| Error::database_silent())?
    }

    /// `None` if the numbers ran out, or were leased in an epoch that has ended.
    async fn try_group(
        &self,
        group: &[Job],
        numbers: &mut Numbers,
    ) -> Result<Option<Vec<Result<Vec<Outcome>>>>> {
        let (mut write, site, now) = (self.store.write().await?, self.resolver.site(), clock::now());
        numbers.keep_only(write.epoch());
        let mut placement =
            Placement::new(self.secret(), &site, self.config.code_alphabet, numbers, write.next_link(), now);
        let links: Vec<&NewLink> =
            group.iter().flat_map(|job| job.links.iter().flatten().map(Arc::as_ref)).collect();
        let Some(first_codes) = placement.read_ahead(&mut write, &links).await? else { return Ok(None) };
        let mut first_codes = first_codes.into_iter();

        let mut results = Vec::with_capacity(group.len());
        let mut fresh = Vec::with_capacity(group.len());
        for job in group {
            let mut codes =
                first_codes.by_ref().take(job.links.iter().flatten().count()).collect::<Vec<_>>().into_iter();
            if let Some(key) = job.reply_key
                && let Some(kept) = write.reply(key, now).await?
            {
                results.push(Outcome::replay(kept));
                fresh.push(false);
                continue;
            }
            let mut outcomes = Vec::with_capacity(job.links.len());
            for link in &job.links {
                // An import's batch takes long enough to hold up visits.
                tokio::task::coop::consume_budget().await;
                let outcome = match link {
                    Ok(link) => placement.place(&mut write, link, codes.next()).await?,
                    Err(error) => Some(Outcome::Refused(error.clone())),
                };
                let Some(outcome) = outcome else { return Ok(None) };
                outcomes.push(outcome);
            }
            if let Some(key) = job.reply_key.filter(|_| {
                outcomes.iter().any(|outcome| matches!(outcome, Outcome::Created(_) | Outcome::Reused(_)))
            }) {
                write
                    .keep_reply(key, now, serde_json::to_string(&outcomes).map_err(Error::internal)?)
                    .await?;
            }
            results.push(Ok(outcomes));
            fresh.push(true);
        }

        let placed = results
            .iter()
            .zip(fresh)
            .filter(|(_, fresh)| *fresh)
            .flat_map(|(result, _)| result.iter().flatten());
        let created: Vec<_> = placed.filter_map(Outcome::created).collect();
        write.add_links(&created, placement.into_ledger()).await?;
        self.commit(write).await?;
        self.metrics.links_created.inc_by(created.len() as u64);
        Ok(Some(results))
    }
}
