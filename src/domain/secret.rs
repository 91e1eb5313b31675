//! What is derived from an instance's two keys: the slot of each code, public ids, and delete keys.

use std::hash::Hasher;

use siphasher::sip::SipHasher13;
use siphasher::sip128::{Hasher128, SipHasher24};

use super::generate::Permutation;
use super::{DomainId, LinkId, code};

/// The one key of a code on a domain, for uniqueness, look-up, the filter, the caches and the change log.
///
/// For 7 base62 characters it is the domain and the counter value that the permutation turns into them, so
/// generated codes are stored in order. For any other code it is a keyed 63-bit hash, and negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub i64);

/// Stands for one slot in the memory cache, and is quicker to get from a code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle(i64);

const NUMBER_BITS: u32 = 42;

impl Slot {
    /// Its counter value, unless it is a hash.
    pub fn number(self) -> Option<i64> {
        (self.0 >= 0).then_some(self.0 & ((1 << NUMBER_BITS) - 1))
    }
}

#[derive(Clone)]
pub struct Secret {
    key: [u8; 16],
    pub permutation: Permutation,
}

/// Keeps each use of the key apart from the others. The numbers are part of the stored format.
#[derive(Clone, Copy)]
pub enum Purpose {
    Slot = 0,
    Fold = 1,
    PublicId = 2,
    DeleteKey = 3,
    Variant = 4,
    Client = 5,
    Reply = 6,
    Cursor = 7,
    Import = 8,
}

impl Secret {
    pub fn new(key: [u8; 16], code_key: &[u8; 16]) -> Self {
        Self { key, permutation: Permutation::new(code_key) }
    }

    pub fn hash(&self, purpose: Purpose, number: i64, bytes: &[u8]) -> u64 {
        let mut hasher = SipHasher13::new_with_key(&self.key);
        hasher.write(&(number << 8 | purpose as i64).to_le_bytes());
        hasher.write(bytes);
        hasher.finish()
    }

    /// A wider and stronger hash, for values that stand in for a credential.
    pub fn seal(&self, purpose: Purpose, bytes: &[u8]) -> [u8; 16] {
        let mut hasher = SipHasher24::new_with_key(&self.key);
        hasher.write(&[purpose as u8]);
        hasher.write(bytes);
        hasher.finish128().as_bytes()
    }

    pub fn slot(&self, domain: DomainId, code: &str) -> Slot {
        match self.permutation.number(code) {
            Some(number) => Slot(domain.0 << NUMBER_BITS | number as i64),
            None => Slot(self.hash(Purpose::Slot, domain.0, code.as_bytes()) as i64 | i64::MIN),
        }
    }

    /// The same as `self.handle(self.slot(domain, code))`, without running the permutation.
    pub fn handle_of(&self, domain: DomainId, code: &str) -> Handle {
        Handle(
            Permutation::value(code)
                .map_or_else(|| self.slot(domain, code).0, |value| domain.0 << NUMBER_BITS | value as i64),
        )
    }

    pub fn handle(&self, slot: Slot) -> Handle {
        let shuffled = |number| slot.0 - number + self.permutation.shuffle(number as u64) as i64;
        Handle(slot.number().map_or(slot.0, shuffled))
    }

    /// The slot that all forgiven spellings of a code share.
    pub fn fold_slot(&self, domain: DomainId, code: &str) -> Slot {
        Slot(self.hash(Purpose::Fold, domain.0, code::fold(code).as_bytes()) as i64 | i64::MIN)
    }

    /// A link's id as callers see it: shuffled, so that it does not tell how many links exist.
    pub fn public_id(&self, link: LinkId) -> String {
        hex::encode(self.shuffle(link.0 as u64, [0, 1, 2, 3]).to_be_bytes())
    }

    pub fn link_id(&self, public: &str) -> Option<LinkId> {
        let bytes: [u8; 8] = hex::FromHex::from_hex(public).ok()?;
        Some(LinkId(self.shuffle(u64::from_be_bytes(bytes), [3, 2, 1, 0]) as i64))
    }

    /// A position in a list, shuffled like an id, and signed so that a damaged one is noticed.
    pub fn cursor(&self, numbers: &[i64]) -> String {
        let body: String = numbers.iter().map(|&number| self.public_id(LinkId(number))).collect();
        format!("{body}{:08x}", self.hash(Purpose::Cursor, 0, body.as_bytes()) as u32)
    }

    pub fn read_cursor(&self, cursor: &str) -> Option<Vec<i64>> {
        let number = |at: usize| Some(self.link_id(cursor.get(at * 16..at * 16 + 16)?)?.0);
        let numbers: Vec<i64> = (0..cursor.len() / 16).map(number).collect::<Option<_>>()?;
        (self.cursor(&numbers) == cursor).then_some(numbers)
    }

    /// A Feistel network, which the same rounds in reverse order undo.
    fn shuffle(&self, value: u64, rounds: [i64; 4]) -> u64 {
        let mix = |value: u64, round: i64| {
            let noise = self.hash(Purpose::PublicId, round, &(value as u32).to_le_bytes());
            (value ^ noise << 32).rotate_left(32)
        };
        rounds.into_iter().fold(value, mix).rotate_left(32)
    }

    /// The bearer token that deletes an anonymous link. It is derived, so nothing stores it.
    pub fn delete_key(&self, link: LinkId) -> String {
        format!(
            "del_{}{}",
            self.public_id(link),
            hex::encode(self.seal(Purpose::DeleteKey, &link.0.to_le_bytes()))
        )
    }

    /// The link that a delete key deletes, if it is a real one.
    pub fn deletes(&self, key: &str) -> Option<LinkId> {
        let link = self.link_id(key.strip_prefix("del_")?.get(..16)?)?;
        // Comparing seals, not the keys, keeps the time taken from telling how much was right.
        let seal = |key: &str| self.seal(Purpose::DeleteKey, key.as_bytes());
        (seal(key) == seal(&self.delete_key(link))).then_some(link)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn a_codes_handle_is_its_slots(key: [u8; 16], domain in 0..1000_i64, code in "[0-9A-Za-z.é]{6,8}") {
            let (secret, domain) = (Secret::new(key, &key), DomainId(domain));
            prop_assert_eq!(secret.handle_of(domain, &code), secret.handle(secret.slot(domain, &code)));
        }

        #[test]
        fn ids_and_delete_keys_lead_back_to_their_link(key: [u8; 16], id in 1..i64::MAX) {
            let (secret, link) = (Secret::new(key, &key), LinkId(id));
            prop_assert_eq!(secret.link_id(&secret.public_id(link)), Some(link));
            prop_assert_eq!(secret.deletes(&secret.delete_key(link)), Some(link));
            let forged = secret.delete_key(link).replace(&secret.public_id(link), &secret.public_id(LinkId(id - 1)));
            prop_assert_eq!(secret.deletes(&forged), None);
        }
    }
}
