//! Dates as shorteners and spreadsheets write them.

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, civil};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{quote, unreadable};
use crate::domain::{Result, Time};

/// How to read 01/02/2030.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    Dmy,
    Mdy,
}

/// What a file's dates leave unsaid.
#[derive(Clone, Debug)]
pub struct Calendar {
    pub zone: TimeZone,
    pub order: Option<DateOrder>,
}

const NAME_THE_ORDER: &str = "say which with dateOrder (--date-order): dmy or mdy";

/// What the dates of a whole file show about their order.
#[derive(Default)]
pub struct Evidence {
    day_first: bool,
    month_first: bool,
    doubtful: Option<(u64, String)>,
}

/// Whether a line of JSON has a text that starts as `1/2/2030` does.
pub fn may_be_in_doubt(json: &[u8]) -> bool {
    json.split(|&byte| byte == b'"').any(|text| {
        let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        matches!((digits, text.get(digits)), (1 | 2, Some(b'/' | b'-' | b'.' | b' ')))
    })
}

impl Evidence {
    pub fn add(&mut self, line: u64, text: &str) {
        // Nearly every date starts with its year, and shows nothing.
        if text.bytes().take(4).all(|byte| byte.is_ascii_digit()) {
            return;
        }
        let Some((first, second)) = Written::parse(text).and_then(|date| date.unordered()) else { return };
        self.day_first |= first > 12 && second <= 12;
        self.month_first |= second > 12 && first <= 12;
        if first != second && first.max(second) <= 12 {
            self.doubtful.get_or_insert_with(|| (line, quote(text)));
        }
    }

    pub fn order(self) -> Result<Option<DateOrder>> {
        match (self.day_first, self.month_first, self.doubtful) {
            (true, false, _) => Ok(Some(DateOrder::Dmy)),
            (false, true, _) => Ok(Some(DateOrder::Mdy)),
            (_, _, None) => Ok(None),
            (_, _, Some((line, date))) => Err(unreadable(format!(
                "The date {date} on line {line} could have its day or its month first: {NAME_THE_ORDER}"
            ))),
        }
    }
}

impl Calendar {
    /// `None` is a way of writing no date. The error completes a sentence about the text.
    pub fn read(&self, text: &str) -> Result<Option<Time>, String> {
        if text == "0" || text.starts_with("0000-00-00") || text.eq_ignore_ascii_case("never") {
            return Ok(None);
        }
        if let Ok(time) = text.parse() {
            return Ok(Some(time));
        }
        let time = match (text.replace(',', ".").parse::<f64>(), Written::parse(text)) {
            (Ok(number), _) => self.numbered(number),
            (_, Some(date)) => date.resolve(self)?,
            _ => None,
        };
        match time {
            Some(time) if time.0 < 0 => Err("is before 1970".into()),
            Some(time) => Ok(Some(time)),
            None => Err("is not a date such as 2030-01-31 09:00".into()),
        }
    }

    /// The ranges don't overlap for any date from 1973 to 2173.
    fn numbered(&self, number: f64) -> Option<Time> {
        let whole = number as i64;
        match whole {
            20_000..100_000 => {
                let since = SignedDuration::from_secs((number * 86_400.0).round() as i64);
                place(civil::date(1899, 12, 30).at(0, 0, 0, 0).checked_add(since).ok()?, &self.zone)
            }
            19_700_101..22_000_000 => place(whole.to_string().parse().ok()?, &self.zone),
            100_000_000..100_000_000_000 => Some(Time((number * 1000.0).round() as i64)),
            100_000_000_000..100_000_000_000_000 => Some(Time(whole)),
            _ => None,
        }
    }
}

fn place(time: DateTime, zone: &TimeZone) -> Option<Time> {
    zone.to_timestamp(time).ok().map(Time::from)
}

/// A date taken apart, with the order of its numbers still open.
struct Written {
    numbers: Vec<i16>,
    named_month: Option<i16>,
    /// Whoever writes dots puts the day first.
    dotted: bool,
    clock: civil::Time,
    offset: Option<Offset>,
}

impl Written {
    fn parse(text: &str) -> Option<Self> {
        const MONTHS: [&str; 12] =
            ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
        const IGNORED: [&str; 12] =
            ["mon", "tue", "wed", "thu", "fri", "sat", "sun", "t", "at", "st", "nd", "rd"];
        // JavaScript adds the zone's name in brackets.
        let text = text.split('(').next().filter(|text| text.len() < 100)?.to_lowercase();
        let (date, clock, after) = split_clock(&text)?;
        let (clock, offset) = finish_clock(clock, after)?;
        let mut written =
            Self { numbers: Vec::new(), named_month: None, dotted: date.contains('.'), clock, offset };
        for digits in date.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()) {
            written.numbers.push(digits.parse().ok()?);
        }
        for word in date.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()) {
            let stem = word.get(..3).unwrap_or(word);
            match MONTHS.iter().position(|&month| month == stem) {
                Some(at) => written.named_month = Some(at as i16 + 1),
                None if IGNORED.contains(&stem) || matches!(word, "th" | "年" | "月" | "日") => {}
                None => return None,
            }
        }
        Some(written)
    }

    /// The first two numbers, if the spelling doesn't say which is the day.
    fn unordered(&self) -> Option<(i16, i16)> {
        match self.numbers[..] {
            [first, second, _] if first <= 31 && !self.dotted && self.named_month.is_none() => {
                Some((first, second))
            }
            _ => None,
        }
    }

    fn resolve(self, calendar: &Calendar) -> Result<Option<Time>, String> {
        let month_first = match (self.unordered(), calendar.order) {
            (Some((first, second)), None) if first != second && first.max(second) <= 12 => {
                return Err(format!("could have its day or its month first: {NAME_THE_ORDER}"));
            }
            (Some((_, second)), None) => second > 12,
            (_, order) => order == Some(DateOrder::Mdy) && !self.dotted,
        };
        let (year, month, day) = match (&self.numbers[..], self.named_month) {
            (&[year, day], Some(month)) if year > 31 => (year, month, day),
            (&[day, year], Some(month)) => (year, month, day),
            (&[year, month, day], None) if year > 31 => (year, month, day),
            (&[month, day, year], None) if month_first => (year, month, day),
            (&[day, month, year], None) => (year, month, day),
            _ => return Ok(None),
        };
        let year = match year {
            0..70 => year + 2000,
            70..100 => year + 1900,
            _ => year,
        };
        let zone = self.offset.map_or_else(|| calendar.zone.clone(), TimeZone::fixed);
        let date = || civil::Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok();
        Ok(date().and_then(|date| place(date.to_datetime(self.clock), &zone)))
    }
}

/// Cuts a text into what comes before its time of day, that time, and what follows.
fn split_clock(text: &str) -> Option<(&str, civil::Time, &str)> {
    let Some(colon) = text.find(':') else { return Some((text, civil::Time::midnight(), "")) };
    let date = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
    let rest = &text[date.len()..];
    let (clock, after) = rest
        .split_at(rest.find(|c: char| !c.is_ascii_digit() && !matches!(c, ':' | '.')).unwrap_or(rest.len()));
    let padding = if colon - date.len() == 1 { "0" } else { "" };
    Some((date, format!("{padding}{clock}").parse().ok()?, after))
}

/// Applies what follows a time of day: the half of the day, and an offset.
fn finish_clock(mut clock: civil::Time, after: &str) -> Option<(civil::Time, Option<Offset>)> {
    let mut after = after.trim();
    for (half, hours) in [("am", 0), ("pm", 12)] {
        if let Some(rest) = after.strip_prefix(half) {
            clock = clock.with().hour(clock.hour() % 12 + hours).build().ok()?;
            after = rest.trim();
        }
    }
    if after.is_empty() {
        return Some((clock, None));
    }
    let digits = after.trim_matches(|c: char| "utcgmz ".contains(c)).replace(':', "");
    let number: i32 = if digits.is_empty() { 0 } else { digits.parse().ok()? };
    let minutes = if digits.len() <= 3 { number * 60 } else { number / 100 * 60 + number % 100 };
    let signed = matches!(after, "z" | "utc" | "gmt") || digits.starts_with(['+', '-']);
    Some((clock, Some(Offset::from_seconds(minutes.checked_mul(60)?).ok().filter(|_| signed)?)))
}
