//! The four ways to make a code.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use siphasher::sip::SipHasher13;
use utoipa::ToSchema;

use super::Time;
use super::code::Code;
use super::target::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    /// 7 characters that reveal neither their order nor how many exist.
    Permuted,
    /// 16 random characters, or `length` of them.
    Random,
    /// The first 10 hex digits of the target's SHA-256.
    Hash,
    /// Time, node and sequence in 11 characters.
    Snowflake,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alphabet {
    Base62,
    Base58,
}

impl Style {
    pub const NAMES: [(&str, Self); 4] = [
        ("permuted", Self::Permuted),
        ("random", Self::Random),
        ("hash", Self::Hash),
        ("snowflake", Self::Snowflake),
    ];
}

impl Alphabet {
    pub const NAMES: [(&str, Self); 2] = [("base62", Self::Base62), ("base58", Self::Base58)];

    const fn digits(self) -> &'static [u8] {
        match self {
            Self::Base62 => b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
            Self::Base58 => b"123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz",
        }
    }

    pub fn spells(self, code: &Code) -> bool {
        code.as_str().bytes().all(|byte| self.digits().contains(&byte))
    }

    fn write(self, mut number: u64, length: usize) -> Code {
        let digits = self.digits();
        let mut text = vec!['0'; length];
        for place in text.iter_mut().rev() {
            *place = digits[(number % digits.len() as u64) as usize].into();
            number /= digits.len() as u64;
        }
        Code::stored(text.into_iter().collect())
    }
}

/// A keyed shuffle of all 7-character base62 codes: a Feistel network over the pair (3 digits, 4 digits).
///
/// Base58 codes are the ones among them without `0OIl`, so changing the alphabet never repeats a code.
#[derive(Clone)]
pub struct Permutation(SipHasher13);

const LEFT: u64 = 62_u64.pow(3);
const RIGHT: u64 = 62_u64.pow(4);
const ROUND_PAIRS: u64 = 4;

impl Permutation {
    pub const SIZE: u64 = LEFT * RIGHT;

    pub fn new(key: &[u8; 16]) -> Self {
        Self(SipHasher13::new_with_key(key))
    }

    fn round(&self, round: u64, half: u64) -> u64 {
        self.0.hash(&((round << 24 | half) as u32).to_le_bytes())
    }

    pub fn code(&self, number: u64) -> Code {
        Alphabet::Base62.write(self.shuffle(number), 7)
    }

    /// The value of a number's code.
    pub fn shuffle(&self, number: u64) -> u64 {
        let (mut left, mut right) = (number / RIGHT % LEFT, number % RIGHT);
        for pair in 0..ROUND_PAIRS {
            left = (left + self.round(2 * pair, right) % LEFT) % LEFT;
            right = (right + self.round(2 * pair + 1, left) % RIGHT) % RIGHT;
        }
        left * RIGHT + right
    }

    /// What any 7 base62 characters are worth as digits.
    pub fn value(code: &str) -> Option<u64> {
        // A table, because branching on the kind of each random character is mispredicted.
        const WORTH: [u8; 256] = {
            let (digits, mut worth, mut digit) = (Alphabet::Base62.digits(), [u8::MAX; 256], 0);
            while digit < digits.len() {
                worth[digits[digit] as usize] = digit as u8;
                digit += 1;
            }
            worth
        };
        let digits = <[u8; 7]>::try_from(code.as_bytes()).ok()?.map(|digit| WORTH[usize::from(digit)]);
        digits.iter().try_fold(0, |value, &digit| (digit < 62).then(|| value * 62 + u64::from(digit)))
    }

    /// The number whose code this is, for any 7 base62 characters.
    pub fn number(&self, code: &str) -> Option<u64> {
        let value = Self::value(code)?;
        let (mut left, mut right) = (value / RIGHT, value % RIGHT);
        for pair in (0..ROUND_PAIRS).rev() {
            right = (right + RIGHT - self.round(2 * pair + 1, left) % RIGHT) % RIGHT;
            left = (left + LEFT - self.round(2 * pair, right) % LEFT) % LEFT;
        }
        Some(left * RIGHT + right)
    }
}

pub fn random(alphabet: Alphabet, length: usize) -> Code {
    let digits = alphabet.digits();
    Code::stored((0..length).map(|_| char::from(digits[rand::random_range(..digits.len())])).collect())
}

/// The hash code of a target after `clashes` shorter ones were taken. Random digits follow the hash's last.
pub fn hashed(target: &Target, clashes: usize) -> Code {
    let mut digits = hex::encode(Sha256::digest(target.as_str()));
    if 10 + clashes <= digits.len() {
        digits.truncate(10 + clashes);
    } else {
        digits.truncate(10);
        digits += &hex::encode(rand::random::<[u8; 8]>());
    }
    Code::stored(digits)
}

/// Makes codes of 41 bits of milliseconds since 2025, 10 of node and 12 of sequence, which sort by time.
#[derive(Default)]
pub struct Snowflakes {
    /// The last code's milliseconds and sequence. It only goes up, even if the clock goes back.
    tick: u64,
}

impl Snowflakes {
    pub fn next(&mut self, now: Time, node: u64) -> Code {
        const YEAR_2025: i64 = 1_735_689_600_000;
        self.tick = (self.tick + 1).max(((now.0 - YEAR_2025).max(0) as u64) << 12);
        Alphabet::Base58.write((self.tick >> 12) << 22 | (node % 1024) << 12 | self.tick & 0xfff, 11)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn the_permutation_is_a_bijection(key: [u8; 16], number in 0..Permutation::SIZE, code in "[0-9A-Za-z]{7}") {
            let permutation = Permutation::new(&key);
            prop_assert_eq!(permutation.number(permutation.code(number).as_str()), Some(number));
            prop_assert_eq!(permutation.code(permutation.number(&code).unwrap()), Code::stored(code));
        }
    }

    #[test]
    fn consecutive_numbers_spread_over_every_first_and_last_character() {
        let permutation = Permutation::new(&[7; 16]);
        let codes: Vec<Code> = (0..2000).map(|number| permutation.code(number)).collect();
        for place in [0, 6] {
            let seen: std::collections::HashSet<u8> =
                codes.iter().map(|code| code.as_str().as_bytes()[place]).collect();
            assert_eq!(seen.len(), 62);
        }
    }

    #[test]
    fn snowflakes_rise_when_the_clock_stands_or_goes_back() {
        let mut flakes = Snowflakes::default();
        let times =
            std::iter::repeat_n(1_800_000_000_000, 5000).chain([1_799_000_000_000, 1_800_000_009_000]);
        let codes: Vec<Code> = times.map(|time| flakes.next(Time(time), 3)).collect();
        assert!(
            codes.windows(2).all(|pair| pair[0].as_str() < pair[1].as_str() && pair[0].as_str().len() == 11)
        );
    }
}
