//! Every figure equals a naive count of the same clicks, whatever two nodes are doing to them.

mod model;

use std::sync::Arc;

use linklet::clicks::{Click, Clicks, Scope};
use linklet::config::Config;
use linklet::domain::stats::{Interval, SingleClick, Stats, StatsQuery};
use linklet::domain::{DomainId, LinkId, Time, WorkspaceId};
use linklet::store::clicks::Erasure;
use linklet::store::{IfMissing, Store};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};

use self::model::{ADDRESSES, AGENTS, DAY, LANGUAGES, LOCATIONS, REFERRERS, SERVED, Visit};
use crate::support::Database;

/// Two days before Europe's clocks go forward, and four before the month ends.
const START: &str = "2098-03-28T20:00:00Z";
const RETENTION_DAYS: i64 = 1;
const QUARTER_HOUR: i64 = 900_000;
/// The first workspace's links are on several sheets of the ledger; the last link is another workspace's.
const LINKS: [(i64, i64); 5] = [(0, 1), (0, 2), (0, 3), (0, 5000), (1, 4)];

#[derive(Clone, Debug)]
enum Step {
    /// On a node; for each visit, the milliseconds since the last one and a choice from each table.
    Visit(usize, Vec<(i64, [usize; 8])>),
    Flush(usize),
    Wait(i64),
    Erase {
        link: usize,
        for_good: bool,
    },
    Fold,
    Merge,
    Purge,
    Summarise,
}

#[derive(Clone, Debug)]
struct Question {
    /// Places in [`LINKS`]; without them, the first workspace.
    links: Option<Vec<usize>>,
    query: StatsQuery,
}

fn steps() -> impl Strategy<Value = Step> {
    let visit = (select(&[0, 0, 1, 40_000, 3_000_000][..]), prop::array::uniform8(0..60usize));
    prop_oneof![
        6 => (0..2usize, prop::collection::vec(visit, 1..30)).prop_map(|(node, visits)| Step::Visit(node, visits)),
        5 => (0..2usize).prop_map(Step::Flush),
        2 => (0..2 * DAY).prop_map(Step::Wait),
        2 => (0..LINKS.len(), prop::bool::weighted(0.2)).prop_map(|(link, for_good)| Step::Erase { link, for_good }),
        4 => Just(Step::Fold),
        2 => Just(Step::Merge),
        2 => Just(Step::Purge),
        1 => Just(Step::Summarise),
    ]
}

fn questions() -> impl Strategy<Value = Question> {
    let sometimes =
        |values: &'static [&str]| prop::option::weighted(0.2, select(values).prop_map(str::to_owned));
    let start = START.parse::<Time>().unwrap().0;
    let bound = |quarters: std::ops::Range<i64>| {
        prop::option::weighted(
            0.3,
            quarters.prop_map(move |quarter| Time(start + quarter * QUARTER_HOUR).to_string()),
        )
    };
    let filters = (
        sometimes(&["mobile", "desktop"]),
        sometimes(&["US", "unknown"]),
        sometimes(&["direct", "a.example"]),
    );
    let delivery = (sometimes(&["mail"]), prop::option::weighted(0.1, any::<bool>()));
    let zone = select(&["UTC", "Europe/Berlin", "Asia/Kathmandu", "America/St_Johns"][..]);
    let series =
        (bound(0..60), bound(60..500), zone, select(&[Interval::Hour, Interval::Day, Interval::Month][..]));
    let links = prop::option::of(prop::sample::subsequence(vec![0, 1, 2, 3], 0..=3));
    (links, filters, delivery, series).prop_map(|(links, filters, (utm_source, scan), series)| {
        let ((device, country, referrer), (from, to, zone, interval)) = (filters, series);
        let (tz, interval) = (Some(zone.to_owned()), Some(interval));
        let query = StatsQuery {
            from,
            to,
            tz,
            interval,
            device,
            country,
            referrer,
            utm_source,
            scan,
            ..Default::default()
        };
        Question { links, query }
    })
}

struct World {
    store: Store,
    nodes: [Arc<Clicks>; 2],
    /// Each case has workspaces and links of its own, so that all can share a database.
    links: [(WorkspaceId, LinkId); 5],
    now: Time,
    unflushed: [Vec<Visit>; 2],
    flushed: Vec<Visit>,
    cutoffs: Vec<(LinkId, Time)>,
}

impl World {
    async fn open(config: &Config, case: i64) -> Self {
        let config = Config { click_retention_days: Some(RETENTION_DAYS as u32), ..config.clone() };
        let store = || async { Store::open(&config, IfMissing::Create).await.unwrap() };
        let node = || async { Clicks::open(store().await, &config, Arc::default()).await.unwrap() };
        Self {
            store: store().await,
            nodes: [node().await, node().await],
            links: LINKS
                .map(|(workspace, link)| (WorkspaceId(2 * case + workspace), LinkId(10_000 * case + link))),
            now: START.parse().unwrap(),
            unflushed: Default::default(),
            flushed: Vec::new(),
            cutoffs: Vec::new(),
        }
    }

    async fn visit(&mut self, node: usize, choices: [usize; 8]) {
        let [link, address, agent, referrer, language, location, served, scan] = choices;
        let (workspace, link) = self.links[link % LINKS.len()];
        let visitor = (address % ADDRESSES.len(), agent % AGENTS.len());
        let ((address, country), (user_agent, [device, os, browser], bot)) =
            (ADDRESSES[visitor.0], AGENTS[visitor.1]);
        let (referrer, language) =
            (REFERRERS[referrer % REFERRERS.len()], LANGUAGES[language % LANGUAGES.len()]);
        let (location, served) = (LOCATIONS[location % LOCATIONS.len()], SERVED[served % SERVED.len()]);
        let (clicks, address, scan) = (&self.nodes[node], address.parse().unwrap(), scan < 10);
        clicks.rotate_keys(self.now).await.unwrap();
        clicks.record(Click {
            at: self.now,
            link,
            workspace,
            domain: DomainId::MAIN,
            address,
            profile: clicks.profile(user_agent.as_bytes(), address, None),
            referer: referrer.0.as_bytes(),
            accept_language: language.0.as_bytes(),
            location: location.0,
            served: served.0,
            scan,
        });
        let [utm_source, utm_medium, utm_campaign] = location.1.map(|value| value.map(str::to_owned));
        let click = SingleClick {
            at: self.now,
            bot,
            referrer: referrer.1.into(),
            country: country.into(),
            device: device.into(),
            browser: browser.into(),
            os: os.into(),
            language: language.1.into(),
            utm_source,
            utm_medium,
            utm_campaign,
            served: served.1.into(),
            scan,
            ..SingleClick::default()
        };
        self.unflushed[node].push(Visit { workspace, link, visitor, click, is_summarised: false });
    }

    async fn flush(&mut self, node: usize) {
        let (first, second) = tokio::join!(self.nodes[node].flush(), self.nodes[node].flush());
        first.and(second).unwrap();
        self.flushed.append(&mut self.unflushed[node]);
    }

    /// Runs `job` on both nodes at once until neither finds work, asking `question` meanwhile.
    async fn race(&self, question: &Question, job: impl AsyncFn(&Clicks) -> linklet::domain::Result<bool>) {
        let finish = async |node: &Clicks| while job(node).await.unwrap() {};
        tokio::join!(finish(&self.nodes[0]), finish(&self.nodes[1]), self.check_figures(question));
    }

    async fn take(&mut self, step: Step, question: &Question) {
        let now = self.now;
        match step {
            Step::Visit(node, visits) => {
                for (pause, choices) in visits {
                    self.now.0 += pause;
                    self.visit(node, choices).await;
                }
            }
            Step::Flush(node) => self.flush(node).await,
            Step::Wait(pause) => self.now.0 += pause,
            Step::Erase { link, for_good } => {
                let ((workspace, link), cutoff) =
                    (self.links[link], if for_good { Erasure::FOREVER } else { now });
                self.store.erase_clicks(workspace, link, cutoff).await.unwrap();
                self.cutoffs.push((link, cutoff));
            }
            Step::Fold => self.race(question, async |node| node.upkeep().fold(now).await).await,
            Step::Merge => self.race(question, async |node| node.upkeep().merge(now).await).await,
            Step::Purge => self.race(question, async |node| node.upkeep().purge(now).await).await,
            Step::Summarise => {
                self.flush(0).await;
                self.flush(1).await;
                self.race(question, async |node| node.upkeep().fold(now).await).await;
                self.race(question, async |node| node.upkeep().purge(now).await).await;
                for visit in &mut self.flushed {
                    visit.is_summarised |= visit.click.at.0 / DAY < now.0 / DAY - RETENTION_DAYS;
                }
                self.race(question, async |node| node.upkeep().summarise(now).await).await;
            }
        }
    }

    fn visible(&self) -> impl Iterator<Item = &Visit> {
        let is_erased =
            |visit: &Visit| self.cutoffs.iter().any(|&(link, at)| link == visit.link && visit.click.at <= at);
        self.flushed.iter().filter(move |visit| !is_erased(visit))
    }

    fn asked(&self, question: &Question) -> (Scope, Vec<&Visit>) {
        let workspace = self.links[0].0;
        let links: Option<Vec<_>> =
            question.links.as_ref().map(|links| links.iter().map(|&at| self.links[at].1).collect());
        let visits = self.visible().filter(|visit| {
            visit.workspace == workspace
                && links.as_ref().is_none_or(|links| links.contains(&visit.link))
                && model::matches(&question.query, &visit.click)
        });
        let visits = visits.collect();
        (links.map_or(Scope::workspace(workspace), |links| Scope::links(workspace, links)), visits)
    }

    async fn check_figures(&self, question: &Question) {
        let (Question { query, links }, (scope, visits)) = (question, self.asked(question));
        let (selection, span) = (query.selection().unwrap(), (START.parse().unwrap(), self.now));
        let found = self.nodes[0].statistics(&scope, &selection, query.interval, span, 100).await.unwrap();
        let mut expected =
            Stats { interval: found.interval, series: found.series.clone(), ..model::statistics(&visits) };
        // Summaries have no hashes: they keep a day's visitors for one link or, until an erasure, the workspace.
        let keeps_visitors = links.as_ref().map_or(self.cutoffs.is_empty(), |links| links.len() == 1)
            && [&query.from, &query.to, &query.referrer, &query.utm_source]
                .iter()
                .all(|filter| filter.is_none())
            && query.scan.is_none();
        if !keeps_visitors && self.flushed.iter().any(|visit| visit.is_summarised) {
            expected.visitors = found.visitors;
        }
        assert_eq!(found, expected);

        let period = |at| model::period(at, query.tz.as_deref().unwrap(), found.interval);
        let mut by_period =
            model::count(visits.iter().filter(|visit| !visit.click.bot).map(|visit| period(visit.click.at)));
        for point in &found.series {
            assert_ne!(period(point.at), period(Time(point.at.0 - 1)));
            assert_eq!(point.clicks, by_period.remove(&period(point.at)).unwrap_or(0), "{}", point.at);
        }
        assert!(by_period.is_empty(), "{by_period:?}");
        assert_eq!(self.nodes[1].top_links(&scope, &selection, 10).await.unwrap(), model::ranking(&visits));

        let count =
            |link| self.visible().filter(|visit| visit.link == link && !visit.click.bot).count() as u64;
        assert_eq!(self.nodes[1].counts(&self.links).await.unwrap(), self.links.map(|(_, link)| count(link)));

        let ranking = self.nodes[0].ranking(self.links[0].0).await.unwrap();
        let mut ranked = ranking.page(None, 1).await.unwrap();
        ranked.extend(ranking.page(ranked.last().copied(), 10).await.unwrap());
        ranked.retain(|&(_, link)| !self.cutoffs.contains(&(link, Erasure::FOREVER)));
        let in_workspace: Vec<_> =
            self.visible().filter(|visit| visit.workspace == self.links[0].0).collect();
        assert_eq!(ranked, model::ranking(&in_workspace));
    }

    async fn check_single_clicks(&self, question: &Question) {
        let ((scope, visits), selection) = (self.asked(question), question.query.selection().unwrap());
        let (mut found, mut after) = (Vec::new(), None);
        loop {
            let page;
            (page, after) = self.nodes[1].singles(&scope, &selection, true, after, 23).await.unwrap();
            found.extend(page.into_iter().map(|single| (single.click, single.link)));
            if after.is_none() {
                break;
            }
        }
        assert!(found.is_sorted_by(|a, b| a.0.at >= b.0.at));
        let kept =
            visits.iter().filter(|visit| !visit.is_summarised).map(|visit| (visit.click.clone(), visit.link));
        assert_eq!(model::count(found.into_iter()), model::count(kept));
    }
}

#[test]
fn every_figure_equals_a_naive_count_before_during_and_after_upkeep() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let database = runtime.block_on(Database::new());
    let config = database.config();
    let settings = ProptestConfig {
        cases: 12,
        max_shrink_iters: 50,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let case = std::cell::Cell::new(0);
    let scripts = prop::collection::vec((steps(), questions()), 30..50);
    let outcome = TestRunner::new(settings).run(&scripts, |script| {
        case.set(case.get() + 1);
        runtime.block_on(async {
            let mut world = World::open(&config, case.get()).await;
            for (step, question) in script {
                world.take(step, &question).await;
                world.check_figures(&question).await;
                world.check_single_clicks(&question).await;
            }
        });
        Ok(())
    });
    assert!(outcome.is_ok(), "{:.3000}", outcome.unwrap_err().to_string());
}
