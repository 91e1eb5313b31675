//! QR codes, as SVG and PNG.

use std::fmt::Write;

use fast_qr::{ECL, QRBuilder};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{Error, Result};

/// The blank border that the standard asks for, in modules.
const QUIET: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Svg,
    Png,
}

impl Format {
    pub fn extension(self) -> &'static str {
        ["svg", "png"][self as usize]
    }

    pub fn media_type(self) -> &'static str {
        ["image/svg+xml", "image/png"][self as usize]
    }
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Look {
    /// The default is `svg`.
    #[param(inline)]
    pub format: Option<Format>,
    /// The side in pixels. The default is 512.
    #[param(minimum = 64, maximum = 4096)]
    pub size: Option<usize>,
    /// Six hex digits. The default is black.
    pub color: Option<String>,
    /// Six hex digits. The default is white.
    pub background: Option<String>,
}

impl Look {
    /// The image holds the short URL and the key that marks a visit as a scan.
    pub fn draw(&self, short_url: &str) -> Result<Vec<u8>> {
        let size = self.size.unwrap_or(512);
        if !(64..=4096).contains(&size) {
            return Err(Error::invalid("invalid_option", "size must be from 64 to 4096").on("size"));
        }
        let palette =
            [colour(&self.background, "background", [255; 3])?, colour(&self.color, "color", [0; 3])?];
        if palette[0] == palette[1] {
            return Err(Error::invalid("invalid_option", "color and background must differ").on("color"));
        }
        let rows = modules(short_url)?;
        match self.format.unwrap_or_default() {
            Format::Svg => Ok(svg(&rows, size, palette).into_bytes()),
            Format::Png => png(&rows, size, palette).map_err(Error::internal),
        }
    }
}

fn colour(given: &Option<String>, field: &str, default: [u8; 3]) -> Result<[u8; 3]> {
    let Some(text) = given else { return Ok(default) };
    hex::FromHex::from_hex(text.strip_prefix('#').unwrap_or(text)).map_err(|_| {
        Error::invalid("invalid_option", format!("{field} must be six hex digits, such as 4f46e5")).on(field)
    })
}

/// The rows of a short URL's code, without a margin. Dark is true.
pub fn modules(short_url: &str) -> Result<Vec<Vec<bool>>> {
    let text = format!("{short_url}?qr");
    let code =
        [ECL::M, ECL::L].into_iter().find_map(|level| QRBuilder::new(text.as_str()).ecl(level).build().ok());
    let code = code.ok_or_else(|| Error::invalid("too_long", "This short URL is too long for a QR code"))?;
    let rows = code.data.chunks(code.size).take(code.size);
    Ok(rows.map(|row| row.iter().map(|module| module.value()).collect()).collect())
}

fn svg(rows: &[Vec<bool>], size: usize, palette: [[u8; 3]; 2]) -> String {
    let mut path = String::new();
    for (y, row) in rows.iter().enumerate() {
        let mut x = QUIET;
        for run in row.chunk_by(bool::eq) {
            if run[0] {
                let _ = write!(path, "M{x} {}h{1}v1h-{1}z", y + QUIET, run.len());
            }
            x += run.len();
        }
    }
    let (side, [paper, ink]) = (rows.len() + 2 * QUIET, palette.map(hex::encode));
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{size}" height="{size}" viewBox="0 0 {side} {side}" shape-rendering="crispEdges"><rect width="{side}" height="{side}" fill="#{paper}"/><path fill="#{ink}" d="{path}"/></svg>"##
    )
}

/// Modules are whole pixels, since uneven ones scan badly. What is left over widens the border.
fn png(rows: &[Vec<bool>], size: usize, palette: [[u8; 3]; 2]) -> Result<Vec<u8>, png::EncodingError> {
    let side = rows.len() + 2 * QUIET;
    let size = size.max(side);
    let scale = size / side;
    let (border, stride) = ((size - scale * rows.len()) / 2, size.div_ceil(8));
    let mut pixels = vec![0_u8; stride * size];
    for (y, row) in rows.iter().enumerate() {
        let mut line = vec![0_u8; stride];
        for x in (0..rows.len() * scale).filter(|x| row[x / scale]) {
            line[(border + x) / 8] |= 0x80 >> ((border + x) % 8);
        }
        for copy in pixels.chunks_mut(stride).skip(border + y * scale).take(scale) {
            copy.copy_from_slice(&line);
        }
    }
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size as u32, size as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_depth(png::BitDepth::One);
    encoder.set_palette(palette.concat());
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(file)
}
