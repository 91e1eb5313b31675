//! The QR code of one link, and an archive of several.

use std::io::{Cursor, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::Service;
use crate::domain::caller::{Caller, Right};
use crate::domain::qr::Look;
use crate::domain::{Error, Result};

pub const MOST_IN_ARCHIVE: usize = 200;

/// A link's short URL, and a name for its image that is safe on every file system.
struct Subject {
    short_url: String,
    name: String,
}

impl Service {
    /// Returns the file's name and contents.
    pub async fn qr_code(&self, caller: &Caller, id: &str, look: Look) -> Result<(String, Vec<u8>)> {
        let Subject { short_url, name } = self.qr_subject(caller, id).await?;
        let name = format!("{name}.{}", look.format.unwrap_or_default().extension());
        let image = tokio::task::spawn_blocking(move || look.draw(&short_url));
        Ok((name, image.await.map_err(Error::internal)??))
    }

    /// A ZIP file. The images are numbered, because two codes can give one name.
    pub async fn qr_archive(&self, caller: &Caller, ids: &[String], look: Look) -> Result<Vec<u8>> {
        caller.require(Right::Read)?;
        if !(1..=MOST_IN_ARCHIVE).contains(&ids.len()) {
            let rule = format!("Choose 1 to {MOST_IN_ARCHIVE} links");
            return Err(Error::invalid("invalid_option", rule).on("ids"));
        }
        let mut subjects = Vec::new();
        for id in ids {
            subjects.push(self.qr_subject(caller, id).await?);
        }
        let pack = move || {
            let (mut archive, extension) =
                (ZipWriter::new(Cursor::new(Vec::new())), look.format.unwrap_or_default().extension());
            for (Subject { short_url, name }, number) in subjects.iter().zip(1..) {
                let file = format!("{number:03}-{name}.{extension}");
                archive.start_file(file, SimpleFileOptions::default()).map_err(Error::internal)?;
                archive.write_all(&look.draw(short_url)?).map_err(Error::internal)?;
            }
            archive.finish().map(Cursor::into_inner).map_err(Error::internal)
        };
        tokio::task::spawn_blocking(pack).await.map_err(Error::internal)?
    }

    async fn qr_subject(&self, caller: &Caller, id: &str) -> Result<Subject> {
        let link = self.find_link(caller, Right::Read, id).await?;
        let plain = |letter: char| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' };
        Ok(Subject {
            short_url: self.resolver.site().short_url(link.domain, &link.code),
            name: link.code.as_str().chars().take(80).map(plain).collect(),
        })
    }
}
