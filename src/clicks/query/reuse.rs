//! Lets the allocator keep freed memory for as long as a scan of PostgreSQL runs.
//!
//! The binary has it return memory at once. A scan frees each portion's pages just as it loads the next, and
//! would then spend a third of its time in page faults. SQLite is quick enough without this, and its blobs are
//! spread over the heaps of many threads, where keeping them costs 40 MB more.

use std::ffi::c_long;

use mimalloc::sys::mi_option_purge_delay;
use parking_lot::Mutex;

const DELAY_MS: c_long = 100;

/// How many guards there are, and the delay from before the first.
static HELD: Mutex<(usize, c_long)> = Mutex::new((0, 0));

pub struct ReuseMemory(());

impl ReuseMemory {
    pub fn begin() -> Self {
        let (guards, usual) = &mut *HELD.lock();
        if *guards == 0 {
            *usual = mimalloc::option_get(mi_option_purge_delay);
            mimalloc::option_set(mi_option_purge_delay, DELAY_MS);
        }
        *guards += 1;
        Self(())
    }
}

impl Drop for ReuseMemory {
    fn drop(&mut self) {
        let (guards, usual) = &mut *HELD.lock();
        *guards -= 1;
        if *guards == 0 {
            mimalloc::collect(true);
            mimalloc::option_set(mi_option_purge_delay, *usual);
        }
    }
}
