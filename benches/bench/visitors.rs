//! A steady stream of visitors, for seeing whether they notice other work.

use std::cell::Cell;
use std::time::Duration;

use crate::support::App;

const VISIT_EVERY: Duration = Duration::from_millis(1);

/// Gives what `work` does, and the p99 of the visits meanwhile in milliseconds.
///
/// Each visit is timed from when it was due, so that a stall counts against every visitor who came during it.
pub async fn during<T>(app: &App, codes: &[impl AsRef<str>], work: impl Future<Output = T>) -> (T, f64) {
    let (browser, running) = (app.browser(), Cell::new(true));
    let work = async { (work.await, running.set(false)).0 };
    let visitors = async {
        let (mut ticks, mut visits) = (tokio::time::interval(VISIT_EVERY), tokio::task::JoinSet::new());
        for code in codes.iter().cycle().take_while(|_| running.get()) {
            let (due, visit) = (ticks.tick().await, browser.get(&format!("/{}", code.as_ref())));
            visits.spawn(async move {
                visit.await.location();
                due.elapsed()
            });
        }
        visits.join_all().await
    };
    let (done, mut waits) = tokio::join!(work, visitors);
    waits.sort();
    (done, waits[waits.len() * 99 / 100].as_secs_f64() * 1000.0)
}
