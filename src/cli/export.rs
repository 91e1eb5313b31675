//! `linklet export`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use reqwest::{Method, Response};
use tempfile::NamedTempFile;

use super::client::Client;

#[derive(Args)]
pub struct Export {
    /// csv for spreadsheets, or jsonl, which loses nothing [default: by the ending of --output, else csv]
    #[arg(long, value_parser = ["csv", "jsonl"])]
    format: Option<String>,
    /// The same as --format jsonl
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Export {
    pub async fn run(self, client: &Client) -> Result<()> {
        let ending = self.output.as_deref().and_then(Path::extension).unwrap_or_default();
        if ["xlsx", "xls", "ods"].iter().any(|workbook| ending.eq_ignore_ascii_case(workbook)) {
            bail!("Export writes no workbooks: end --output in .csv, which spreadsheets open");
        }
        let is_json =
            self.json || ["jsonl", "ndjson", "json"].iter().any(|json| ending.eq_ignore_ascii_case(json));
        let format = self.format.as_deref().unwrap_or(if is_json { "jsonl" } else { "csv" });
        let reply = client.send(client.request(Method::GET, &format!("/export?format={format}"))).await?;
        let Some(path) = self.output else { return download(client, reply, &mut io::stdout()).await };
        let cannot_write = || format!("Can't write {}", path.display());
        // A device, a pipe or a symbolic link is written through, not replaced.
        if path.symlink_metadata().is_ok_and(|there| !there.is_file()) {
            return download(client, reply, &mut File::create(&path).with_context(cannot_write)?).await;
        }
        // An export that breaks off must not replace the last good one.
        let folder = std::path::absolute(&path)?.parent().with_context(cannot_write)?.to_owned();
        let mut draft = NamedTempFile::new_in(folder)
            .map_err(|error| error.kind())
            .map_err(io::Error::from)
            .with_context(cannot_write)?;
        download(client, reply, &mut draft).await?;
        draft.persist(&path).map(drop).with_context(cannot_write)
    }
}

async fn download(client: &Client, mut reply: Response, out: &mut impl Write) -> Result<()> {
    while let Some(bytes) = reply.chunk().await.map_err(|error| client.unreachable(error))? {
        out.write_all(&bytes)?;
    }
    Ok(out.flush()?)
}
