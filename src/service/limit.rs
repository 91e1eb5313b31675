//! Sliding-window rate limits: per node, and shared through Redis when it is there.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::domain::{Error, Kind, Result};
use crate::store::redis::Redis;

const MOST_CLIENTS: usize = 50_000;
/// Events this close together, as a part of the window, share an entry.
const GRAIN: u32 = 50;

pub struct Limiter {
    /// What is counted, in the plural.
    name: &'static str,
    /// Zero is no limit.
    most: u32,
    window: Duration,
    clients: quick_cache::sync::Cache<u64, Arc<Mutex<Events>>>,
    redis: Option<Arc<Redis>>,
}

#[derive(Default)]
struct Events(VecDeque<Burst>);

struct Burst {
    first: Instant,
    last: Instant,
    count: u32,
}

impl Events {
    /// Gives how long to wait; zero admits.
    fn take(&mut self, most: u32, window: Duration, cost: u32, now: Instant) -> Duration {
        self.0.retain(|burst| burst.last + window > now);
        let used: u64 = self.0.iter().map(|burst| u64::from(burst.count)).sum();
        let mut excess = (used + u64::from(cost)).saturating_sub(most.into());
        if excess > 0 {
            let freeing = self.0.iter().find(|burst| {
                excess = excess.saturating_sub(burst.count.into());
                excess == 0
            });
            return freeing.map_or(window, |burst| burst.last + window - now);
        }
        match self.0.back_mut().filter(|burst| now < burst.first + window / GRAIN) {
            Some(burst) => (burst.last, burst.count) = (now, burst.count + cost),
            None => self.0.push_back(Burst { first: now, last: now, count: cost }),
        }
        Duration::ZERO
    }

    fn give_back(&mut self, cost: u32) {
        if let Some(burst) = self.0.iter_mut().rfind(|burst| burst.count >= cost) {
            burst.count -= cost;
        }
    }
}

impl Limiter {
    pub fn new(name: &'static str, most: u32, window: Duration, redis: Option<Arc<Redis>>) -> Self {
        Self { name, most, window, clients: quick_cache::sync::Cache::new(MOST_CLIENTS), redis }
    }

    pub fn is_on(&self) -> bool {
        self.most > 0
    }

    /// Counts against this node's own window.
    pub fn take_here(&self, client: u64, cost: u32) -> Result<()> {
        if !self.is_on() {
            return Ok(());
        }
        if cost > self.most {
            let (name, most) = (self.name, self.most);
            let kind = Kind::RateLimited { retry_after_seconds: self.window.as_secs().max(1) };
            return Err(Error::new(
                kind,
                "rate_limited",
                format!("Too many {name} at once: send at most {most} in a batch"),
            ));
        }
        let events = self.clients.get_or_insert_with(&client, || Ok::<_, Error>(Arc::default()))?;
        let wait = events.lock().take(self.most, self.window, cost, Instant::now());
        self.verdict(wait)
    }

    /// Refuses a client who is at this node's limit, and counts nothing.
    pub fn check_here(&self, client: u64) -> Result<()> {
        self.take_here(client, 1).map(|()| self.give_back_here(client, 1))
    }

    /// Counts here and across the fleet. Without Redis, each node's own count is the limit.
    pub async fn take(&self, client: u64, cost: u32) -> Result<()> {
        self.take_here(client, cost)?;
        let Some(redis) = self.redis.as_ref().filter(|_| self.is_on()) else { return Ok(()) };
        let wait =
            redis.take(&self.redis_key(client), self.most, self.window, cost).await.unwrap_or_default();
        self.verdict(wait).inspect_err(|_| self.give_back_here(client, cost))
    }

    /// Uncounts one event, for limits that count only failures.
    pub async fn give_back(&self, client: u64) {
        self.give_back_here(client, 1);
        if let Some(redis) = &self.redis {
            redis.give_back(&self.redis_key(client)).await;
        }
    }

    fn give_back_here(&self, client: u64, cost: u32) {
        if let Some(events) = self.clients.get(&client) {
            events.lock().give_back(cost);
        }
    }

    fn redis_key(&self, client: u64) -> String {
        format!("linklet:limit:{}:{client:x}", self.name.replace(' ', "-"))
    }

    fn verdict(&self, wait: Duration) -> Result<()> {
        if wait.is_zero() {
            return Ok(());
        }
        let (name, most, window) = (self.name, self.most, self.window);
        let retry_after_seconds = wait.as_millis().div_ceil(1000).max(1) as u64;
        let detail = format!(
            "Too many {name}: the limit is {most} in {window:?}. Try again in {retry_after_seconds} s"
        );
        Err(Error::new(Kind::RateLimited { retry_after_seconds }, "rate_limited", detail))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_slides() {
        let (mut events, start) = (Events::default(), Instant::now());
        let mut wait = |second, cost| {
            events.take(3, Duration::from_secs(60), cost, start + Duration::from_secs(second)).as_secs()
        };
        assert_eq!([wait(0, 1), wait(50, 2), wait(55, 1), wait(55, 2)], [0, 0, 5, 55]);
        assert_eq!([wait(60, 1), wait(61, 1), wait(110, 2), wait(500, 4)], [0, 49, 0, 60]);
    }
}
