//! Redis, which is optional at every moment: a call that fails or is slow gives `None` and opens a breaker.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use futures_util::future::try_join_all;
use prometheus_client::metrics::counter::Counter;
use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::{Cmd, FromRedisValue, RedisResult, cmd};
use tokio::sync::Notify;

use crate::domain::{Error, Result};

/// Longer than this, and the database would have been quicker.
const CALL_WAIT: Duration = Duration::from_millis(75);
const CONNECT_WAIT: Duration = Duration::from_secs(2);
const BREAKER_OPEN: Duration = Duration::from_secs(1);

/// Admits `cost` events into a sliding window, or returns the milliseconds until they would fit.
const TAKE: &str = "
    local most, window, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
    local time = redis.call('TIME')
    local now = time[1] * 1000 + math.floor(time[2] / 1000)
    redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - window)
    local excess = redis.call('ZCARD', KEYS[1]) + cost - most
    if excess > 0 then
        return redis.call('ZRANGE', KEYS[1], excess - 1, excess - 1, 'WITHSCORES')[2] + window - now
    end
    for each = 1, cost do redis.call('ZADD', KEYS[1], now, ARGV[4] .. each) end
    redis.call('PEXPIRE', KEYS[1], window)
    return 0";

pub struct Redis {
    client: Client,
    /// Empty while the breaker is open.
    connection: ArcSwapOption<Connection>,
    broke: Notify,
    failures: Counter,
}

enum Client {
    Single(Box<redis::Client>),
    Cluster(Box<ClusterClient>),
}

#[derive(Clone)]
enum Connection {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl Connection {
    async fn call<T: FromRedisValue>(mut self, command: &Cmd) -> RedisResult<T> {
        match &mut self {
            Self::Single(connection) => command.query_async(connection).await,
            Self::Cluster(connection) => command.query_async(connection).await,
        }
    }
}

impl Redis {
    pub fn new(url: &str, failures: Counter) -> Result<Arc<Self>> {
        let client = match url.split_once("+cluster://") {
            None => redis::Client::open(url).map(|client| Client::Single(client.into())),
            Some((scheme, rest)) => {
                let (credentials, hosts) = rest.split_at(rest.rfind('@').map_or(0, |at| at + 1));
                let nodes = hosts
                    .trim_end_matches('/')
                    .split(',')
                    .map(|host| format!("{scheme}://{credentials}{host}"));
                ClusterClient::new(nodes).map(|client| Client::Cluster(client.into()))
            }
        };
        let bad = |error| {
            Error::invalid("invalid_redis_url", format!("REDIS_URL must be a valid Redis URL: {error}"))
        };
        Ok(Arc::new(Self {
            client: client.map_err(bad)?,
            connection: None.into(),
            broke: Notify::new(),
            failures,
        }))
    }

    pub async fn connect(&self) -> Result<(), String> {
        let connect = async {
            let connection = match &self.client {
                Client::Single(client) => {
                    Connection::Single(client.get_multiplexed_async_connection().await?)
                }
                Client::Cluster(client) => Connection::Cluster(client.get_async_connection().await?),
            };
            connection.clone().call::<()>(cmd("EXISTS").arg("linklet")).await.map(|()| connection)
        };
        let connection =
            tokio::time::timeout(CONNECT_WAIT, connect).await.map_err(|_| "no answer".to_owned())?;
        self.connection.store(Some(Arc::new(connection.map_err(|error| error.to_string())?)));
        Ok(())
    }

    /// Connects whenever there is no connection, for as long as it is polled.
    pub async fn keep_connected(&self) {
        let mut reported = false;
        loop {
            while self.connection.load().is_none() {
                match self.connect().await {
                    Ok(()) if std::mem::take(&mut reported) => tracing::info!("Redis is back"),
                    Ok(()) => {}
                    Err(cause) => {
                        if !std::mem::replace(&mut reported, true) {
                            tracing::warn!(cause, "Redis is away; going on without it");
                        }
                        tokio::time::sleep(BREAKER_OPEN).await;
                    }
                }
            }
            self.broke.notified().await;
            tokio::time::sleep(BREAKER_OPEN).await;
        }
    }

    /// One command per key, so that a cluster can route each. They share a round trip.
    async fn call_all<T: FromRedisValue>(&self, commands: &[Cmd]) -> Option<Vec<T>> {
        let connection = self.connection.load_full()?;
        let calls = try_join_all(commands.iter().map(|command| Connection::clone(&connection).call(command)));
        let replies = tokio::time::timeout(CALL_WAIT, calls).await.ok().and_then(Result::ok);
        if replies.is_none() {
            self.failures.inc();
            self.connection.compare_and_swap(&Some(connection), None);
            self.broke.notify_one();
        }
        replies
    }

    pub async fn get_all(&self, keys: impl Iterator<Item = String>) -> Option<Vec<Option<Vec<u8>>>> {
        self.call_all(&keys.map(|key| cmd("GET").arg(key).take()).collect::<Vec<_>>()).await
    }

    pub async fn set_all(&self, entries: Vec<(String, Vec<u8>)>, life: Duration) {
        let set = |(key, value)| cmd("SET").arg(key).arg(value).arg("EX").arg(life.as_secs()).take();
        self.call_all::<()>(&entries.into_iter().map(set).collect::<Vec<_>>()).await;
    }

    /// Counts `cost`, which is at most `most`, against a sliding window. Gives how long to wait; zero admits.
    pub async fn take(&self, key: &str, most: u32, window: Duration, cost: u32) -> Option<Duration> {
        let mut command = cmd("EVAL");
        let unique = format!("{:016x}", rand::random::<u64>());
        command.arg(TAKE).arg(1).arg(key).arg(most).arg(window.as_millis() as u64).arg(cost).arg(unique);
        self.call_all(&[command]).await?.pop().map(Duration::from_millis)
    }

    pub async fn give_back(&self, key: &str) {
        self.call_all::<()>(&[cmd("ZPOPMAX").arg(key).take()]).await;
    }
}
