//! From a path to its link: memory, the filter, Redis, then the database, all kept honest by the change log.

mod cache;
mod filter;
mod follow;
mod known;
mod load;
mod search;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arc_swap::{ArcSwap, Guard};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use self::cache::Cache;
pub use self::cache::Cached;
use self::filter::Filter;
use self::follow::Follower;
use self::known::Known;
pub use self::search::Found;
use crate::config::{Config, Role};
use crate::domain::site::{Site, SiteRows};
use crate::domain::{Result, Slot};
use crate::metrics::Metrics;
use crate::store::Store;
use crate::store::log::{Area, Entry, Past};
use crate::store::redis::Redis;

pub struct Resolver {
    config: Arc<Config>,
    store: Store,
    redis: Option<Arc<Redis>>,
    metrics: Arc<Metrics>,
    site: ArcSwap<Site>,
    cache: Cache,
    filter: Filter,
    /// Held while the cache is filled or a log entry is applied, so that the two never interleave.
    known: Mutex<Known>,
    follower: Follower,
    loads: mpsc::Sender<load::Request>,
    /// Goes up whenever the answer for any code may have changed.
    generation: AtomicU64,
    access_version: AtomicU64,
}

impl Resolver {
    /// Reads the log's position and the site. Nothing is looked up until the returned future is polled.
    pub async fn open(
        config: Arc<Config>,
        store: Store,
        redis: Option<Arc<Redis>>,
        metrics: Arc<Metrics>,
    ) -> Result<(Arc<Self>, impl Future<Output = ()>)> {
        let (loads, requests) = mpsc::channel(load::QUEUE);
        let resolver = Arc::new(Self {
            site: ArcSwap::from_pointee(Site::new(config.base_url(), SiteRows::default())),
            cache: Cache::new(config.memory_cache_bytes, store.secret.clone()),
            filter: Filter::default(),
            known: Mutex::default(),
            follower: Follower::default(),
            generation: AtomicU64::default(),
            access_version: AtomicU64::default(),
            config,
            store,
            redis,
            metrics,
            loads,
        });
        resolver.start_over().await?;
        let own = resolver.clone();
        let work = async move {
            let filter = async {
                if own.config.role != Role::Write {
                    own.filter.keep_loaded(&own.store).await;
                }
            };
            tokio::join!(own.follow(), own.watch_for_freezes(), own.serve_loads(requests), filter);
        };
        Ok((resolver, work))
    }

    /// For a quick look. Use [`Resolver::site`] to keep it across an `await`.
    pub fn peek_site(&self) -> Guard<Arc<Site>> {
        self.site.load()
    }

    pub fn site(&self) -> Arc<Site> {
        self.site.load_full()
    }

    /// Goes up whenever a key, sign-in or role changes. What was remembered under another value is void.
    pub fn access_version(&self) -> u64 {
        self.access_version.load(Ordering::Acquire)
    }

    /// Makes a write of this process hold here, without waiting for the next poll.
    pub async fn learn(&self, entry: &Entry) -> Result<()> {
        {
            let mut known = self.known.lock();
            known.witness(entry.mark);
            self.apply(&mut known, entry);
        }
        if entry.touches(Area::Site) { self.catch_up().await } else { Ok(()) }
    }

    /// An entry of this process comes twice. That does no harm, but an import's are long.
    fn apply(&self, known: &mut Known, entry: &Entry) {
        if known.last_applied.replace(entry.mark) == Some(entry.mark) {
            return;
        }
        known.stamp(entry);
        self.filter.add(&entry.added);
        entry.added.iter().chain(&entry.changed).for_each(|&slot: &Slot| self.cache.remove(slot));
        self.generation.fetch_add(1, Ordering::Release);
        if entry.touches(Area::Access) {
            self.access_version.fetch_add(1, Ordering::Release);
        }
    }

    async fn reload_site(&self) -> Result<()> {
        self.site.store(Arc::new(Site::new(self.config.base_url(), self.store.site_rows().await?)));
        Ok(())
    }

    /// Drops everything that this node knows, and goes on from the log's end.
    async fn start_over(&self) -> Result<()> {
        self.store.check_same_instance().await?;
        let mark = self.store.last_mark().await?;
        self.reload_site().await?;
        // Only copies from Redis or a standby can be older than this moment.
        let has_copies = self.redis.is_some() || self.store.has_standby();
        let past = if has_copies {
            self.store.past(mark).await?
        } else {
            Past { floor: mark.position, ..Past::default() }
        };
        {
            let mut known = self.known.lock();
            *known = Known::new(mark, past);
            self.filter.discard();
            self.cache.clear();
        }
        self.generation.fetch_add(1, Ordering::Release);
        self.access_version.fetch_add(1, Ordering::Release);
        Ok(())
    }
}
