//! This process's supply of counter values: leased in ranges, the next one before it is needed.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::task::JoinHandle;

use crate::domain::code::Code;
use crate::domain::generate::Snowflakes;
use crate::domain::{Error, Result, Time};
use crate::store::{Lease, Store};

const LEASE: u32 = 50_000;
/// Enough for the largest group, with the numbers that base58 skips.
const FOR_A_GROUP: u64 = 20_000;

pub struct Numbers {
    store: Store,
    leases: VecDeque<Lease>,
    /// At most one refill runs at a time.
    refill: Option<JoinHandle<Result<Lease>>>,
    snowflakes: Snowflakes,
    node: u64,
}

impl Numbers {
    pub async fn open(store: Store) -> Result<Self> {
        let lease = store.lease(LEASE).await?;
        // Nodes that start one after another get different numbers here.
        let node = lease.numbers.start / u64::from(LEASE);
        Ok(Self { store, leases: [lease].into(), refill: None, snowflakes: Snowflakes::default(), node })
    }

    fn left(&self) -> u64 {
        self.leases.iter().map(|lease| lease.numbers.end - lease.numbers.start).sum()
    }

    /// Starts a refill when the supply runs low, and waits for it only if a group could not do without.
    pub async fn stock_up(&mut self) -> Result<()> {
        let left = self.left();
        if left < 2 * FOR_A_GROUP && self.refill.is_none() {
            self.refill = Some(tokio::spawn(lease_with_retries(self.store.clone())));
        }
        if let Some(refill) = self.refill.take_if(|refill| refill.is_finished() || left < FOR_A_GROUP) {
            match refill.await.map_err(Error::internal)? {
                Ok(lease) => self.leases.push_back(lease),
                Err(error) if left == 0 => return Err(error),
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// The database may have forgotten a lease from an earlier epoch, and given its numbers to another node.
    pub fn keep_only(&mut self, epoch: i64) {
        self.leases.retain(|lease| lease.epoch == epoch && !lease.numbers.is_empty());
    }

    pub fn take(&mut self) -> Option<u64> {
        self.leases.iter_mut().find_map(|lease| lease.numbers.next())
    }

    pub fn upcoming(&self) -> impl Iterator<Item = u64> {
        self.leases.iter().flat_map(|lease| lease.numbers.clone())
    }

    pub fn snowflake(&mut self, now: Time) -> Code {
        self.snowflakes.next(now, self.node)
    }
}

async fn lease_with_retries(store: Store) -> Result<Lease> {
    for pause in [50, 200] {
        if let Ok(lease) = store.lease(LEASE).await {
            return Ok(lease);
        }
        tokio::time::sleep(Duration::from_millis(pause)).await;
    }
    store.lease(LEASE).await
}
