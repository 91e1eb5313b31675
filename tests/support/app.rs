//! A `linklet serve` process.

use std::process::{Child, Command, ExitStatus};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use super::{Call, Caller, Database, Value, eventually, json, text};

pub const ADMIN_KEY: &str = "an-admin-key-of-thirty-two-chars";

/// The binary, or the one that `LINKLET` names, with no settings but these and the database.
pub fn linklet(database: &Database, settings: &[(&str, &str)]) -> Command {
    let mut command = Command::new(std::env::var("LINKLET").unwrap_or(env!("CARGO_BIN_EXE_linklet").into()));
    command.env_clear().current_dir(database.folder()).env("DATA_DIR", database.folder());
    command.envs(std::env::var("LLVM_PROFILE_FILE").map(|file| ("LLVM_PROFILE_FILE", file)));
    if database.url.is_some() {
        command.envs(std::env::var("LINKLET_TEST_REDIS").map(|url| ("REDIS_URL", url)));
    }
    command.envs(database.url.iter().map(|url| ("DATABASE_URL", url))).envs(settings.iter().copied());
    command
}

pub struct App {
    pub database: Database,
    /// `127.0.0.1:PORT`.
    pub address: String,
    /// Where requests go: the address, with the base path if there is one.
    pub url: String,
    metrics_address: String,
    settings: Vec<(String, String)>,
    process: Child,
    log: NamedTempFile,
}

impl App {
    pub async fn start() -> Self {
        Self::with(&[]).await
    }

    pub async fn with(settings: &[(&str, &str)]) -> Self {
        Self::on(&Database::new().await, settings).await
    }

    /// One of any number of nodes on a database.
    pub async fn on(database: &Database, settings: &[(&str, &str)]) -> Self {
        let defaults = [("PORT", "0"), ("METRICS_PORT", "0"), ("ADMIN_API_KEY", ADMIN_KEY)];
        let command = linklet(database, &[&defaults, settings].concat());
        Self::launch(command, database, settings).await
    }

    /// Runs a command that becomes the server, and waits until it listens.
    pub async fn launch(mut command: Command, database: &Database, settings: &[(&str, &str)]) -> Self {
        let log = NamedTempFile::new().unwrap();
        let process = command.stdout(log.reopen().unwrap()).spawn().unwrap();
        let settings = settings.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let [address, url, metrics_address] = Default::default();
        let mut app =
            Self { database: database.clone(), address, url, metrics_address, settings, process, log };
        eventually("the server listens", async || {
            assert_eq!(app.process.try_wait().unwrap(), None, "the server ended");
            app.logged("listening").is_some()
        })
        .await;
        let line = app.logged("listening").unwrap();
        let base: url::Url = text(&line, "url").parse().unwrap();
        app.address = text(&line, "address").to_owned();
        app.metrics_address = line["metrics"].as_str().unwrap_or_default().to_owned();
        app.url = format!("http://{}{}", app.address, base.path().trim_end_matches('/'));
        app
    }

    pub fn port(&self) -> &str {
        self.address.rsplit(':').next().unwrap()
    }

    pub fn process_id(&self) -> u32 {
        self.process.id()
    }

    /// A line of `/proc/PID/status`, such as `VmRSS`.
    pub fn memory_mb(&self, field: &str) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process_id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        line.trim_matches(|c: char| !c.is_ascii_digit()).parse::<f64>().unwrap() * 1024.0 / 1e6
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// The first line of the log whose message contains this text.
    pub fn logged(&self, message: &str) -> Option<Value> {
        let log = self.log();
        let mut lines = log
            .lines()
            .filter(|line| line.contains(message))
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        lines.find(|line| text(line, "message").contains(message))
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// Sends a signal and waits for the process to end.
    pub async fn end(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        eventually("the server ends", async || self.process.try_wait().unwrap().is_some()).await;
        self.process.wait().unwrap()
    }

    /// Stops cleanly, and starts again with the same settings.
    pub async fn restart(&mut self) {
        assert!(self.end(Signal::TERM).await.success());
        self.start_again().await;
    }

    pub async fn start_again(&mut self) {
        let settings: Vec<_> =
            self.settings.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        *self = Self::on(&self.database, &settings).await;
    }

    /// The binary, set up to call this server as the admin.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command =
            linklet(&self.database, &[("LINKLET_URL", &self.url), ("LINKLET_API_KEY", ADMIN_KEY)]);
        command.args(args);
        command
    }

    pub fn anonymous(&self) -> Caller {
        Caller::new(format!("{}/api/v1", self.url))
    }

    pub fn key(&self, key: &str) -> Caller {
        self.anonymous().with("authorization", &format!("Bearer {key}"))
    }

    pub fn admin(&self) -> Caller {
        self.key(ADMIN_KEY)
    }

    /// A desktop browser. Its paths start below the base path.
    pub fn browser(&self) -> Caller {
        Caller::new(self.url.clone()).with("user-agent", super::BROWSER)
    }

    pub fn visit(&self, code: &str) -> Call {
        self.browser().get(&format!("/{code}"))
    }

    /// Creates a link as the admin.
    pub async fn link(&self, fields: Value) -> Value {
        self.admin().link(fields).await
    }

    pub async fn link_to(&self, code: &str, url: &str) -> Value {
        self.link(json!({"code": code, "url": url})).await
    }

    /// Waits until the link shows exactly this many clicks.
    pub async fn expect_clicks(&self, link: &Value, clicks: u64) {
        let path = format!("/links/{}", text(link, "id"));
        let shown = async || self.admin().get(&path).await.expect(200)["clicks"].as_u64().unwrap();
        eventually(&format!("the link has {clicks} clicks"), async || shown().await >= clicks).await;
        assert_eq!(shown().await, clicks);
    }

    pub async fn metrics(&self) -> String {
        Caller::new(format!("http://{}", self.metrics_address)).get("/metrics").await.text()
    }

    /// The value of a series, such as `lookups_total{tier="database"}`.
    pub async fn metric(&self, series: &str) -> f64 {
        let (all, start) = (self.metrics().await, format!("linklet_{series} "));
        all.lines()
            .find_map(|line| line.strip_prefix(&start)?.parse().ok())
            .unwrap_or_else(|| panic!("no {series} in {all}"))
    }
}

impl Drop for App {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            let log = self.log();
            let notable: Vec<_> =
                log.lines().filter(|line| !line.contains(r#""message":"request""#)).take(40).collect();
            eprintln!("log of {}: {notable:#?}", self.address);
        }
    }
}
