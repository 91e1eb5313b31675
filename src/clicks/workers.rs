//! The few threads that unpack, sort and add up clicks, apart from those that answer visits.
//!
//! The runtime's own blocking pool would spread this work over all its threads, and the allocator would keep a
//! working set for each: several times the memory. It would also let statistics take every processor.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

use crate::domain::{Error, Result};

const MOST_THREADS: usize = 4;

/// Only its blocking pool is used, whose threads start when needed and end when idle.
static WORKERS: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, |count| count.get().div_ceil(2));
    Builder::new_current_thread()
        .max_blocking_threads(threads.min(MOST_THREADS))
        .thread_name("clicks")
        .on_thread_start(crate::priority::lower_for_this_thread)
        .build()
});

/// Jobs run in the order they come, so keep each to some milliseconds.
pub async fn compute<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    WORKERS.as_ref().map_err(Error::internal)?.spawn_blocking(work).await.map_err(Error::internal)?
}
