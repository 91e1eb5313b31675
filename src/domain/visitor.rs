//! What can be told about a visitor from one request.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Who is behind a user agent. Only people's visits are clicks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Actor {
    #[default]
    Person,
    /// An HTTP library, a command-line tool or an empty user agent: a bot, but one that a person may be driving.
    Script,
    /// A crawler, link preview, monitor or scanner.
    Crawler,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    Desktop,
    Mobile,
    Tablet,
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub enum Os {
    Windows,
    #[serde(rename = "macOS")]
    MacOs,
    Linux,
    Android,
    #[serde(rename = "iOS")]
    Ios,
    #[serde(rename = "ChromeOS")]
    ChromeOs,
    #[serde(rename = "HarmonyOS")]
    HarmonyOs,
    #[serde(rename = "KaiOS")]
    KaiOs,
    #[serde(rename = "BSD")]
    Bsd,
    #[default]
    #[serde(rename = "unknown")]
    Unknown,
}

impl Device {
    pub const ALL: [Self; 4] = [Self::Desktop, Self::Mobile, Self::Tablet, Self::Unknown];

    pub fn name(self) -> &'static str {
        ["desktop", "mobile", "tablet", "unknown"][self as usize]
    }
}

impl Os {
    pub const ALL: [Self; 10] = [
        Self::Windows,
        Self::MacOs,
        Self::Linux,
        Self::Android,
        Self::Ios,
        Self::ChromeOs,
        Self::HarmonyOs,
        Self::KaiOs,
        Self::Bsd,
        Self::Unknown,
    ];

    pub fn name(self) -> &'static str {
        ["Windows", "macOS", "Linux", "Android", "iOS", "ChromeOS", "HarmonyOS", "KaiOS", "BSD", "unknown"]
            [self as usize]
    }
}

/// A user agent, classified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Agent {
    pub actor: Actor,
    pub device: Device,
    pub os: Os,
    /// The browser's family, or the bot's name; `unknown` if it can't be told.
    pub browser: &'static str,
}

/// An ISO 3166-1 two-letter code, in capitals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Country([u8; 2]);

impl Country {
    pub fn parse(text: &[u8]) -> Option<Self> {
        match *text {
            [a, b] if a.is_ascii_alphabetic() && b.is_ascii_alphabetic() => {
                Some(Self([a.to_ascii_uppercase(), b.to_ascii_uppercase()]))
            }
            _ => None,
        }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (b'A'..=b'Z')
            .flat_map(|a| (b'A'..=b'Z').map(move |b| Self([a, b])))
            .filter(|country| country.exists())
    }

    /// Whether ISO 3166-1 has it, or it is Kosovo's customary XK.
    pub fn exists(self) -> bool {
        // For each first letter from A, the second letters.
        const ASSIGNED: [&str; 26] = [
            "DEFGILMOQRSTUWXZ",
            "ABDEFGHIJLMNOQRSTVWYZ",
            "ACDFGHIKLMNORUVWXYZ",
            "EJKMOZ",
            "CEGHRST",
            "IJKMOR",
            "ABDEFGHILMNPQRSTUWY",
            "KMNRTU",
            "DELMNOQRST",
            "EMOP",
            "EGHIMNPRWYZ",
            "ABCIKRSTUVY",
            "ACDEFGHKLMNOPQRSTUVWXYZ",
            "ACEFGILOPRUZ",
            "M",
            "AEFGHKLMNRSTWY",
            "A",
            "EOSUW",
            "ABCDEGHIJKLMNORSTVXYZ",
            "CDFGHJKLMNORTVWZ",
            "AGMSYZ",
            "ACEGINU",
            "FS",
            "K",
            "ET",
            "AMW",
        ];
        ASSIGNED[usize::from(self.0[0] - b'A')].as_bytes().contains(&self.0[1])
    }

    pub fn as_str(&self) -> &str {
        std::str::from_utf8(&self.0).unwrap_or_default()
    }
}

impl TryFrom<String> for Country {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(text.as_bytes()).ok_or("A country is its two-letter ISO code, such as DE")
    }
}

impl From<Country> for String {
    fn from(country: Country) -> Self {
        country.as_str().to_owned()
    }
}

/// Which of a link's targets a visit was sent to. Rules and variants count from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Served {
    #[default]
    Target,
    Rule(u8),
    Variant(u8),
}

/// The languages of an `Accept-Language` header with their weights in thousandths, in the order written.
pub fn accepted_languages(header: &str) -> impl Iterator<Item = (&str, u16)> {
    const MOST_READ: usize = 20;
    header.split(',').take(MOST_READ).filter_map(|entry| {
        let (tag, weight) = match entry.split_once(';') {
            Some((tag, q)) => {
                (tag, q.split([';', '=']).nth(1)?.trim().parse::<f32>().ok()?.min(1.0) * 1000.0)
            }
            None => (entry, 1000.0),
        };
        let (tag, weight) = (tag.trim(), weight as u16);
        (weight > 0 && is_language_tag(tag)).then_some((tag, weight))
    })
}

/// Whether `tag` has the shape of `de`, `de-AT` or `zh-Hant-TW`.
pub fn is_language_tag(tag: &str) -> bool {
    let mut parts = tag.as_bytes().split(|&byte| byte == b'-');
    tag.len() <= 35
        && parts
            .next()
            .is_some_and(|main| matches!(main.len(), 2 | 3) && main.iter().all(u8::is_ascii_alphabetic))
        && parts.all(|part| matches!(part.len(), 1..=8) && part.iter().all(u8::is_ascii_alphanumeric))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_their_json() {
        for device in Device::ALL {
            assert_eq!(serde_json::to_value(device).unwrap(), device.name());
        }
        for os in Os::ALL {
            assert_eq!(serde_json::to_value(os).unwrap(), os.name());
        }
    }

    #[test]
    fn refused_and_malformed_languages_are_left_out() {
        let found: Vec<_> = accepted_languages("de-AT, en;q=0.8;x=1 ,fr;q=0, *;q=0.1, <b>, it;q=x").collect();
        assert_eq!(found, [("de-AT", 1000), ("en", 800)]);
    }
}
