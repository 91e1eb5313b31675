//! Load from `wrk`, which ends by itself.

use std::io::Write;
use std::process::{Child, Command, Stdio};

use serde::Deserialize;
use tempfile::NamedTempFile;

use crate::support::{ADMIN_KEY, BROWSER, Value};

/// Requests, sent in a circle. Each is a start of its own followed by an end that all share.
pub struct Load {
    starts: NamedTempFile,
    end: String,
    connections: u32,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Measured {
    pub requests: f64,
    pub seconds: f64,
    pub median_ms: f64,
    pub p99_ms: f64,
    /// Answers with a status of 400 or more.
    pub refused: f64,
    /// Requests that got no answer.
    pub lost: f64,
}

pub struct Running(Child);

/// What a browser sends besides its user agent.
const BROWSER_HEADERS: &str = "Host: localhost\r\n\
    Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8\r\n\
    Accept-Encoding: gzip, deflate, br, zstd\r\nUpgrade-Insecure-Requests: 1\r\n\
    Sec-Fetch-Dest: document\r\nSec-Fetch-Mode: navigate\r\nSec-Fetch-Site: cross-site\r\n";

impl Load {
    /// Whole requests, or their starts if `end` is not empty.
    pub fn raw(starts: impl IntoIterator<Item = String>, end: String) -> Self {
        let file = NamedTempFile::new().unwrap();
        let mut out = std::io::BufWriter::new(file.reopen().unwrap());
        starts.into_iter().for_each(|start| write!(out, "{start}\0").unwrap());
        out.flush().unwrap();
        Self { starts: file, end, connections: 64 }
    }

    /// One browser visiting these codes.
    pub fn visits<S: AsRef<str>>(codes: impl IntoIterator<Item = S>) -> Self {
        let visitor = format!(
            "User-Agent: {BROWSER}\r\nAccept-Language: en-GB,en;q=0.9\r\nReferer: https://news.example.org/\r\n"
        );
        let starts = codes.into_iter().map(|code| format!("GET /{}", code.as_ref()));
        Self::raw(starts, format!(" HTTP/1.1\r\n{visitor}{BROWSER_HEADERS}\r\n"))
    }

    /// Visits that each bring header lines of their own.
    pub fn varied_visits(visits: impl IntoIterator<Item = (String, String)>) -> Self {
        let starts = visits.into_iter().map(|(code, headers)| format!("GET /{code} HTTP/1.1\r\n{headers}"));
        Self::raw(starts, format!("{BROWSER_HEADERS}\r\n"))
    }

    /// One request for each link, as the admin.
    pub fn creations(links: impl IntoIterator<Item = Value>) -> Self {
        let head = format!(
            "POST /api/v1/links HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {ADMIN_KEY}\r\nContent-Type: application/json"
        );
        let request =
            |link: Value| format!("{head}\r\nContent-Length: {}\r\n\r\n{link}", link.to_string().len());
        Self::raw(links.into_iter().map(request), String::new())
    }

    pub fn connections(self, connections: u32) -> Self {
        Self { connections, ..self }
    }

    /// A new connection for each visit.
    pub fn without_keep_alive(self) -> Self {
        Self { end: self.end.replace("\r\n\r\n", "\r\nConnection: close\r\n\r\n"), ..self }
    }

    pub fn start(&self, address: &str, seconds: u32) -> Running {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/bench/load.lua");
        let mut wrk = Command::new("wrk");
        wrk.args([
            "-t1",
            &format!("-c{}", self.connections),
            &format!("-d{seconds}s"),
            "--timeout=20s",
            "-s",
            script,
        ]);
        wrk.args([&format!("http://{address}"), "--"]).arg(self.starts.path()).arg(&self.end);
        Running(wrk.stdout(Stdio::piped()).spawn().expect("wrk is installed"))
    }

    /// Runs to the end, and insists that every request succeeded.
    pub fn run(&self, address: &str, seconds: u32) -> Measured {
        self.start(address, seconds).finish().all_succeeded()
    }
}

impl Running {
    pub fn finish(self) -> Measured {
        let output = String::from_utf8(self.0.wait_with_output().unwrap().stdout).unwrap();
        serde_json::from_str(output.lines().last().unwrap_or_default())
            .unwrap_or_else(|_| panic!("wrk said: {output}"))
    }
}

impl Measured {
    pub fn rate(&self) -> f64 {
        self.requests / self.seconds
    }

    pub fn all_succeeded(self) -> Self {
        assert_eq!((self.refused, self.lost), (0.0, 0.0), "{self:?}");
        self
    }

    pub fn all_refused(self) -> Self {
        assert_eq!((self.refused, self.lost), (self.requests, 0.0), "{self:?}");
        self
    }
}

/// Runs each load once a round, so that the machine's drift hits all alike, and gives each one's median run.
pub fn in_turn<const N: usize>(rounds: usize, loads: [&dyn Fn() -> Measured; N]) -> [Measured; N] {
    let all: Vec<[Measured; N]> = (0..rounds).map(|_| loads.map(|load| load())).collect();
    std::array::from_fn(|which| {
        let mut runs: Vec<Measured> = all.iter().map(|round| round[which]).collect();
        runs.sort_by(|one, other| one.rate().total_cmp(&other.rate()));
        runs[runs.len() / 2]
    })
}
