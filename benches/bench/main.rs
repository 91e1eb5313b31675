//! The benchmark. Run it with `scripts/bench`, which starts the services it needs.
//!
//! Servers are pinned to one core and the load to another. Speeds are given as ratios to nginx in the same run.

#[path = "../../tests/support/mod.rs"]
mod support;

mod analytics;
mod calls;
mod dashboard;
mod data;
mod fleet;
mod instance;
mod load;
mod machine;
mod nginx;
mod redirects;
mod report;
mod scale;
mod smart;
mod soak;
mod transfer;
mod visitors;

use clap::{Parser, ValueEnum};
use tokio::sync::OnceCell;

use self::support::Database;

#[derive(Parser)]
pub struct Options {
    /// What to measure [default: everything]
    sections: Vec<Section>,
    /// The length of each load
    #[arg(long, default_value_t = 20)]
    pub seconds: u32,
    /// How often each compared load is repeated, in turn; the median counts
    #[arg(long, default_value_t = 3)]
    pub rounds: usize,
    /// The number of links, in place of each section's own
    #[arg(long)]
    pub links: Option<usize>,
    /// The engines to measure, where a section can use either
    #[arg(long = "engine", value_delimiter = ',', default_value = "sqlite,postgres")]
    pub engines: Vec<Engine>,
    /// The length of the soak
    #[arg(long, default_value_t = 30)]
    pub minutes: u64,
    /// How long each of the soak's visitors rests after ten visits
    #[arg(long, default_value_t = 0)]
    pub pause_ms: u64,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Section {
    Redirects,
    Analytics,
    Smart,
    Soak,
    Fleet,
    Scale,
    Transfer,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Engine {
    Sqlite,
    Postgres,
}

pub struct Bench {
    pub options: Options,
    yardstick: OnceCell<nginx::Yardstick>,
}

impl Bench {
    /// N: nginx's rate from a static map of 100,000 links with no log. It drifts, so ask right before each load.
    pub async fn n(&self) -> f64 {
        self.yardstick.get_or_init(nginx::Yardstick::start).await.measure()
    }
}

impl Engine {
    pub async fn database(self) -> Database {
        match self {
            Self::Sqlite => Database::sqlite(),
            Self::Postgres => Database::on_postgres(&service("LINKLET_BENCH_POSTGRES")).await,
        }
    }
}

/// The URL of a server that `scripts/bench` started.
pub fn service(variable: &str) -> String {
    std::env::var(variable).expect("run this with scripts/bench")
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let bench = Bench { options: Options::parse(), yardstick: OnceCell::new() };
    machine::move_to(machine::LOAD_CORE);
    let asked = &bench.options.sections;
    for section in
        Section::value_variants().iter().filter(|section| asked.is_empty() || asked.contains(section))
    {
        match section {
            Section::Redirects => redirects::run(&bench).await,
            Section::Analytics => analytics::run(&bench).await,
            Section::Soak => soak::run(&bench).await,
            Section::Smart => smart::run(&bench).await,
            Section::Fleet => fleet::run(&bench).await,
            Section::Transfer => transfer::run(&bench).await,
            Section::Scale => scale::run(&bench).await,
        }
    }
    // Stops nginx, which an exit would leave running.
    drop(bench);
    report::finish();
}
