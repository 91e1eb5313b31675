//! A write node and two read nodes.

use crate::servers::Postgres;
use crate::support::{App, Database, eventually};
use crate::traffic::Traffic;

pub struct Fleet {
    pub writer: App,
    pub readers: [App; 2],
    settings: Vec<(String, String)>,
}

impl Fleet {
    pub async fn on(postgres: &Postgres, settings: &[(&str, &str)]) -> Self {
        Self::at(&postgres.url(), settings).await
    }

    /// The three start at the same moment.
    pub async fn at(url: &str, settings: &[(&str, &str)]) -> Self {
        let database = Database::at(url);
        let (writer, one, other) = tokio::join!(
            node(&database, "write", settings),
            node(&database, "read", settings),
            node(&database, "read", settings)
        );
        let settings = settings.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Self { writer, readers: [one, other], settings }
    }

    /// One more node, which remembers nothing yet.
    pub async fn another(&self, role: &str) -> App {
        let settings: Vec<_> =
            self.settings.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        node(&self.writer.database, role, &settings).await
    }

    pub fn nodes(&self) -> [&App; 3] {
        [&self.writer, &self.readers[0], &self.readers[1]]
    }

    pub fn traffic(&self) -> Traffic {
        Traffic::start(self.writer.admin(), self.readers.iter().map(App::browser).collect())
    }

    /// The sum of a series over the read nodes.
    pub async fn read_metric(&self, series: &str) -> f64 {
        self.readers[0].metric(series).await + self.readers[1].metric(series).await
    }

    pub async fn expect_readiness(&self, status: u16) {
        for node in self.nodes() {
            eventually(&format!("/ready is {status}"), async || {
                node.browser().get("/ready").await.status == status
            })
            .await;
        }
    }
}

async fn node(database: &Database, role: &str, settings: &[(&str, &str)]) -> App {
    let port = crate::servers::free_port().to_string();
    App::on(database, &[settings, &[("SERVER_ROLE", role), ("PORT", &port)]].concat()).await
}
