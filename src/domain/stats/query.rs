//! The parameters that choose clicks, and their checking.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Calendar, Interval, UNKNOWN};
use crate::domain::page::given;
use crate::domain::visitor::{Country, Device};
use crate::domain::{Error, Result, Time};

/// Later dates are read as this one, whose end the calendar can still place in every zone.
const LAST_DATE: Date = Date::constant(9999, 12, 28);
/// 9999-12-28T00:00:00Z. People write the last day of 9999 for "never".
const NEVER: Time = Time(253_401_955_200_000);

/// Something known about every click.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    Actor,
    Device,
    Os,
    Browser,
    Country,
    Language,
    Referrer,
    UtmSource,
    UtmMedium,
    UtmCampaign,
    Served,
    Scan,
    Domain,
}

/// A checked range and filters.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub from: Option<Time>,
    /// The first instant left out.
    pub to: Option<Time>,
    pub calendar: Calendar,
    /// All must hold. Values match in any letter case.
    pub filters: Vec<(Dimension, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ClicksFormat {
    #[default]
    Json,
    Csv,
}

/// Gives each query the shared parameters. Serde's `flatten` would stop it from refusing unknown ones.
macro_rules! queries {
    ($($name:ident { $($own:tt)* })*) => {$(
        #[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        #[into_params(parameter_in = Query)]
        pub struct $name {
            /// The first instant counted: an RFC 3339 time, or a date in `tz`.
            pub from: Option<String>,
            /// The first instant left out, or the last date counted.
            pub to: Option<String>,
            /// An IANA time zone. The default is UTC.
            pub tz: Option<String>,
            /// Only the links that have this tag now.
            pub tag: Option<String>,
            /// Only visits to this domain.
            pub domain: Option<String>,
            /// A host, `direct` or `unknown`.
            pub referrer: Option<String>,
            /// An ISO code, or `unknown`.
            pub country: Option<String>,
            /// `desktop`, `mobile`, `tablet` or `unknown`.
            pub device: Option<String>,
            pub browser: Option<String>,
            pub os: Option<String>,
            /// Such as `de`.
            pub language: Option<String>,
            pub utm_source: Option<String>,
            pub utm_medium: Option<String>,
            pub utm_campaign: Option<String>,
            /// `url`, `rules[0]`, `variants[1]` and so on.
            pub served: Option<String>,
            /// Only QR scans, or only other visits.
            pub scan: Option<bool>,
            $($own)*
        }

        impl $name {
            pub fn selection(&self) -> Result<Selection> {
                let scan = self.scan.map(|scan| scan.to_string());
                let filters = [
                    (Dimension::Referrer, &self.referrer),
                    (Dimension::Country, &self.country),
                    (Dimension::Device, &self.device),
                    (Dimension::Browser, &self.browser),
                    (Dimension::Os, &self.os),
                    (Dimension::Language, &self.language),
                    (Dimension::UtmSource, &self.utm_source),
                    (Dimension::UtmMedium, &self.utm_medium),
                    (Dimension::UtmCampaign, &self.utm_campaign),
                    (Dimension::Served, &self.served),
                    (Dimension::Scan, &scan),
                ];
                Selection::parse(given(&self.from), given(&self.to), given(&self.tz), &filters)
            }
        }
    )*};
}

queries! {
    StatsQuery {
        /// The default is `day`, or `month` for a range of over two years.
        #[param(inline)]
        pub interval: Option<Interval>,
        /// The most entries in each list. The default is 1,000.
        #[param(minimum = 1, maximum = 1000)]
        pub limit: Option<u32>,
    }
    TopLinksQuery {
        /// The default is 10.
        #[param(minimum = 1, maximum = 1000)]
        pub limit: Option<u32>,
    }
    ClicksQuery {
        /// Also list visits by bots.
        pub bots: Option<bool>,
        /// `csv` streams every match, without pages.
        #[param(inline)]
        pub format: Option<ClicksFormat>,
        /// The default is 50.
        #[param(minimum = 1, maximum = 1000)]
        pub limit: Option<u32>,
        /// The `nextCursor` of the page before.
        pub cursor: Option<String>,
    }
}

impl Selection {
    fn parse(
        from: Option<&str>,
        to: Option<&str>,
        zone: Option<&str>,
        filters: &[(Dimension, &Option<String>)],
    ) -> Result<Self> {
        let calendar = zone.map(Calendar::of_zone).transpose()?.unwrap_or_default();
        let from = from.map(|text| bound("from", text, &calendar, Some)).transpose()?;
        let to = to.map(|text| bound("to", text, &calendar, |date| date.tomorrow().ok())).transpose()?;
        if from.zip(to).is_some_and(|(from, to)| from >= to) {
            let detail = "The range is empty: `from` must be before `to`";
            return Err(Error::invalid("invalid_range", detail).on("from"));
        }
        let filters = filters.iter().filter_map(|(dimension, value)| Some(filter(*dimension, given(value)?)));
        Ok(Self { from, to, calendar, filters: filters.collect::<Result<_>>()? })
    }

    /// `to`, unless it stands for "never".
    pub fn end(&self) -> Option<Time> {
        self.to.filter(|&to| to < NEVER)
    }

    /// What a series covers, which is never nothing. Open ends are `since` and `now`, or next to the other end.
    pub fn span(&self, since: Time, now: Time) -> (Time, Time) {
        // An imported link can claim to be from the future.
        let since = since.min(now);
        let from = self.from.unwrap_or_else(|| self.end().map_or(since, |to| since.min(Time(to.0 - 1))));
        (from, self.end().unwrap_or(Time(now.max(from).0 + 1)))
    }

    pub fn is_everything(&self) -> bool {
        self.from.is_none() && self.to.is_none() && self.filters.is_empty()
    }
}

fn bound(name: &str, text: &str, calendar: &Calendar, day: fn(Date) -> Option<Date>) -> Result<Time> {
    let time = match text.len() {
        10 => text
            .parse()
            .ok()
            .and_then(|date| day(LAST_DATE.min(date)))
            .and_then(|date| calendar.start_of(date)),
        // The plus of an offset arrives as a space unless the caller escaped it.
        _ => text.parse().or_else(|_| text.replace(' ', "+").parse()).ok(),
    };
    time.ok_or_else(|| {
        let detail = format!(
            "`{name}` must be an RFC 3339 time, such as 2030-01-31T09:00:00Z, or a date, not {text:.64}"
        );
        Error::invalid("invalid_time", detail).on(name)
    })
}

fn filter(dimension: Dimension, value: &str) -> Result<(Dimension, String)> {
    let is = |name: &str| name.eq_ignore_ascii_case(value);
    let refuse = |name: &str, rule: &str| {
        Err(Error::invalid("invalid_filter", format!("`{name}` must be {rule}")).on(name))
    };
    match dimension {
        Dimension::Device if !Device::ALL.into_iter().map(Device::name).any(is) => {
            refuse("device", "desktop, mobile, tablet or unknown")
        }
        Dimension::Country if !is(UNKNOWN) && Country::parse(value.as_bytes()).is_none() => {
            refuse("country", "a two-letter ISO code, such as DE, or unknown")
        }
        // Regions are not recorded, so `de-AT` can only mean `de`.
        Dimension::Language => Ok((dimension, value.split('-').next().unwrap_or(value).to_owned())),
        _ => Ok((dimension, value.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selection(query: &str) -> Result<Selection> {
        serde_urlencoded::from_str::<StatsQuery>(query).unwrap().selection()
    }

    #[test]
    fn dates_are_whole_days_in_the_zone() {
        let chosen = selection("from=2025-06-01&to=2025-06-01&tz=Asia/Kolkata&country=").unwrap();
        assert_eq!(chosen.from.unwrap().to_string(), "2025-05-31T18:30:00Z");
        assert_eq!(chosen.to.unwrap().to_string(), "2025-06-01T18:30:00Z");
        assert!(chosen.filters.is_empty());
    }

    #[test]
    fn an_offset_needs_no_escaping() {
        let chosen = selection("from=2025-06-01T00:00:00+02:00").unwrap();
        assert_eq!(chosen.from.unwrap().to_string(), "2025-05-31T22:00:00Z");
    }

    #[test]
    fn a_refusal_names_its_parameter() {
        for (query, field) in [
            ("tz=Mars/Olympus", "tz"),
            ("tz=../../etc/passwd", "tz"),
            ("from=yesterday", "from"),
            ("to=2025-02-30", "to"),
            ("from=2025-02-02&to=2025-01-01", "from"),
            ("device=fridge", "device"),
            ("country=Germany", "country"),
        ] {
            let error = selection(query).unwrap_err();
            assert_eq!(error.field.as_deref(), Some(field), "{query}");
            assert!(error.detail.contains(&format!("`{field}`")), "{query}: {error}");
        }
    }
}
