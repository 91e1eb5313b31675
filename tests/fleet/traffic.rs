//! Concurrent creations, edits, deletions and visits, with every answer checked against what was acknowledged.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::support::{Call, Caller, Value, eventually, json};

const LANES: u64 = 4;
/// The promise: a change holds on every node within this long.
pub const SPREAD: Duration = Duration::from_millis(250);

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub visits: u64,
    pub writes: u64,
    /// Visits answered 503.
    pub unavailable: u64,
    /// Writes that got a 5xx or no answer.
    pub failed_writes: u64,
    pub slowest_visit: Duration,
    /// The longest that this process itself was kept from running, which is no fault of a node.
    pub machine_stall: Duration,
    wrong: Vec<String>,
}

pub struct Traffic {
    tally: Arc<Mutex<Tally>>,
    stop: CancellationToken,
    lanes: Vec<JoinHandle<Lane>>,
}

/// One client, with links that no other touches.
struct Lane {
    name: String,
    writer: Caller,
    readers: Vec<Caller>,
    links: Vec<Tracked>,
    tally: Arc<Mutex<Tally>>,
    random: StdRng,
}

struct Tracked {
    code: String,
    link: Value,
    /// Each acknowledged state with its time, the last being the current one. `None` is deleted.
    states: Vec<(Option<String>, Instant)>,
}

impl Traffic {
    pub fn start(writer: Caller, readers: Vec<Caller>) -> Self {
        let (tally, stop, run) =
            (Arc::<Mutex<Tally>>::default(), CancellationToken::new(), rand::random::<u32>());
        let lane = |number| {
            let (name, random) = (format!("t{run:x}-{number}"), StdRng::seed_from_u64(number));
            let mut lane = Lane {
                name,
                writer: writer.clone(),
                readers: readers.clone(),
                links: Vec::new(),
                tally: tally.clone(),
                random,
            };
            let stop = stop.clone();
            tokio::spawn(async move {
                for step in (0..).take_while(|_| !stop.is_cancelled()) {
                    lane.step(step).await;
                }
                lane
            })
        };
        let lanes = (0..LANES).map(lane).collect();
        let (watched, watching) = (tally.clone(), stop.clone());
        tokio::spawn(async move {
            while !watching.is_cancelled() {
                let (began, pause) = (Instant::now(), Duration::from_millis(5));
                tokio::time::sleep(pause).await;
                let mut tally = watched.lock().unwrap();
                tally.machine_stall = tally.machine_stall.max(began.elapsed() - pause);
            }
        });
        Self { tally, stop, lanes }
    }

    pub fn tally(&self) -> Tally {
        self.tally.lock().unwrap().clone()
    }

    /// Waits for a good many more writes, and for long enough that old answers stop being allowed.
    pub async fn progress(&self) {
        let (before, began) = (self.tally().writes, Instant::now());
        eventually("the traffic has gone on", async || {
            self.tally().writes > before + 100 && began.elapsed() > 4 * SPREAD
        })
        .await;
    }

    /// Stops, visits every link once more on the readers and on `others`, and insists that no answer was wrong.
    pub async fn finish(self, others: &[Caller]) -> Tally {
        self.stop.cancel();
        let lanes = futures_util::future::try_join_all(self.lanes).await.unwrap();
        tokio::time::sleep(SPREAD).await;
        let unavailable = self.tally.lock().unwrap().unavailable;
        let last_check = async |mut lane: Lane| {
            lane.readers.extend_from_slice(others);
            for link in &lane.links {
                lane.check(&link.code, &link.states).await;
            }
        };
        futures_util::future::join_all(lanes.into_iter().map(last_check)).await;
        let tally = self.tally.lock().unwrap().clone();
        assert!(
            tally.wrong.is_empty(),
            "{} wrong of {}: {:#?}",
            tally.wrong.len(),
            tally.visits,
            &tally.wrong[..tally.wrong.len().min(10)]
        );
        assert_eq!(tally.unavailable, unavailable, "links were unavailable in the end");
        println!("{tally:?}");
        tally
    }
}

impl Tally {
    #[track_caller]
    pub fn expect_no_failure(&self) {
        assert_eq!((self.unavailable, self.failed_writes), (0, 0), "{self:?}");
    }
}

impl Lane {
    async fn step(&mut self, step: u64) {
        let (code, url) =
            (format!("{}-{step}", self.name), format!("https://example.com/{}/{step}", self.name));
        let recent = self.random.random_range(0..20);
        match (self.random.random_range(0..10), self.links.len().checked_sub(1 + recent)) {
            (0..3, _) | (_, None) => {
                // A miss first, which a node must not remember past the creation.
                self.check(&code, &[(None, Instant::now())]).await;
                let Some(link) =
                    self.write(self.writer.post("/links", json!({"url": url, "code": code}))).await
                else {
                    return;
                };
                let states = vec![(Some(url), Instant::now())];
                self.check(&code, &states).await;
                self.links.push(Tracked { code, link, states });
            }
            (action @ 3..6, Some(at)) if self.links[at].states.last().unwrap().0.is_some() => {
                let (link, state) = (&self.links[at].link, (action < 5).then_some(url));
                let call = state
                    .as_ref()
                    .map_or(self.writer.remove(link), |url| self.writer.edit(link, json!({"url": url})));
                match self.write(call).await {
                    Some(_) => self.links[at].states.push((state, Instant::now())),
                    // It may or may not have happened.
                    None => drop(self.links.remove(at)),
                }
            }
            (_, Some(at)) => self.check(&self.links[at].code, &self.links[at].states).await,
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }

    async fn write(&self, call: Call) -> Option<Value> {
        let reply = call.attempt().await;
        let mut tally = self.tally.lock().unwrap();
        match reply {
            Ok(reply) if reply.status < 300 => {
                tally.writes += 1;
                return Some(reply.expect(reply.status));
            }
            Ok(reply) if reply.status <= 500 => tally.wrong.push(format!("a write got {}", reply.text())),
            _ => tally.failed_writes += 1,
        }
        None
    }

    async fn check(&self, code: &str, states: &[(Option<String>, Instant)]) {
        for (node, reader) in self.readers.iter().enumerate() {
            let sent = Instant::now();
            let reply = reader.get(&format!("/{code}")).attempt().await;
            let mut tally = self.tally.lock().unwrap();
            (tally.visits, tally.slowest_visit) = (tally.visits + 1, tally.slowest_visit.max(sent.elapsed()));
            let settled =
                states.iter().rposition(|state| state.1 + SPREAD + tally.machine_stall <= sent).unwrap_or(0);
            let allowed =
                |answer: Option<&str>| states[settled..].iter().any(|state| state.0.as_deref() == answer);
            match reply.as_ref().map(|reply| (reply.status, reply.header("location"))) {
                Ok((302, location)) if allowed(Some(location)) => {}
                Ok((404, _)) if allowed(None) => {}
                Ok((503, _)) => tally.unavailable += 1,
                other => tally
                    .wrong
                    .push(format!("{code} on node {node} at {sent:?} got {other:?}, after {states:?}")),
            }
        }
    }
}
