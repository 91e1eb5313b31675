//! Importing, exporting, backing up and copying a million links through the command line, while visitors keep coming.

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use linklet::domain::Time;
use linklet::domain::generate::Permutation;

use crate::report::{at_least, at_most, heading, note};
use crate::support::{App, Value, linklet};
use crate::{Bench, Engine, data, machine, visitors};

/// Shlink's CSV. Every row has a scattered code, a date and clicks; a third have a title, and a fifth tags.
fn write_file(path: &Path, count: usize) {
    let (mut out, codes) = (BufWriter::new(std::fs::File::create(path).unwrap()), Permutation::new(&[7; 16]));
    writeln!(out, "createdAt,domain,shortCode,shortUrl,longUrl,title,tags,visits").unwrap();
    for row in 0..count {
        let words = |odds: usize, salts: &[u8], between| {
            let salts = salts.iter().filter(|_| data::mix(row, salts[0]).is_multiple_of(odds));
            salts.map(|&salt| data::word(row, salt + 1)).collect::<Vec<_>>().join(between)
        };
        let (created, code) = (Time(1_500_000_000_000 + row as i64 * 200_000), codes.code(row as u64));
        let (code, target, clicks) = (code.as_str(), data::target(row), data::zipf(row, 60, 5000));
        let (title, tags) = (words(3, &[61, 63, 65], " "), words(5, &[67, 69], "|"));
        writeln!(
            out,
            "{created},s.example.com,{code},https://s.example.com/{code},{target},{title},{tags},{clicks}"
        )
        .unwrap();
    }
    out.flush().unwrap();
}

pub async fn run(bench: &Bench) {
    let (count, folder) = (bench.options.links.unwrap_or(1_000_000), tempfile::tempdir().unwrap());
    let path = |name| folder.path().join(name).to_str().unwrap().to_owned();
    write_file(path("in.csv").as_ref(), count);
    for &engine in &bench.options.engines {
        heading(&format!("Import and export of {count} links on {engine:?}"));
        let database = engine.database().await;
        let app = machine::linklet(&database, &[]).await;
        let codes: Vec<String> =
            data::create(&app, 1000, data::plain_link).await.into_iter().map(|link| link.0).collect();
        let measure = async |name: &str, args: &[&str], required: f64| {
            let (n, before) = (bench.n().await, machine::reset_peak(&app));
            let (seconds, p99_ms, output) = beside_visitors(&app, &codes, args).await;
            at_least(name, count as f64 / seconds / n, "N", required);
            note("  time", seconds, "s");
            at_most("  more memory", machine::peak_mb(&app) - before, "MB", 100.0);
            at_most("  p99 of redirects meanwhile, 1,000 a second", p99_ms, "ms", 50.0);
            output
        };

        let required = if engine == Engine::Sqlite { 0.4 } else { 0.2 };
        let report = measure("Import", &["import", &path("in.csv"), "--json"], required).await;
        assert_eq!(serde_json::from_slice::<Value>(&report).unwrap()["created"], count);
        let began = Instant::now();
        database.wait_until_indexed().await;
        note("  indexing for search afterwards", began.elapsed().as_secs_f64(), "s");
        for (format, header) in [("csv", 1), ("jsonl", 0)] {
            measure(&format!("Export as {format}"), &["export", "--format", format, "-o", &path("out")], 1.0)
                .await;
            let lines = BufReader::new(std::fs::File::open(path("out")).unwrap()).split(b'\n').count();
            assert_eq!(lines, count + codes.len() + header);
        }

        let (seconds, p99_ms, _) = beside_visitors(&app, &codes, &["backup", &path("backup")]).await;
        note("Backup", seconds, "s");
        note("  p99 of redirects meanwhile", p99_ms, "ms");
        let (restored, copied) = (engine.database().await, engine.database().await);
        let to = copied.url.clone().unwrap_or_else(|| format!("sqlite:{}", copied.folder().display()));
        for (name, on, args) in [
            ("Restore", &restored, &["restore", &path("backup")][..]),
            ("Copy", &database, &["copy", "--to", &to]),
        ] {
            let began = Instant::now();
            assert!(linklet(on, &[]).args(args).output().unwrap().status.success(), "{args:?}");
            note(name, began.elapsed().as_secs_f64(), "s");
        }
    }
}

/// Gives the command's seconds, the visits' p99 in milliseconds, and the command's output.
async fn beside_visitors(app: &App, codes: &[String], args: &[&str]) -> (f64, f64, Vec<u8>) {
    let (mut command, began) = (app.command(args), Instant::now());
    let run = tokio::task::spawn_blocking(move || (command.output().unwrap(), began.elapsed()));
    let ((output, time), p99_ms) = visitors::during(app, codes, async { run.await.unwrap() }).await;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    (time.as_secs_f64(), p99_ms, output.stdout)
}
