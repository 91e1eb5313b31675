//! Cache misses, loaded in batches: from Redis, then a standby, then the primary.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::time::timeout;

use super::Resolver;
use super::cache::{Answer, Cached};
use crate::domain::claim::Holding;
use crate::domain::code::Code;
use crate::domain::routing::Route;
use crate::domain::{Error, Result, Slot};
use crate::store::links::{Lookup, SlotKind, Tier};
use crate::store::log::Mark;

pub const QUEUE: usize = 16_384;
const BATCH: usize = 512;
const WORTH_A_TRIP: usize = 24;
/// Batches that may be under way at once, so that one which waits for the disk does not hold up the rest.
const LANES: usize = 4;
const PRIMARY_WAIT: Duration = Duration::from_secs(2);
const STANDBY_WAIT: Duration = Duration::from_millis(100);
const STANDBY_REST: Duration = Duration::from_secs(1);

pub struct Request {
    kind: SlotKind,
    slot: Slot,
    reply: oneshot::Sender<Result<Answer>>,
}

/// Who waits for each slot.
#[derive(Default)]
struct Waiting(HashMap<Slot, Vec<oneshot::Sender<Result<Answer>>>>);

impl Waiting {
    fn slots(&self) -> Vec<Slot> {
        self.0.keys().copied().collect()
    }

    fn answer(&mut self, slot: Slot, answer: &Result<Answer>) {
        for waiter in self.0.remove(&slot).into_iter().flatten() {
            let _ = waiter.send(answer.clone());
        }
    }
}

/// A link as Redis keeps it.
#[derive(Serialize, Deserialize)]
struct Copy<C, R> {
    mark: Mark,
    code: C,
    route: R,
}

/// The `1` is the version of [`Copy`], so that nodes of different releases never misread one another.
fn redis_key(epoch: i64, slot: Slot) -> String {
    format!("linklet:1:{epoch:x}:{:x}", slot.0)
}

/// A trip to the database costs as much as several look-ups, so let requests that keep coming share one.
async fn gather(requests: &Mutex<mpsc::Receiver<Request>>) -> Option<Vec<Request>> {
    let mut requests = requests.lock().await;
    let mut batch = vec![requests.recv().await?];
    loop {
        tokio::task::yield_now().await;
        let had = batch.len();
        batch.extend(std::iter::from_fn(|| requests.try_recv().ok()).take(BATCH));
        if batch.len() == had || batch.len() >= WORTH_A_TRIP {
            return Some(batch);
        }
    }
}

impl Resolver {
    pub(super) async fn answer(&self, kind: SlotKind, slot: Slot) -> Result<Answer> {
        if !self.filter.may_hold(slot) {
            self.metrics.filter_refusals.inc_by(u64::from(kind == SlotKind::Exact));
            return Ok(Answer::Absent);
        }
        if let Some(answer) = self.cache.get(slot) {
            self.metrics.memory_hits.inc();
            return Ok(answer);
        }
        let (reply, answer) = oneshot::channel();
        let busy = || Error::unavailable("Too many look-ups are waiting for the database");
        self.loads.try_send(Request { kind, slot, reply }).map_err(|_| busy())?;
        answer.await.map_err(|_| busy())?
    }

    pub(super) async fn serve_loads(&self, requests: mpsc::Receiver<Request>) {
        let requests = Mutex::new(requests);
        join_all((0..LANES).map(|_| self.load_batches(&requests))).await;
    }

    /// A batch starts after all of its requests arrived, so none gets an answer from before its time.
    async fn load_batches(&self, requests: &Mutex<mpsc::Receiver<Request>>) {
        let mut standby_from = Instant::now();
        while let Some(batch) = gather(requests).await {
            let (mut codes, mut spellings) = (Waiting::default(), Waiting::default());
            for Request { kind, slot, reply } in batch {
                if let Some(loaded_meanwhile) = self.cache.get(slot) {
                    let _ = reply.send(Ok(loaded_meanwhile));
                } else {
                    if kind == SlotKind::Exact { &mut codes } else { &mut spellings }
                        .0
                        .entry(slot)
                        .or_default()
                        .push(reply);
                }
            }
            self.ask_redis(&mut codes).await;
            if self.store.has_standby() && !codes.0.is_empty() && standby_from <= Instant::now() {
                match timeout(
                    STANDBY_WAIT,
                    self.store.look_up(SlotKind::Exact, Tier::Standby, &codes.slots()),
                )
                .await
                {
                    Ok(Ok(lookup)) => self.take_links(&mut codes, Tier::Standby, lookup),
                    _ => standby_from = Instant::now() + STANDBY_REST,
                }
            }
            tokio::join!(
                self.ask_primary(SlotKind::Exact, codes),
                self.ask_primary(SlotKind::Fold, spellings)
            );
        }
    }

    async fn ask_redis(&self, codes: &mut Waiting) {
        let Some(redis) = self.redis.as_ref().filter(|_| !codes.0.is_empty()) else { return };
        let (slots, epoch) = (codes.slots(), self.known.lock().mark.epoch);
        let values =
            redis.get_all(slots.iter().map(|&slot| redis_key(epoch, slot))).await.unwrap_or_default();
        let mut known = self.known.lock();
        for (slot, value) in slots.into_iter().zip(values) {
            let Some(copy) = value.and_then(|json| serde_json::from_slice::<Copy<Code, Route>>(&json).ok())
            else {
                continue;
            };
            known.witness(copy.mark);
            if known.link_holds(slot, copy.mark) && known.has_passed(copy.mark) {
                let answer = Answer::Link(Cached::new(copy.code.as_str(), copy.route));
                self.cache.insert(slot, answer.clone());
                self.metrics.redis_hits.inc();
                codes.answer(slot, &Ok(answer));
            }
        }
    }

    async fn ask_primary(&self, kind: SlotKind, mut waiting: Waiting) {
        let slots = waiting.slots();
        if slots.is_empty() {
            return;
        }
        let lookup = async {
            if self.lag().is_err() {
                self.catch_up().await?;
            }
            self.metrics.database_hits.inc_by(slots.len() as u64);
            self.store.look_up(kind, Tier::Primary, &slots).await
        };
        let silent = |_| Err(Error::database_silent());
        let Lookup { mark, found } = match timeout(PRIMARY_WAIT, lookup).await.unwrap_or_else(silent) {
            Ok(lookup) => lookup,
            Err(error) => {
                return slots.into_iter().for_each(|slot| waiting.answer(slot, &Err(error.clone())));
            }
        };

        let mut misses: HashMap<Slot, Answer> = HashMap::default();
        if kind == SlotKind::Exact {
            let tombstones = found.iter().filter(|(_, route)| route.is_none());
            misses.extend(tombstones.map(|(held, _)| (held.slot, Answer::Deleted(held.workspace))));
            self.take_links(&mut waiting, Tier::Primary, Lookup { mark, found });
        } else {
            let mut spellings: HashMap<Slot, Vec<Holding>> = HashMap::default();
            for (held, _) in found {
                spellings.entry(held.fold.unwrap_or(held.slot)).or_default().push(held);
            }
            misses.extend(spellings.into_iter().map(|(fold, all)| (fold, Answer::Spellings(Arc::new(all)))));
        }
        let mut known = self.known.lock();
        known.witness(mark);
        for slot in waiting.slots() {
            let answer = misses.remove(&slot).unwrap_or(Answer::Absent);
            if known.miss_holds(slot, mark) {
                self.cache.insert(slot, answer.clone());
            }
            waiting.answer(slot, &Ok(answer));
        }
    }

    /// Hands out, caches and shares the links that a database found. Only the primary may say there is none.
    fn take_links(&self, waiting: &mut Waiting, tier: Tier, Lookup { mark, found }: Lookup) {
        let mut shared = Vec::new();
        let mut known = self.known.lock();
        known.witness(mark);
        for (Holding { slot, code, .. }, route) in found {
            let holds = known.link_holds(slot, mark);
            let Some(route) = route.filter(|_| holds || tier == Tier::Primary) else { continue };
            if holds && self.redis.is_some() {
                let json = serde_json::to_vec(&Copy { mark, code: &code, route: &route });
                shared.extend(json.map(|json| (redis_key(mark.epoch, slot), json)));
            }
            let answer = Answer::Link(Cached::new(code.as_str(), route));
            if holds {
                self.cache.insert(slot, answer.clone());
            }
            self.metrics.standby_hits.inc_by(u64::from(tier == Tier::Standby));
            waiting.answer(slot, &Ok(answer));
        }
        if let Some(redis) = self.redis.clone().filter(|_| !shared.is_empty()) {
            let life = self.config.redis_ttl;
            tokio::spawn(async move { redis.set_all(shared, life).await });
        }
    }
}
