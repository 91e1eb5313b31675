//! Which column holds what, going by the names that shorteners and people give them.

use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Target,
    Code,
    ShortUrl,
    CustomUrls,
    Aliases,
    Domain,
    Title,
    Tags,
    Clicks,
    Spent,
    CreatedAt,
    UpdatedAt,
    StartsAt,
    ExpiresAt,
    MaxClicks,
    Protected,
    PasswordHash,
    Disabled,
    Banned,
    Active,
    Status,
    Archived,
    HasRules,
    CaseSensitive,
    /// A JSON object of further link fields.
    Options,
}

/// Each field's names, the most telling first. A column serves the first field that claims it, so `link` is
/// the target in a person's sheet and the short URL beside a `Destination URL`.
const NAMES: [(Field, &str); 25] = [
    (
        Field::Target,
        "longurl destinationurl targeturl originalurl longlink fullurl redirecturl redirectto destination target \
         url urls link links address webaddress website",
    ),
    (
        Field::Code,
        "shortcode code customcode keyword customslug slug alias backhalf shortname address source \
         customname customalias customkeyword custombackhalf shortkey key",
    ),
    (Field::ShortUrl, "shorturl shortlink shortenedurl bitlink short link"),
    (Field::CustomUrls, "customlink customlinks custombitlink custombitlinks"),
    (Field::Aliases, "aliases"),
    (Field::Domain, "domain"),
    (Field::Title, "title linktitle pagetitle name label description notes note"),
    (Field::Tags, "tags tag labels"),
    (
        Field::Clicks,
        "nonbots clicks totalclicks clickcount visits visitcount visitscount hits engagements total",
    ),
    (Field::Spent, "spent total"),
    (Field::CreatedAt, "createdat datecreated created createdon createddate creationdate timestamp date"),
    (Field::UpdatedAt, "updatedat"),
    (Field::StartsAt, "startsat validsince validfrom startson"),
    (
        Field::ExpiresAt,
        "expiresat validuntil expirein expireat expirytime expirydate expirationdate expires expiry \
         expiration expireson expireon expiredate expiresdate expirationtime validto validtill",
    ),
    (Field::MaxClicks, "maxclicks maxvisits clicklimit"),
    (Field::Protected, "haspassword password protected"),
    (Field::PasswordHash, "passwordhash"),
    (Field::Disabled, "disabled"),
    (Field::Banned, "banned"),
    (Field::Active, "active enabled"),
    (Field::Status, "status"),
    (Field::Archived, "archived"),
    (Field::HasRules, "hasredirectrules"),
    (Field::CaseSensitive, "casesensitive"),
    (Field::Options, "options"),
];

/// The header of Linklet's own CSV.
pub const EXPORTED: [&str; 17] = [
    "code",
    "domain",
    "shortUrl",
    "url",
    "title",
    "tags",
    "clicks",
    "createdAt",
    "updatedAt",
    "startsAt",
    "expiresAt",
    "maxClicks",
    "spent",
    "disabled",
    "hasPassword",
    "aliases",
    "options",
];

/// Link fields that have no column, and go to the checker as they are.
pub const OPTIONS: [&str; 8] = [
    "fallbackUrl",
    "forwardQuery",
    "forwardPath",
    "redirectStatus",
    "cacheSeconds",
    "confirm",
    "rules",
    "variants",
];

/// The few habits of a source that its cells alone don't show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Other,
    /// Spaces around a title are meant.
    Linklet,
    /// A tag may hold a comma.
    Shlink,
    /// A tag may hold a pipe.
    Dub,
    /// The code is the last segment of a short URL; the rest is the folder it was installed in.
    Yourls,
}

#[derive(Clone, Debug, Default)]
pub struct Columns {
    places: [Option<usize>; NAMES.len()],
    pub dialect: Dialect,
    /// From JSON: no spreadsheet has padded or guarded the values.
    pub verbatim: bool,
}

/// A name without its case, spacing, punctuation and any remark in brackets.
pub fn normalise(name: &str) -> String {
    let letters = name.nfkc().take_while(|&c| c != '(').filter(|c| c.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

impl Columns {
    /// `fits` may turn down a column that has the right name and the wrong content.
    pub fn named(header: &[impl AsRef<str>], fits: impl Fn(Field, usize) -> bool) -> Self {
        let names: Vec<String> = header.iter().map(|name| normalise(name.as_ref())).collect();
        let has = |wanted: &[&str]| wanted.iter().all(|name| names.iter().any(|own| own == name));
        let dialects = [
            (Dialect::Linklet, has(&["haspassword", "spent", "options"])),
            (Dialect::Shlink, has(&["longurl", "shortcode"])),
            (Dialect::Dub, has(&["shortlink", "destinationurl"])),
            (Dialect::Yourls, has(&["shorturl", "timestamp"])),
        ];
        let dialect =
            dialects.into_iter().find_map(|(dialect, is)| is.then_some(dialect)).unwrap_or_default();
        let mut columns = Self { dialect, ..Self::default() };
        for (field, known) in NAMES {
            // Elsewhere than in a YOURLS file, a source is where a campaign runs.
            let known = known.split(' ').filter(|&name| name != "source" || has(&["target"]));
            let mut named =
                known.flat_map(|name| (0..names.len()).filter(|&at| names[at] == *name).collect::<Vec<_>>());
            if let Some(at) = named.find(|&at| !columns.uses(at) && fits(field, at)) {
                columns.set(field, at);
            }
        }
        columns
    }

    pub fn set(&mut self, field: Field, at: usize) {
        self.places[field as usize] = Some(at);
    }

    pub fn place(&self, field: Field) -> Option<usize> {
        self.places[field as usize]
    }

    pub fn uses(&self, at: usize) -> bool {
        self.places.contains(&Some(at))
    }

    pub fn count(&self) -> usize {
        self.places.iter().flatten().count()
    }

    /// Empty if there is no such column, or the row ends before it.
    pub fn cell<'a>(&self, field: Field, cells: &[&'a str]) -> &'a str {
        self.place(field).and_then(|at| cells.get(at)).copied().unwrap_or_default()
    }

    pub fn dates<'a>(&self, cells: &[&'a str]) -> impl Iterator<Item = &'a str> {
        let fields = [Field::CreatedAt, Field::UpdatedAt, Field::StartsAt, Field::ExpiresAt];
        fields.map(|field| self.cell(field, cells).trim()).into_iter()
    }
}
