//! Tells visitors apart within one UTC day, by a hash whose key is destroyed when the day ends.

use std::hash::Hasher;
use std::net::IpAddr;
use std::sync::Arc;

use arc_swap::ArcSwap;
use siphasher::sip::SipHasher13;

use crate::clicks::packed::{Row, day_of};
use crate::domain::{Result, Time};
use crate::store::Store;

pub struct VisitorKeys(ArcSwap<Keys>);

struct Keys {
    today: i64,
    /// Today's and tomorrow's, so that midnight needs no database.
    secrets: [[u8; 16]; 2],
    /// False for keys that this node made up because the database was away for over a day.
    shared: bool,
}

impl VisitorKeys {
    pub async fn open(store: &Store, now: Time) -> Result<Self> {
        let keys =
            Self(ArcSwap::from_pointee(Keys { today: day_of(now), secrets: rand::random(), shared: false }));
        keys.rotate(store, now).await.map(|()| keys)
    }

    /// Does nothing until the day changes.
    pub async fn rotate(&self, store: &Store, now: Time) -> Result<()> {
        let today = day_of(now);
        let held = self.0.load_full();
        if held.today == today && held.shared {
            return Ok(());
        }
        // Yesterday's key leaves memory whether or not the database answers.
        let secrets = [today, today + 1].map(|day| held.secret(day).copied().unwrap_or_else(rand::random));
        self.0.store(Arc::new(Keys { today, secrets, shared: false }));
        let secrets = store.visitor_keys(today, secrets).await?;
        self.0.store(Arc::new(Keys { today, secrets, shared: true }));
        Ok(())
    }

    pub fn hash(&self, at: Time, address: IpAddr, agent: u64) -> u64 {
        let keys = self.0.load();
        let day = day_of(at);
        // A click can be timed just before a rotation and hashed just after it.
        let mut hasher = SipHasher13::new_with_key(keys.secret(day).unwrap_or(&keys.secrets[0]));
        let address = match address {
            IpAddr::V4(address) => address.to_ipv6_mapped(),
            IpAddr::V6(address) => address,
        };
        hasher.write(&address.octets());
        hasher.write(&(agent ^ day as u64).to_le_bytes());
        hasher.finish() >> (u64::BITS - Row::VISITOR_BITS)
    }
}

impl Keys {
    fn secret(&self, day: i64) -> Option<&[u8; 16]> {
        self.secrets.get(usize::try_from(day - self.today).ok()?)
    }
}
