//! The operations, each written once with its permission check. Pages, the API and the adapters all call these.

pub mod accounts;
mod auth;
mod catalog;
pub mod domains;
pub mod limit;
pub mod links;
pub mod password;
mod qr;
mod stats;
mod tags;
pub mod transfer;
pub mod trial;
mod upkeep;
pub mod visit;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

pub use self::auth::Credential;
use self::auth::Gate;
use self::limit::Limiter;
use self::links::Creations;
use self::password::Passwords;
use self::transfer::Imports;
use crate::clicks::Clicks;
use crate::config::{Config, Role};
use crate::domain::secret::Purpose;
use crate::domain::{Error, Result, Secret};
use crate::metrics::Metrics;
use crate::resolve::Resolver;
use crate::store::redis::Redis;
use crate::store::{Store, Write};

pub struct Service {
    pub config: Arc<Config>,
    pub metrics: Arc<Metrics>,
    pub resolver: Arc<Resolver>,
    pub clicks: Arc<Clicks>,
    store: Store,
    creations: Creations,
    passwords: Passwords,
    gate: Gate,
    imports: Imports,
    limits: Limits,
}

struct Limits {
    shorten: Limiter,
    visit: Limiter,
    /// Guesses at one link's password, by one client and by everyone.
    guess: Limiter,
    guess_by_all: Limiter,
}

impl Service {
    /// Also returns the background work, which must be polled for as long as the service is used.
    /// Clicks are written by [`Clicks::run`], apart from it, because that must outlive the last visit.
    pub async fn open(config: Arc<Config>, store: Store) -> Result<(Arc<Self>, impl Future<Output = ()>)> {
        let metrics = Arc::<Metrics>::default();
        let redis = config
            .redis_url
            .as_deref()
            .map(|url| Redis::new(url, metrics.redis_failures.clone()))
            .transpose()?;
        if let Some(redis) = &redis {
            // A head start, so that the first visits find it. `keep_connected` reports a failure.
            let _ = tokio::time::timeout(Duration::from_millis(300), redis.connect()).await;
        }
        let (resolver, resolving) =
            Resolver::open(config.clone(), store.clone(), redis.clone(), metrics.clone()).await?;
        let (creations, jobs) = Creations::new();
        let limiter = |name, most, redis: &Option<Arc<Redis>>| {
            Limiter::new(name, most, config.rate_window, redis.clone())
        };
        let service = Arc::new(Self {
            clicks: Clicks::open(store.clone(), &config, metrics.clone()).await?,
            limits: Limits {
                shorten: limiter("creations", config.shorten_limit, &redis),
                visit: limiter("visits", config.resolve_limit, &None),
                guess: limiter("attempts", 10, &redis),
                guess_by_all: limiter("attempts on this link", 200, &redis),
            },
            passwords: Passwords::default(),
            gate: Gate::new(config.rate_window, &redis),
            imports: Imports::default(),
            config,
            metrics,
            resolver,
            store,
            creations,
        });
        let writes = service.config.role != Role::Read;
        let numbers = if writes { Some(service.first_numbers().await?) } else { None };
        let own = service.clone();
        let work = async move {
            let connecting =
                futures_util::future::OptionFuture::from(redis.as_deref().map(Redis::keep_connected));
            let writing = async {
                if let Some(numbers) = numbers {
                    tokio::join!(own.serve_creations(jobs, numbers), own.keep_indexed(), own.keep_pruned());
                }
            };
            tokio::join!(resolving, connecting, writing);
        };
        Ok((service, work))
    }

    pub fn secret(&self) -> &Secret {
        &self.store.secret
    }

    /// Stands for a client without holding its address. An IPv6 client is its /64.
    pub fn client_key(&self, address: IpAddr) -> u64 {
        match address.to_canonical() {
            IpAddr::V4(address) => self.secret().hash(Purpose::Client, 0, &address.octets()),
            IpAddr::V6(address) => self.secret().hash(Purpose::Client, 0, &address.octets()[..8]),
        }
    }

    /// Why this node should get no traffic, if there is a reason.
    pub fn readiness(&self) -> Result<()> {
        const MOST_LAG: Duration = Duration::from_millis(800);
        if !self.resolver.lag().is_ok_and(|lag| lag < MOST_LAG) {
            return Err(Error::unavailable("Not ready: the database does not answer"));
        }
        Ok(())
    }

    /// Commits, and makes the change hold on this node before anyone is told.
    async fn commit(&self, write: Write) -> Result<()> {
        match write.commit().await? {
            Some(entry) => self.resolver.learn(&entry).await,
            None => Ok(()),
        }
    }
}
