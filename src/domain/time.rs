//! Instants: whole milliseconds in the store, RFC 3339 in UTC everywhere else.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Error;

/// Milliseconds since 1970-01-01T00:00:00Z.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

const LATEST: i64 = 253_402_300_799_999;
/// People write the end of 9999 for "never". The calendar library stops short of it, so its last two days are
/// read and written as the two before.
const LAST_DAYS: [(&str, &str); 2] = [("9999-12-30", "9999-12-28"), ("9999-12-31", "9999-12-29")];
const SHIFT: i64 = 2 * 86_400_000;

impl Time {
    /// 0000-01-01T00:00:00Z: RFC 3339 can't write anything earlier.
    pub const EARLIEST: Self = Self(-62_167_219_200_000);

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or(if self.0 < 0 {
            Timestamp::MIN
        } else {
            Timestamp::MAX
        })
    }

    #[must_use]
    pub fn plus(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span.as_millis() as i64))
    }

    #[must_use]
    pub fn minus(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(span.as_millis() as i64))
    }
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_millisecond())
    }
}

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let earlier =
            LAST_DAYS.iter().find_map(|(day, earlier)| Some(format!("{earlier}{}", text.strip_prefix(day)?)));
        let shift = if earlier.is_some() { SHIFT } else { 0 };
        match earlier.as_deref().unwrap_or(text).parse::<Timestamp>().map(Self::from) {
            Ok(time) if time >= Self::EARLIEST => Ok(Self((time.0 + shift).min(LATEST))),
            _ => Err(Error::invalid(
                "invalid_time",
                "A time must be RFC 3339 with an offset, such as 2030-01-31T09:00:00Z",
            )),
        }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 <= LATEST - SHIFT {
            return self.timestamp().fmt(out);
        }
        let earlier = Self(self.0.min(LATEST) - SHIFT).timestamp().to_string();
        out.write_str(&LAST_DAYS.iter().fold(earlier, |text, (day, earlier)| text.replace(earlier, day)))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl utoipa::PartialSchema for Time {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::schema::Schema> {
        use utoipa::openapi::schema::{KnownFormat, ObjectBuilder, SchemaFormat, Type};
        let format = SchemaFormat::KnownFormat(KnownFormat::DateTime);
        ObjectBuilder::new().schema_type(Type::String).format(Some(format)).into()
    }
}

impl utoipa::ToSchema for Time {}

/// The zone that a `tz` parameter names.
pub fn time_zone(name: &str) -> super::Result<jiff::tz::TimeZone> {
    jiff::tz::TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        let detail = format!("`tz` must be an IANA time zone, such as Europe/Berlin, not {name:.64}");
        super::Error::invalid("invalid_time_zone", detail).on("tz")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_offset_comes_back_in_utc() {
        let time: Time = "2030-01-31T09:00:00.250+05:30".parse().unwrap();
        assert_eq!(time.to_string(), "2030-01-31T03:30:00.25Z");
        for never in ["9999-12-29T23:59:59Z", "9999-12-30T23:00:00Z", "9999-12-31T23:59:59Z"] {
            assert_eq!(never.parse::<Time>().unwrap().to_string(), never);
        }
    }

    #[test]
    fn a_time_without_an_offset_is_refused() {
        for text in ["2030-01-31T09:00:00", "2030-01-31", "tomorrow", "", "-000001-01-01T00:00:00Z"] {
            assert_eq!(text.parse::<Time>().unwrap_err().code, "invalid_time", "{text}");
        }
    }
}
