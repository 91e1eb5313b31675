//! The table of settings, and where a setting's text comes from: a flag, the environment, or a file.

use std::collections::HashMap;
use std::fmt::Display;

use anyhow::{Context, Result, anyhow};
use clap::{Arg, ArgMatches, Command};

pub struct Setting {
    /// The environment variable. The flag is the same in lower case, with hyphens.
    pub name: &'static str,
    pub default: Option<&'static str>,
    /// A secret can also be read from the file that `NAME_FILE` names, and is never echoed.
    pub secret: bool,
    pub help: &'static str,
}

const fn plain(name: &'static str, default: &'static str, help: &'static str) -> Setting {
    Setting { name, default: Some(default), secret: false, help }
}

const fn optional(name: &'static str, help: &'static str) -> Setting {
    Setting { name, default: None, secret: false, help }
}

const fn secret(name: &'static str, help: &'static str) -> Setting {
    Setting { name, default: None, secret: true, help }
}

pub const SETTINGS: &[Setting] = &[
    plain("BIND_ADDRESS", "127.0.0.1", "The address to listen on"),
    plain("PORT", "3000", "The port to listen on"),
    optional("PUBLIC_BASE_URL", "The base of every URL given out [default: http://localhost:PORT]"),
    optional(
        "DATA_DIR",
        "The folder of the SQLite files and admin.key [default: the platform's data folder]",
    ),
    secret("DATABASE_URL", "A postgres:// URL [default: SQLite in DATA_DIR]"),
    secret("DATABASE_REPLICA_URL", "A PostgreSQL standby for look-ups and statistics"),
    secret("REDIS_URL", "A redis://, rediss:// or redis+cluster:// URL"),
    plain("SERVER_ROLE", "all", "What this node serves: all, read (visitors) or write (API and dashboard)"),
    secret("ADMIN_API_KEY", "A key with every right [default on SQLite: made in DATA_DIR/admin.key]"),
    plain("ALLOW_ANONYMOUS", "false", "Let anyone shorten"),
    plain("ALLOW_REGISTRATION", "false", "Let anyone open an account"),
    secret("SHORT_CODE_KEY", "32 hex digits that shuffle generated codes [default: made at first start]"),
    plain("CODE_STYLE", "permuted", "How codes are generated: permuted, random, hash or snowflake"),
    plain("CODE_ALPHABET", "base62", "The characters of generated codes: base62, or base58 without 0OIl"),
    plain("MAX_URL_LENGTH", "8192", "The longest target, as stored"),
    plain("ALLOWED_SCHEMES", "http,https", "The schemes that a target may use"),
    plain(
        "SHORTEN_RATE_LIMIT_MAX",
        "20",
        "Creations per window by an anonymous or self-registered client; 0 is off",
    ),
    plain("RESOLVE_RATE_LIMIT_MAX", "0", "Visits per window by one client; 0 is off"),
    plain("RATE_LIMIT_WINDOW_MS", "60000", "The sliding window of every rate limit"),
    optional(
        "TRUST_PROXY",
        "Proxies to believe: addresses, ranges, loopback, linklocal, uniquelocal, or none",
    ),
    plain("CACHE_TTL_SECONDS", "86400", "How long Redis keeps a link"),
    plain("MEMORY_CACHE_MB", "96", "The most memory that cached links may take"),
    optional("GEOIP_DATABASE", "An MMDB file to tell countries by [default: bundled data]"),
    optional("COUNTRY_HEADER", "A header in which a trusted proxy names the country, such as CF-IPCountry"),
    optional("CLICK_RETENTION_DAYS", "Remove single clicks older than this, keeping their totals"),
    optional("METRICS_PORT", "Serve Prometheus /metrics on this port"),
    plain("LOG_LEVEL", "info", "silent, error, warn, info, debug or trace"),
    optional("LINKLET_URL", "The server that client commands call [default: this machine's]"),
    secret("LINKLET_API_KEY", "The key that client commands use [default: this machine's admin key]"),
];

/// Every variable that sets something, with its help.
fn variables() -> impl Iterator<Item = (String, String)> {
    SETTINGS.iter().flat_map(|setting| {
        let default = setting.default.map(|value| format!(" [default: {value}]")).unwrap_or_default();
        let file = (format!("{}_FILE", setting.name), format!("A file that holds {}", setting.name));
        std::iter::once((setting.name.to_owned(), format!("{}{default}", setting.help)))
            .chain(setting.secret.then_some(file))
    })
}

/// The text given for each variable. An empty value is not given.
#[derive(Default)]
pub struct Given(HashMap<String, String>);

impl Given {
    pub fn add_flags(command: Command) -> Command {
        command.args(variables().map(|(name, help)| {
            let flag = Arg::new(name.clone()).long(name.to_lowercase().replace('_', "-")).help(help);
            let flag = flag.env(&name).hide_env_values(true).value_name("VALUE").global(true);
            let flag = flag.help_heading("Settings").hide_short_help(true);
            if name.starts_with("ALLOW_") { flag.num_args(0..=1).default_missing_value("true") } else { flag }
        }))
    }

    pub fn from_matches(matches: &ArgMatches) -> Self {
        variables().filter_map(|(name, _)| Some((name.clone(), matches.get_one::<String>(&name)?))).collect()
    }

    /// Parses a setting that may be absent. `parse` fails with what the value must be.
    pub fn optional<T, E: Display>(
        &self,
        name: &str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        let setting = SETTINGS.iter().find(|setting| setting.name == name).context("not a setting")?;
        let text = match (self.0.get(name), self.0.get(&format!("{name}_FILE"))) {
            (Some(_), Some(_)) => return Err(anyhow!("{name} and {name}_FILE are both set: keep one")),
            (None, Some(path)) => {
                let text = std::fs::read_to_string(path);
                let text =
                    text.with_context(|| format!("{name}_FILE must name a readable file, not {path}"))?;
                Some(text.trim_start_matches('\u{feff}').trim().to_owned())
            }
            (given, None) => given.map(String::as_str).or(setting.default).map(str::to_owned),
        };
        let Some(text) = text else { return Ok(None) };
        let shown = if setting.secret { String::new() } else { format!(", not {text:?}") };
        parse(&text).map(Some).map_err(|wanted| anyhow!("{name} must be {wanted}{shown}"))
    }

    /// Parses a setting that has a default.
    pub fn get<T, E: Display>(&self, name: &str, parse: impl Fn(&str) -> Result<T, E>) -> Result<T> {
        self.optional(name, parse)?.with_context(|| format!("{name} has no default"))
    }
}

impl<K: Into<String>, V: AsRef<str>> FromIterator<(K, V)> for Given {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let pairs = pairs.into_iter().map(|(name, value)| (name.into(), value.as_ref().trim().to_owned()));
        Self(pairs.filter(|(_, value)| !value.is_empty()).collect())
    }
}
