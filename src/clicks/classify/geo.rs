//! The country of an address, from the bundled IPFire Location data or the operator's MMDB file.

use std::net::{IpAddr, Ipv4Addr};
use std::num::NonZeroU16;
use std::path::Path;
use std::sync::LazyLock;

use maxminddb::{Reader, path};

use crate::domain::visitor::Country;
use crate::domain::{Error, Result};

pub enum Geo {
    Bundled,
    File(Box<Reader<Vec<u8>>>),
}

/// Where each /16 begins among the IPv4 ranges. It spares a search most of its cache misses.
static V4_INDEX: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let begins = |prefix| tor_geoip_db::ipv4s().partition_point(|start| start >> 16 < prefix) as u32;
    (0..=1 << 16).map(begins).collect()
});

impl Geo {
    pub fn open(file: Option<&Path>) -> Result<Self> {
        let Some(file) = file else { return Ok(Self::Bundled) };
        Reader::open_readfile(file).map(|reader| Self::File(reader.into())).map_err(|error| {
            let detail = format!("GEOIP_DATABASE must be an MMDB file, but {}: {error}", file.display());
            Error::invalid("invalid_setting", detail)
        })
    }

    /// `reported` is a CDN's country header, which wins when it names a country.
    pub fn country(&self, address: IpAddr, reported: Option<&[u8]>) -> Option<Country> {
        reported.and_then(country).or_else(|| match (self, address.to_canonical()) {
            (Self::File(reader), address) => from_file(reader, address),
            // Leaves the tables on disk while only this machine or its network visits.
            (_, IpAddr::V4(address)) if address.is_loopback() || address.is_private() => None,
            (_, IpAddr::V4(address)) => before(tor_geoip_db::ipv4c(), v4_ranges_through(address)),
            (_, IpAddr::V6(address)) if address.is_loopback() => None,
            (_, IpAddr::V6(address)) => {
                let through = tor_geoip_db::ipv6s().partition_point(|&start| start <= address.to_bits());
                before(tor_geoip_db::ipv6c(), through)
            }
        })
    }
}

/// How many ranges start at or before `address`.
fn v4_ranges_through(address: Ipv4Addr) -> usize {
    let prefix = (address.to_bits() >> 16) as usize;
    let (first, end) = (V4_INDEX[prefix] as usize, V4_INDEX[prefix + 1] as usize);
    first + tor_geoip_db::ipv4s()[first..end].partition_point(|&start| start <= address.to_bits())
}

fn before(codes: &[Option<NonZeroU16>], range: usize) -> Option<Country> {
    country(&codes[range.checked_sub(1)?]?.get().to_le_bytes())
}

/// MaxMind and DB-IP nest the code; IPinfo and others put it at the top.
fn from_file(reader: &Reader<Vec<u8>>, address: IpAddr) -> Option<Country> {
    let found = reader.lookup(address).ok()?;
    [&path!["country", "iso_code"][..], &path!["country_code"], &path!["country"]]
        .into_iter()
        .find_map(|path| country(found.decode_path::<&str>(path).ok()??.as_bytes()))
}

/// Sources use a few codes of the same shape for "unknown" and for whole regions.
fn country(code: &[u8]) -> Option<Country> {
    Country::parse(code).filter(|country| !matches!(country.as_str(), "XX" | "ZZ" | "EU" | "AP"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(geo: &Geo, address: &str, reported: Option<&str>, expected: Option<&str>) {
        let found = geo.country(address.parse().unwrap(), reported.map(str::as_bytes));
        assert_eq!(found.as_ref().map(Country::as_str), expected, "{address} {reported:?}");
    }

    #[test]
    fn the_bundled_data_knows_both_kinds_of_address() {
        for (address, expected) in [
            ("18.9.22.69", Some("US")),
            ("::ffff:130.149.7.201", Some("DE")),
            ("133.11.0.1", Some("JP")),
            ("2001:638:809::1", Some("DE")),
            ("0.0.0.1", None),
            ("10.1.2.3", None),
            ("255.255.255.255", None),
            ("::", None),
            ("fe80::1", None),
        ] {
            check(&Geo::Bundled, address, None, expected);
        }
    }

    #[test]
    fn a_cdn_is_believed_unless_it_does_not_know() {
        for (reported, expected) in [("fr", "FR"), ("XX", "JP"), ("T1", "JP"), ("France", "JP")] {
            check(&Geo::Bundled, "133.11.0.1", Some(reported), Some(expected));
        }
    }

    /// An IPv4 database of one node: the lower half of all addresses is in New Zealand.
    fn tiny_mmdb() -> Vec<u8> {
        let text = |text: &str| [&[0x40 | text.len() as u8], text.as_bytes()].concat();
        let mut file = [&[0, 0, 17, 0, 0, 1][..], &[0; 16]].concat();
        file.extend([vec![0xe1], text("country"), vec![0xe1], text("iso_code"), text("NZ")].concat());
        file.extend(b"\xab\xcd\xefMaxMind.com\xe9");
        for (key, value) in [
            ("binary_format_major_version", vec![0xa1, 2]),
            ("binary_format_minor_version", vec![0xa0]),
            ("build_epoch", vec![0x01, 0x02, 1]),
            ("database_type", text("Country")),
            ("description", vec![0xe0]),
            ("ip_version", vec![0xa1, 4]),
            ("languages", vec![0x00, 0x04]),
            ("node_count", vec![0xc1, 1]),
            ("record_size", vec![0xa1, 24]),
        ] {
            file.extend([text(key), value].concat());
        }
        file
    }

    #[test]
    fn the_operators_file_replaces_the_bundled_data() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert!(Geo::open(Some(file.path())).is_err_and(|error| error.detail.contains("GEOIP_DATABASE")));

        std::fs::write(&file, tiny_mmdb()).unwrap();
        let geo = Geo::open(Some(file.path())).unwrap();
        check(&geo, "10.1.2.3", None, Some("NZ"));
        check(&geo, "133.11.0.1", None, None);
        check(&geo, "2001:638:809::1", None, None);
    }
}
