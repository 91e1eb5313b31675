//! When the allocator hands freed memory back to the system.

use std::ffi::c_long;

use mimalloc::sys::{
    mi_option_arena_purge_immediate_size, mi_option_page_full_retain, mi_option_purge_delay,
};
use parking_lot::Mutex;

/// Folding clicks and answering statistics free megabytes at a time. Left to linger, those add a third to the
/// peak, so blocks of this many KiB go back at once. Smaller ones wait, or a flood of requests would pay for
/// page faults.
const AT_ONCE_FROM: c_long = 128;
const AT_ONCE_WHILE_KEEPING: c_long = 32 << 10;

static KEEPERS: Mutex<usize> = Mutex::new(0);

pub fn return_promptly() {
    mimalloc::option_set(mi_option_arena_purge_immediate_size, AT_ONCE_FROM);
    mimalloc::option_set(mi_option_purge_delay, 12);
    // Rows are made on one thread and freed on another, which can then release their pages itself.
    mimalloc::option_set(mi_option_page_full_retain, 0);
}

/// While one exists, large blocks are kept for reuse too.
///
/// A scan of PostgreSQL frees each portion's pages just as it loads the next, and would spend a third of its
/// time in page faults. SQLite is quick enough without this, and its blobs are spread over the heaps of many
/// threads, where keeping them costs 40 MB more.
pub struct ReuseMemory(());

impl ReuseMemory {
    pub fn begin() -> Self {
        let mut keepers = KEEPERS.lock();
        *keepers += 1;
        mimalloc::option_set(mi_option_arena_purge_immediate_size, AT_ONCE_WHILE_KEEPING);
        mimalloc::option_set(mi_option_purge_delay, 100);
        Self(())
    }
}

impl Drop for ReuseMemory {
    fn drop(&mut self) {
        let mut keepers = KEEPERS.lock();
        *keepers -= 1;
        if *keepers == 0 {
            return_promptly();
            mimalloc::collect(true);
        }
    }
}
