//! Cores, the cache of files, and what a process has used. This reads `/proc`, so it needs Linux.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::thread::{CpuSet, sched_setaffinity};

use crate::support::{App, Database};

pub const SERVER_CORE: usize = 0;
pub const LOAD_CORE: usize = 1;

/// Moves this thread. The processes that it starts from then on stay on that core.
pub fn move_to(core: usize) {
    let mut cores = CpuSet::new();
    cores.set(core);
    sched_setaffinity(None, &cores).expect("the benchmark needs two cores");
}

pub async fn on_server_core<T>(start: impl Future<Output = T>) -> T {
    move_to(SERVER_CORE);
    let started = start.await;
    move_to(LOAD_CORE);
    started
}

/// A Linklet on the server's core, with default settings but for these.
pub async fn linklet(database: &Database, settings: &[(&str, &str)]) -> App {
    on_server_core(App::on(database, &[&[("METRICS_PORT", "")], settings].concat())).await
}

pub fn resident_mb(app: &App) -> f64 {
    app.memory_mb("VmRSS")
}

pub fn peak_mb(app: &App) -> f64 {
    app.memory_mb("VmHWM")
}

/// Starts [`peak_mb`] afresh, and gives what is resident now.
pub fn reset_peak(app: &App) -> f64 {
    std::fs::write(format!("/proc/{}/clear_refs", app.process_id()), "5").unwrap();
    resident_mb(app)
}

/// User and system time of all its threads.
pub fn cpu_seconds(process: u32) -> f64 {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
    fields.skip(11).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_A_SECOND
}

pub fn drop_from_cache(file: &Path) {
    rustix::fs::fadvise(File::open(file).unwrap(), 0, None, rustix::fs::Advice::DontNeed).unwrap();
}

/// Puts a file in the system's cache, where it stays on a machine that has the memory and leaves it alone.
pub fn read_into_cache(file: &Path) {
    std::io::copy(&mut BufReader::with_capacity(1 << 20, File::open(file).unwrap()), &mut std::io::sink())
        .unwrap();
}

/// While one exists, a file stays in the system's cache. Some hosts take idle pages back within seconds, however
/// much memory is free.
pub struct Held(Child);

impl Held {
    pub fn new(file: &Path) -> Self {
        let mut holder = Command::new("stdbuf")
            .args(["-oL", "vmtouch", "-l"])
            .arg(file)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut said = String::new();
        BufReader::new(holder.stdout.take().unwrap()).read_line(&mut said).unwrap();
        let held = Self(holder);
        assert!(
            said.starts_with("LOCKED"),
            "vmtouch could not lock the database in memory: raise `ulimit -l`"
        );
        held
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
