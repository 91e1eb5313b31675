//! Throwaway servers on loopback. Each ends when it is dropped.

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use linklet::store::db::Db;
use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

use crate::support::eventually;

const NOBODY: u32 = 65534;

/// Below the range that outgoing connections use, so that it stays free while its server is down.
pub fn free_port() -> u16 {
    std::iter::repeat_with(|| rand::random_range(10_000..20_000))
        .find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok())
        .unwrap()
}

/// PostgreSQL and PgBouncer refuse to run as root.
fn unprivileged(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    if geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command.current_dir(folder);
    command
}

fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o755)).unwrap();
    if geteuid().is_root() {
        std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
    }
    folder
}

pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; use scripts/test"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub struct Server {
    pub port: u16,
    pub folder: TempDir,
    command: Command,
    process: Option<Child>,
    /// The signal that ends it and its children at once.
    ending: Signal,
}

impl Server {
    async fn launch(mut command: Command, port: u16, folder: TempDir, ending: Signal) -> Self {
        command.stdout(Stdio::null()).stderr(std::fs::File::create(folder.path().join("log")).unwrap());
        let mut server = Self { port, folder, command, process: None, ending };
        server.start().await;
        server
    }

    pub async fn start(&mut self) {
        let process = self.process.insert(self.command.spawn().unwrap());
        eventually("the server listens", async || {
            let log = || std::fs::read_to_string(self.folder.path().join("log"));
            assert_eq!(process.try_wait().unwrap(), None, "{:?} ended: {:?}", self.command, log());
            TcpStream::connect(("127.0.0.1", self.port)).is_ok()
        })
        .await;
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(self.process.as_ref().unwrap()), signal).unwrap();
    }

    pub fn kill(&mut self) {
        if self.process.is_some() {
            self.signal(Signal::CONT);
            self.signal(self.ending);
            self.process.take().unwrap().wait().unwrap();
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

pub struct Postgres(pub Server);

impl Postgres {
    pub async fn start(settings: &[String]) -> Self {
        let folder = folder();
        run(unprivileged("initdb", folder.path()).args([
            "-D",
            "data",
            "-U",
            "linklet",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        ]));
        Self::launch(folder, settings).await
    }

    pub async fn standby(&self) -> Self {
        let folder = folder();
        run(unprivileged("pg_basebackup", folder.path()).args([
            "-D",
            "data",
            "-R",
            "-c",
            "fast",
            "--no-sync",
            "-d",
            &self.url(),
        ]));
        Self::launch(folder, &[]).await
    }

    async fn launch(folder: TempDir, settings: &[String]) -> Self {
        let (port, mut command) = (free_port(), unprivileged("postgres", folder.path()));
        command.args(["-D", "data", "-h", "127.0.0.1", "-p", &port.to_string(), "-k", "", "-F"]);
        command.args(settings.iter().flat_map(|setting| ["-c", setting]));
        let postgres = Self(Server::launch(command, port, folder, Signal::QUIT).await);
        let db = Db::postgres(&postgres.url(), 1).unwrap();
        eventually("PostgreSQL takes connections", async || db.read().await.is_ok()).await;
        postgres
    }

    pub fn url(&self) -> String {
        format!("postgres://linklet@127.0.0.1:{}/postgres", self.0.port)
    }

    pub fn sql(&self, sql: &str) -> String {
        run(Command::new("psql").args(["-XAtq", "-v", "ON_ERROR_STOP=1", "-d", &self.url(), "-c", sql]))
            .trim()
            .to_owned()
    }

    /// Stops all of its processes until the result is dropped. Their connections stay open and silent.
    pub fn freeze(&self) -> Frozen {
        let children = self.sql("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()");
        let children = children.lines().filter_map(|pid| Pid::from_raw(pid.parse().unwrap()));
        let frozen = Frozen(children.chain(self.0.process.iter().map(Pid::from_child)).collect());
        frozen.signal(Signal::STOP);
        frozen
    }

    /// PgBouncer in transaction mode, with fewer connections than its clients hold.
    pub async fn pooler(&self) -> Server {
        let (port, folder) = (free_port(), folder());
        let config = format!(
            "[databases]\npostgres = host=127.0.0.1 port={} user=linklet\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
             unix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 6\nserver_round_robin = 1\n",
            self.0.port
        );
        std::fs::write(folder.path().join("pgbouncer.ini"), config).unwrap();
        let mut command = unprivileged("pgbouncer", folder.path());
        command.arg("pgbouncer.ini");
        Server::launch(command, port, folder, Signal::KILL).await
    }
}

pub struct Frozen(Vec<Pid>);

impl Frozen {
    fn signal(&self, signal: Signal) {
        for &process in &self.0 {
            let _ = kill_process(process, signal);
        }
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        self.signal(Signal::CONT);
    }
}

pub struct Redis(pub Server);

impl Redis {
    pub async fn start(settings: &[&str]) -> Self {
        let (port, folder, mut command) = (free_port(), folder(), Command::new("redis-server"));
        command
            .current_dir(&folder)
            .args(["--bind", "127.0.0.1", "--save", "", "--port", &port.to_string()])
            .args(settings);
        Self(Server::launch(command, port, folder, Signal::KILL).await)
    }

    /// Three masters, and the URL of the cluster that they form.
    pub async fn cluster() -> (Vec<Self>, String) {
        let mut masters = Vec::new();
        for _ in 0..3 {
            let bus = free_port().to_string();
            masters.push(
                Self::start(&[
                    "--cluster-enabled",
                    "yes",
                    "--cluster-port",
                    &bus,
                    "--cluster-node-timeout",
                    "1000",
                ])
                .await,
            );
        }
        let addresses: Vec<String> =
            masters.iter().map(|master| format!("127.0.0.1:{}", master.0.port)).collect();
        run(Command::new("redis-cli").args(["--cluster", "create"]).args(&addresses).arg("--cluster-yes"));
        eventually("the cluster is up", async || {
            masters.iter().all(|master| master.call(&["cluster", "info"]).contains("state:ok"))
        })
        .await;
        (masters, format!("redis+cluster://{}", addresses.join(",")))
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.0.port)
    }

    pub fn call(&self, command: &[&str]) -> String {
        run(Command::new("redis-cli").args(["-p", &self.0.port.to_string()]).args(command)).trim().to_owned()
    }

    pub fn keys(&self) -> usize {
        self.call(&["dbsize"]).parse().unwrap()
    }
}

/// nginx with the shipped configuration, in front of a write node and two read nodes.
pub async fn nginx(nodes: [&str; 3]) -> Server {
    let (port, folder) = (free_port(), folder());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/nginx-config");
    let config = folder.path().join("nginx.conf");
    std::fs::write(&config, run(Command::new(script).arg(folder.path()).arg(port.to_string()).args(nodes)))
        .unwrap();
    let mut command = Command::new("nginx");
    command.args(["-e", "stderr", "-g", "daemon off;", "-c"]).arg(config);
    Server::launch(command, port, folder, Signal::TERM).await
}

/// A self-signed certificate for 127.0.0.1.
pub struct Certificate(TempDir);

impl Certificate {
    pub fn new() -> Self {
        let folder = folder();
        let mut openssl = unprivileged("openssl", folder.path());
        openssl.args([
            "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=test", "-keyout", "key.pem",
            "-out", "cert.pem",
        ]);
        run(openssl.args([
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-addext",
            "basicConstraints=critical,CA:FALSE",
        ]));
        Self(folder)
    }

    /// The certificate's file and the key's.
    pub fn files(&self) -> [String; 2] {
        ["cert.pem", "key.pem"].map(|file| PathBuf::from(self.0.path()).join(file).display().to_string())
    }
}
