//! `linklet import`: sends a file, or what a running shortener lists, and follows the server's progress.

mod remote;

use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::{Body, Method};
use tokio_util::io::ReaderStream;

use self::remote::Shortener;
use super::client::Client;
use super::exit::{Exit, Failure};
use super::options::word;
use super::terminal::{plain, say};
use crate::service::transfer::{
    DateOrder, Event, ImportOptions, MAX_FILE_BYTES, Outcome, Reply, Report, Totals,
};

#[derive(Args)]
pub struct Import {
    /// A CSV, TSV, xlsx, JSON or JSON Lines file; - for standard input; or with --from, a URL
    #[arg(value_name = "FILE")]
    source: String,
    /// Read from a running shortener at that URL
    #[arg(long, value_name = "SHORTENER", requires = "key")]
    from: Option<Shortener>,
    /// That shortener's API key, or for YOURLS its signature
    #[arg(long, env = "IMPORT_API_KEY", hide_env_values = true)]
    key: Option<String>,
    /// Report what would happen, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// The domain for rows whose own is missing or not registered [default: the main one]
    #[arg(long)]
    domain: Option<String>,
    /// The time zone of times that have none, such as Europe/Berlin [default: UTC]
    #[arg(long)]
    tz: Option<String>,
    /// dmy or mdy, if the file's dates could be either
    #[arg(long, value_name = "ORDER", value_parser = word::<DateOrder>)]
    date_order: Option<DateOrder>,
    /// Save a CSV sheet of every row's old and new short URL
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Import {
    pub async fn run(self, client: &Client) -> Result<()> {
        let options = ImportOptions {
            dry_run: self.dry_run,
            domain: self.domain.clone(),
            tz: self.tz.clone(),
            date_order: self.date_order,
            reply: if self.save.is_some() { Reply::AllEvents } else { Reply::Events },
        };
        // A refusal in the middle of an upload looks like a broken connection, so get it with a dry run first.
        let trial = ImportOptions { dry_run: true, reply: Reply::Report, ..options.clone() };
        client.send(client.request(Method::POST, "/import").query(&trial).body("url")).await?;
        let mut sheet = self.save.as_deref().map(|path| self.create_sheet(path)).transpose()?;
        let bar = ProgressBar::no_length();
        let file = self.open(&bar).await?;
        let length = file.metadata()?.len();
        if length > MAX_FILE_BYTES {
            bail!("The file must be at most {} MB: split it", MAX_FILE_BYTES >> 20);
        }
        restyle(&bar, "Sending", "{bytes}/{total_bytes}", length)?;
        let body =
            ReaderStream::with_capacity(bar.wrap_async_read(tokio::fs::File::from_std(file)), 64 << 10);
        let request =
            client.request(Method::POST, "/import").query(&options).header("content-length", length);
        let mut reply = client.send(request.body(Body::wrap_stream(body))).await?;

        restyle(&bar, "Importing", "{human_pos}/{human_len} rows, {eta} left", 0)?;
        let mut report = self.json.then(|| Report::new(&std::env::temp_dir()));
        let (mut pending, mut totals) = (Vec::new(), None);
        while let Ok(Some(bytes)) = reply.chunk().await {
            pending.extend_from_slice(&bytes);
            let whole = pending.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
            for event in serde_json::Deserializer::from_slice(&pending[..whole]).into_iter() {
                let event: Event = event.context("The server's reply is not Linklet's")?;
                match (&event, &mut sheet) {
                    (Event::Row(row), Some(sheet)) => row.write(sheet)?,
                    (Event::Progress { done, rows }, _) => bar.update(|state| {
                        state.set_len(*rows);
                        state.set_pos(*done);
                    }),
                    (Event::Done(done), _) => totals = Some(*done),
                    (Event::Stopped { reason }, _) => bail!(Failure(Exit::Unreachable, reason.clone())),
                    _ => {}
                }
                match &mut report {
                    Some(report) => report.add(&event)?,
                    None => mention(&event, &bar),
                }
            }
            pending.drain(..whole);
        }
        bar.finish_and_clear();
        sheet.map(|mut sheet| sheet.flush()).transpose()?;
        let broke_off = "The import broke off. Run it again: what was imported will be skipped";
        self.conclude(totals.ok_or(Failure(Exit::Unreachable, broke_off.into()))?, report)
    }

    /// Anything but a plain file is saved first, so that its length is known.
    async fn open(&self, bar: &ProgressBar) -> Result<File> {
        let mut input: Box<dyn io::Read> = match (self.from, self.source.as_str()) {
            (Some(shortener), url) => {
                restyle(bar, "Fetching", "{human_pos}/{human_len} links", 0)?;
                return remote::fetch(shortener, url, self.key.as_deref().unwrap_or_default(), bar).await;
            }
            (None, "-") => Box::new(io::stdin()),
            (None, url) if url.contains("://") => {
                bail!("Say what runs at that URL: --from shlink, yourls or kutt")
            }
            (None, path) => match File::open(path).with_context(|| format!("Can't read {path}"))? {
                file if file.metadata()?.is_file() => return Ok(file),
                pipe => Box::new(pipe),
            },
        };
        let mut file = tempfile::tempfile()?;
        io::copy(&mut input, &mut file).with_context(|| format!("Can't read {}", self.source))?;
        file.rewind()?;
        Ok(file)
    }

    fn create_sheet(&self, path: &Path) -> Result<csv::Writer<File>> {
        if path.canonicalize().is_ok_and(|path| Path::new(&self.source).canonicalize().ok() == Some(path)) {
            bail!("--save would write over the file that is being imported");
        }
        let file = File::create(path).with_context(|| format!("Can't write {}", path.display()))?;
        Ok(crate::service::transfer::sheet(file)?)
    }

    fn conclude(&self, totals: Totals, report: Option<Report>) -> Result<()> {
        let Totals { created, skipped, failed } = totals;
        if let Some(report) = report {
            io::copy(&mut report.finish(totals)?, &mut io::stdout())?;
        } else {
            let start = if self.dry_run { "Dry run, nothing written: would create" } else { "Created" };
            say(format_args!("{start} {created}, skipped {skipped} already there, {failed} failed"))?;
        }
        if failed > 0 {
            bail!("Fix the rows that failed and import the file again: the others will be skipped");
        }
        Ok(())
    }
}

fn mention(event: &Event, bar: &ProgressBar) {
    let (line, label, reason) = match event {
        Event::Row(row) if row.outcome == Outcome::Failed => (row.line, "failed", row.reason.as_str()),
        Event::Warning { line, reason } => (*line, "note", reason.as_str()),
        _ => return,
    };
    bar.suspend(|| eprintln!("line {line}, {label}: {}", plain(reason)));
}

fn restyle(bar: &ProgressBar, step: &str, figures: &str, length: u64) -> Result<()> {
    bar.reset();
    bar.set_style(ProgressStyle::with_template(&format!("{step} {{bar:30}} {figures}"))?);
    bar.set_length(length);
    Ok(())
}
