//! Printing each figure beside what it must be.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

static MISSED: AtomicUsize = AtomicUsize::new(0);

pub fn heading(title: &str) {
    println!("\n== {title}");
}

fn line(name: &str, value: f64, unit: &str, verdict: &str) {
    let digits = if value >= 100.0 {
        0
    } else if value >= 10.0 {
        1
    } else {
        2
    };
    println!("{}", format!("{name:<62} {value:>9.digits$} {unit:<10} {verdict}").trim_end());
}

pub fn note(name: &str, value: f64, unit: &str) {
    line(name, value, unit, "");
}

pub fn at_least(name: &str, value: f64, unit: &str, required: f64) {
    judge(name, value, unit, value >= required, &format!("at least {required}"));
}

pub fn at_most(name: &str, value: f64, unit: &str, required: f64) {
    judge(name, value, unit, value <= required, &format!("at most {required}"));
}

fn judge(name: &str, value: f64, unit: &str, met: bool, required: &str) {
    MISSED.fetch_add(usize::from(!met), Relaxed);
    line(name, value, unit, &format!("{required}: {}", if met { "ok" } else { "MISSED" }));
}

/// The median time of five calls, in milliseconds.
pub async fn median_ms<T>(mut call: impl AsyncFnMut() -> T) -> f64 {
    let mut times = [0.0; 5];
    for time in &mut times {
        let began = Instant::now();
        call().await;
        *time = began.elapsed().as_secs_f64() * 1000.0;
    }
    times.sort_by(f64::total_cmp);
    times[2]
}

pub fn finish() {
    let missed = MISSED.load(Relaxed);
    if missed > 0 {
        println!("\n{missed} missed.");
        std::process::exit(1);
    }
}
