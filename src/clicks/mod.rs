//! Records visits and answers questions about them. `docs/analytics.md` explains the design.
//!
//! A visit is classified into a batch in memory, which is packed and appended to the *tail* four times a
//! second. Upkeep *folds* the tail into *pages* sorted by link. A query reads both in one snapshot.

mod classify;
mod frequent;
pub mod packed;
mod query;
mod recorder;
mod unknown;
mod upkeep;
mod workers;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::MissedTickBehavior;
use tokio_util::sync::CancellationToken;

use self::classify::{Agents, Geo, VisitorKeys};
pub use self::query::{Position, Rank, Ranking, Scope, Single};
use self::recorder::Recorder;
use self::unknown::UnknownCodes;
pub use self::upkeep::Upkeep;
use self::workers::compute;
use crate::clock;
use crate::config::Config;
use crate::domain::visitor::{Agent, Country, Served};
use crate::domain::{DomainId, LinkId, Result, Time, WorkspaceId};
use crate::metrics::Metrics;
use crate::store::Store;

const FLUSH_EVERY: Duration = Duration::from_millis(250);
const UPKEEP_EVERY: Duration = Duration::from_millis(500);
const TIDY_EVERY: Duration = Duration::from_secs(10);
/// How long a stopping process keeps trying to store what it holds.
const LAST_FLUSH: Duration = Duration::from_secs(4);
/// Each holds a connection; the others are left for recording, upkeep and counts.
const SCANS_AT_ONCE: usize = 2;

pub struct Clicks {
    store: Store,
    agents: Agents,
    geo: Geo,
    keys: VisitorKeys,
    recorder: Recorder,
    unknown: UnknownCodes,
    upkeep: Upkeep,
    scans: Semaphore,
}

/// What routing rules and the record both need to know about a visitor.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    pub agent: Agent,
    pub country: Option<Country>,
    agent_hash: u64,
}

pub struct Click<'a> {
    pub at: Time,
    pub link: LinkId,
    pub workspace: WorkspaceId,
    pub domain: DomainId,
    pub address: IpAddr,
    pub profile: Profile,
    pub referer: &'a [u8],
    pub accept_language: &'a [u8],
    /// Where the visitor was sent, which holds the UTM parameters.
    pub location: &'a str,
    pub served: Served,
    pub scan: bool,
}

impl Clicks {
    pub async fn open(store: Store, config: &Config, metrics: Arc<Metrics>) -> Result<Arc<Self>> {
        let process = rand::random();
        Ok(Arc::new(Self {
            agents: Agents::default(),
            geo: Geo::open(config.geoip_database.as_deref())?,
            keys: VisitorKeys::open(&store, clock::now()).await?,
            recorder: Recorder::new(process, metrics),
            unknown: UnknownCodes::default(),
            upkeep: Upkeep::new(store.clone(), process, config.click_retention_days),
            scans: Semaphore::new(SCANS_AT_ONCE),
            store,
        }))
    }

    /// Pass `cdn_country` only from a trusted proxy.
    pub fn profile(&self, user_agent: &[u8], address: IpAddr, cdn_country: Option<&[u8]>) -> Profile {
        let (agent, agent_hash) = self.agents.identify(user_agent);
        Profile { agent, country: self.geo.country(address, cdn_country), agent_hash }
    }

    /// Waits for no I/O and never fails.
    pub fn record(&self, click: Click<'_>) {
        self.recorder.record(&click, self.keys.hash(click.at, click.address, click.profile.agent_hash));
    }

    pub fn record_unknown(&self, at: Time, domain: DomainId, path: &str) {
        self.unknown.record(at, domain, path);
    }

    /// Stores everything recorded so far.
    pub async fn flush(&self) -> Result<()> {
        self.recorder.seal();
        self.recorder.write(&self.store).await?;
        self.unknown.write(&self.store).await
    }

    /// Moves on to the visitor key of the day of `now`, destroying earlier ones.
    pub async fn rotate_keys(&self, now: Time) -> Result<()> {
        self.keys.rotate(&self.store, now).await
    }

    pub fn upkeep(&self) -> &Upkeep {
        &self.upkeep
    }

    /// Does the background work until `stop`, then stores what is left.
    pub async fn run(self: Arc<Self>, stop: CancellationToken) {
        let this = &*self;
        // Sealing has a loop of its own, so that clicks are still packed and bounded while a write hangs.
        let record = move || async move {
            this.recorder.seal();
            Ok(())
        };
        let work = async {
            tokio::join!(
                repeat("pack clicks", FLUSH_EVERY, record),
                repeat("store clicks", FLUSH_EVERY, || this.recorder.write(&this.store)),
                repeat("store unknown codes", Duration::from_secs(1), || this.unknown.write(&this.store)),
                repeat("change the visitor key", Duration::from_secs(1), || this.rotate_keys(clock::now())),
                repeat("fold clicks", UPKEEP_EVERY, || this.upkeep.step(TIDY_EVERY)),
            )
        };
        stop.run_until_cancelled(work).await;

        let last_flush = async {
            while self.flush().await.is_err() {
                tokio::time::sleep(FLUSH_EVERY).await;
            }
        };
        if tokio::time::timeout(LAST_FLUSH, last_flush).await.is_err() {
            tracing::error!(
                clicks = self.recorder.waiting(),
                "stopping with clicks that the database did not take"
            );
        }
    }
}

/// Logs when `job` starts to fail and when it recovers, not at each try.
async fn repeat<F: Future<Output = Result<()>>>(job: &str, period: Duration, work: impl Fn() -> F) {
    let mut ticks = tokio::time::interval(period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let mut was_failing = false;
    loop {
        ticks.tick().await;
        let result = work().await;
        match &result {
            Err(error) if !was_failing => tracing::warn!(%error, "can't {job}; will keep trying"),
            Ok(()) if was_failing => tracing::info!("can {job} again"),
            _ => {}
        }
        was_failing = result.is_err();
    }
}
