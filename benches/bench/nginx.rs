//! The yardstick: nginx answering links from a static map.

use std::fmt::Write;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};

use linklet::domain::generate::{self, Alphabet};
use tempfile::TempDir;

use crate::load::{Load, in_turn};
use crate::support::eventually;
use crate::{data, machine};

pub struct Nginx {
    /// Without an access log.
    pub quiet: String,
    /// With one.
    pub logging: String,
    process: Child,
    folder: TempDir,
}

impl Nginx {
    /// `links` are codes with their targets.
    pub async fn start(links: &[(String, String)]) -> Self {
        let folder = TempDir::new().unwrap();
        let ports = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [quiet, logging] = ports.map(|port| port.local_addr().unwrap().to_string());
        let mut map = String::new();
        // nginx matches keys without regard to case, and refuses two that are then the same.
        let mut seen = std::collections::HashSet::new();
        for (code, target) in links.iter().filter(|(code, _)| seen.insert(code.to_lowercase())) {
            writeln!(map, "/{code} \"{target}\";").unwrap();
        }
        let serve = "location / { if ($target) { return 302 $target; } return 404; }";
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path .;"))
            .concat();
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; events {{ worker_connections 4096; }}
             http {{ {temporary} keepalive_requests 1000000000; map_hash_max_size 1048576; map_hash_bucket_size 128;
               map $uri $target {{ {map} }}
               server {{ listen {quiet} backlog=4096; access_log off; {serve} }}
               server {{ listen {logging} backlog=4096; access_log access.log; {serve} }} }}"
        );
        std::fs::write(folder.path().join("nginx.conf"), config).unwrap();
        let mut command = Command::new("nginx");
        command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path());
        let process = machine::on_server_core(async { command.spawn().expect("nginx is installed") }).await;
        let nginx = Self { quiet, logging, process, folder };
        eventually("nginx listens", async || TcpStream::connect(&nginx.logging).is_ok()).await;
        // It listens before it has built the map.
        crate::support::Caller::new(format!("http://{}", nginx.quiet)).get("/").await.expect(404);
        nginx
    }

    /// Keeps the writing out of the log from slowing the next load.
    pub fn empty_log(&self) {
        std::fs::File::create(self.folder.path().join("access.log")).unwrap();
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// nginx with 100,000 links and no log, and the visits to them.
pub struct Yardstick(Nginx, Load);

impl Yardstick {
    pub async fn start() -> Self {
        let link = |number| (generate::random(Alphabet::Base62, 7).as_str().to_owned(), data::target(number));
        let links: Vec<_> = (0..100_000).map(link).collect();
        Self(Nginx::start(&links).await, Load::visits(links.iter().map(|link| &link.0)))
    }

    pub fn measure(&self) -> f64 {
        let [quiet] = in_turn(3, [&|| self.1.run(&self.0.quiet, 2)]);
        crate::report::note("N: nginx, static map", quiet.rate(), "a second");
        quiet.rate()
    }
}
