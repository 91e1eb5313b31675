//! The settings, parsed and checked.

mod settings;

use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use ipnet::IpNet;
use tracing::level_filters::LevelFilter;

pub use self::settings::{Given, SETTINGS};
use crate::domain::generate::{Alphabet, Style};
use crate::domain::site::BaseUrl;
use crate::domain::target::{NEVER_ALLOWED_SCHEMES, TargetRules};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    All,
    Read,
    Write,
}

#[derive(Clone)]
pub struct Config {
    pub bind_address: IpAddr,
    pub port: u16,
    pub public_base_url: Option<BaseUrl>,
    pub data_dir: PathBuf,
    /// A PostgreSQL URL; without one the store is SQLite in `data_dir`.
    pub database_url: Option<String>,
    pub replica_url: Option<String>,
    pub redis_url: Option<String>,
    pub role: Role,
    pub admin_api_key: Option<String>,
    pub allow_anonymous: bool,
    pub allow_registration: bool,
    pub code_key: Option<[u8; 16]>,
    pub code_style: Style,
    pub code_alphabet: Alphabet,
    pub target_rules: TargetRules,
    pub shorten_limit: u32,
    pub resolve_limit: u32,
    pub rate_window: Duration,
    pub trusted_proxies: Vec<IpNet>,
    pub redis_ttl: Duration,
    pub memory_cache_bytes: u64,
    pub geoip_database: Option<PathBuf>,
    /// In lower case.
    pub country_header: Option<String>,
    pub click_retention_days: Option<u32>,
    pub metrics_port: Option<u16>,
    pub log_level: LevelFilter,
    pub client_url: Option<BaseUrl>,
    pub client_key: Option<String>,
}

impl Config {
    pub fn parse(given: &Given) -> Result<Self> {
        let bind_address = given.get("BIND_ADDRESS", address)?;
        let public_base_url = given.optional("PUBLIC_BASE_URL", BaseUrl::parse)?;
        // Nothing but a proxy on this machine can turn a loopback listener into an https site.
        let proxied = bind_address.is_loopback() && public_base_url.as_ref().is_some_and(BaseUrl::is_https);
        let default_proxies = proxies(if proxied { "loopback" } else { "none" }).unwrap_or_default();
        let config = Self {
            bind_address,
            port: given.get("PORT", number(0..=u16::MAX))?,
            public_base_url,
            data_dir: match given.optional("DATA_DIR", path)? {
                Some(folder) => folder,
                None => {
                    dirs::data_dir().context("DATA_DIR must be set: this user has no home")?.join("linklet")
                }
            },
            database_url: given.optional("DATABASE_URL", url(&["postgres", "postgresql"]))?,
            replica_url: given.optional("DATABASE_REPLICA_URL", url(&["postgres", "postgresql"]))?,
            redis_url: given
                .optional("REDIS_URL", url(&["redis", "rediss", "redis+cluster", "rediss+cluster"]))?,
            role: given.get(
                "SERVER_ROLE",
                one_of(&[("all", Role::All), ("read", Role::Read), ("write", Role::Write)]),
            )?,
            admin_api_key: given.optional("ADMIN_API_KEY", admin_key)?,
            allow_anonymous: given.get("ALLOW_ANONYMOUS", switch)?,
            allow_registration: given.get("ALLOW_REGISTRATION", switch)?,
            code_key: given.optional("SHORT_CODE_KEY", code_key)?,
            code_style: given.get("CODE_STYLE", one_of(&Style::NAMES))?,
            code_alphabet: given.get("CODE_ALPHABET", one_of(&Alphabet::NAMES))?,
            target_rules: TargetRules {
                max_length: given.get("MAX_URL_LENGTH", number(16..=60_000))?,
                schemes: given.get("ALLOWED_SCHEMES", schemes)?,
            },
            shorten_limit: given.get("SHORTEN_RATE_LIMIT_MAX", number(0..=u32::MAX))?,
            resolve_limit: given.get("RESOLVE_RATE_LIMIT_MAX", number(0..=u32::MAX))?,
            rate_window: Duration::from_millis(
                given.get("RATE_LIMIT_WINDOW_MS", number(10..=2_678_400_000))?,
            ),
            trusted_proxies: given.optional("TRUST_PROXY", proxies)?.unwrap_or(default_proxies),
            redis_ttl: Duration::from_secs(given.get("CACHE_TTL_SECONDS", number(1..=31_536_000))?),
            memory_cache_bytes: given.get("MEMORY_CACHE_MB", number(1..=1_000_000_u64))? << 20,
            geoip_database: given.optional("GEOIP_DATABASE", path)?,
            country_header: given.optional("COUNTRY_HEADER", header_name)?,
            click_retention_days: given.optional("CLICK_RETENTION_DAYS", number(1..=36_500))?,
            metrics_port: given.optional("METRICS_PORT", number(0..=u16::MAX))?,
            log_level: given.get("LOG_LEVEL", one_of(&LOG_LEVELS))?,
            client_url: given.optional("LINKLET_URL", BaseUrl::parse)?,
            client_key: given.optional("LINKLET_API_KEY", |key| Ok::<_, &str>(key.to_owned()))?,
        };
        if config.replica_url.is_some() && config.database_url.is_none() {
            bail!("DATABASE_REPLICA_URL needs its primary: set DATABASE_URL too");
        }
        Ok(config)
    }

    pub fn base_url(&self) -> BaseUrl {
        self.public_base_url.clone().unwrap_or_else(|| BaseUrl::localhost(self.port))
    }

    /// Where large temporary files go. The system's own folder may be in memory, so it is the second choice.
    pub fn scratch_dir(&self) -> PathBuf {
        let is_writable = rustix::fs::access(&self.data_dir, rustix::fs::Access::WRITE_OK).is_ok();
        if is_writable { self.data_dir.clone() } else { std::env::temp_dir() }
    }

    pub fn admin_key_file(&self) -> PathBuf {
        self.data_dir.join("admin.key")
    }
}

const LOG_LEVELS: [(&str, LevelFilter); 6] = [
    ("silent", LevelFilter::OFF),
    ("error", LevelFilter::ERROR),
    ("warn", LevelFilter::WARN),
    ("info", LevelFilter::INFO),
    ("debug", LevelFilter::DEBUG),
    ("trace", LevelFilter::TRACE),
];

fn number<T>(range: RangeInclusive<T>) -> impl Fn(&str) -> Result<T, String>
where
    T: std::str::FromStr + PartialOrd + std::fmt::Display,
{
    move |text| {
        let value = text.parse().ok().filter(|value| range.contains(value));
        value.ok_or_else(|| format!("a whole number from {} to {}", range.start(), range.end()))
    }
}

fn one_of<T: Copy>(choices: &[(&str, T)]) -> impl Fn(&str) -> Result<T, String> {
    move |text| {
        let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, value)| *value);
        found.ok_or_else(|| {
            format!("one of {}", choices.iter().map(|choice| choice.0).collect::<Vec<_>>().join(", "))
        })
    }
}

fn switch(text: &str) -> Result<bool, &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Ok(true),
        "false" | "0" | "no" | "off" => Ok(false),
        _ => Err("true or false"),
    }
}

fn address(text: &str) -> Result<IpAddr, &'static str> {
    let parsed = if text == "localhost" { Ok(Ipv4Addr::LOCALHOST.into()) } else { text.parse() };
    parsed.map_err(|_| "an IP address, such as 127.0.0.1, 0.0.0.0 or ::")
}

fn path(text: &str) -> Result<PathBuf, std::convert::Infallible> {
    text.parse()
}

fn url(schemes: &[&str]) -> impl Fn(&str) -> Result<String, String> {
    move |text| match text.split_once("://") {
        Some((scheme, _)) if schemes.contains(&scheme) => Ok(text.to_owned()),
        _ => Err(format!("a URL that starts with {}://", schemes.join(":// or "))),
    }
}

pub fn admin_key(text: &str) -> Result<String, &'static str> {
    let usable = text.len() >= 32 && text.bytes().all(|byte| byte.is_ascii_graphic());
    usable.then(|| text.to_owned()).ok_or("at least 32 characters without spaces: try `openssl rand -hex 32`")
}

fn code_key(text: &str) -> Result<[u8; 16], &'static str> {
    hex::FromHex::from_hex(text).map_err(|_| "32 hex digits: try `openssl rand -hex 16`")
}

fn header_name(text: &str) -> Result<String, &'static str> {
    let name = hyper::header::HeaderName::try_from(text);
    name.map(|name| name.to_string()).map_err(|_| "a header's name, such as CF-IPCountry")
}

fn list(text: &str) -> impl Iterator<Item = String> {
    text.split([',', ' ']).filter(|item| !item.is_empty()).map(str::to_ascii_lowercase)
}

fn schemes(text: &str) -> Result<Vec<String>, String> {
    let schemes: Vec<String> = list(text).collect();
    let allowed = |scheme: &String| {
        crate::domain::target::is_scheme(scheme) && !NEVER_ALLOWED_SCHEMES.contains(&scheme.as_str())
    };
    if !schemes.is_empty() && schemes.iter().all(allowed) {
        return Ok(schemes);
    }
    Err(format!("a list such as http,https,mailto, with none of {}", NEVER_ALLOWED_SCHEMES.join(", ")))
}

fn proxies(text: &str) -> Result<Vec<IpNet>, &'static str> {
    let mut ranges = Vec::new();
    for item in list(text) {
        let expanded = match item.as_str() {
            "none" => "",
            "loopback" => "127.0.0.0/8 ::1",
            "linklocal" => "169.254.0.0/16 fe80::/10",
            "uniquelocal" => "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fc00::/7",
            other => other,
        };
        for range in list(expanded) {
            let range = range.parse().or_else(|_| range.parse::<IpAddr>().map(IpNet::from));
            ranges.push(
                range.map_err(|_| "a list of addresses, CIDR ranges, loopback, linklocal or uniquelocal")?,
            );
        }
    }
    Ok(ranges)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(pairs: &[(&str, &str)]) -> Result<Config> {
        Config::parse(&pairs.iter().copied().collect())
    }

    #[test]
    fn a_bad_value_is_one_line_that_names_the_setting() {
        for (name, value) in [
            ("PORT", "70000"),
            ("BIND_ADDRESS", "everywhere"),
            ("PUBLIC_BASE_URL", "s.example.com"),
            ("PUBLIC_BASE_URL", "https://s.example.com/?a"),
            ("DATABASE_URL", "mysql://db"),
            ("DATABASE_REPLICA_URL", "postgres://standby"),
            ("REDIS_URL", "localhost:6379"),
            ("SERVER_ROLE", "both"),
            ("ADMIN_API_KEY", "short"),
            ("ADMIN_API_KEY_FILE", "/no/such/file"),
            ("ALLOW_ANONYMOUS", "maybe"),
            ("SHORT_CODE_KEY", "abc"),
            ("ALLOWED_SCHEMES", "https,JavaScript"),
            ("TRUST_PROXY", "true"),
            ("RATE_LIMIT_WINDOW_MS", "0"),
            ("LOG_LEVEL", "loud\nand long"),
        ] {
            let message = format!("{:#}", parse(&[(name, value)]).err().unwrap());
            assert!(message.starts_with(name) && !message.contains('\n'), "{message}");
        }
    }

    #[test]
    fn a_bad_secret_is_not_echoed() {
        let message = parse(&[("DATABASE_URL", "mysql://me:hunter2@db")]).err().unwrap().to_string();
        assert!(!message.contains("hunter2"), "{message}");
    }

    #[test]
    fn an_empty_value_is_unset() {
        let config = parse(&[("PORT", ""), ("DATABASE_URL", " ")]).unwrap();
        assert_eq!((config.port, config.database_url), (3000, None));
    }

    #[test]
    fn a_secret_is_read_from_its_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("\u{feff}{}\r\n", "k".repeat(32))).unwrap();
        let config = parse(&[("ADMIN_API_KEY_FILE", file.path().to_str().unwrap())]).unwrap();
        assert_eq!(config.admin_api_key, Some("k".repeat(32)));
    }

    #[test]
    fn loopback_is_trusted_by_default_only_behind_https() {
        let trusted = |pairs: &[_]| !parse(pairs).unwrap().trusted_proxies.is_empty();
        let https = ("PUBLIC_BASE_URL", "https://s.example.com");
        assert!(trusted(&[https]));
        assert!(!trusted(&[]));
        assert!(!trusted(&[https, ("BIND_ADDRESS", "0.0.0.0")]));
        assert!(!trusted(&[https, ("TRUST_PROXY", "none")]));
    }
}
