//! The wall clock. The rules in `domain` never read it: they are handed the time.

use crate::domain::Time;

pub fn now() -> Time {
    let since_1970 = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    Time(since_1970.as_millis() as i64)
}
