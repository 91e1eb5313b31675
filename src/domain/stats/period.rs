//! Hours, days and months as the clocks of one time zone show them.

use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Point;
use crate::domain::{Error, Result, Time, time_zone};

const HOUR: i64 = 3_600_000;
const MOST_PERIODS: i64 = 50_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Interval {
    Hour,
    #[default]
    Day,
    Month,
}

#[derive(Clone, Debug)]
pub struct Calendar(TimeZone);

impl Interval {
    /// The interval asked for if its series is of a sensible length; by default days, or months past two years.
    pub fn choose(asked: Option<Self>, from: Time, to: Time) -> Result<Self> {
        let hours = (to.0 - from.0) / HOUR;
        let interval = asked.unwrap_or(if hours > 24 * 731 { Self::Month } else { Self::Day });
        let periods = hours / [1, 24, 730][interval as usize];
        if periods > MOST_PERIODS {
            let detail = format!(
                "The range from `from` to `to` has about {periods} periods of this `interval`, and a series may \
                 have {MOST_PERIODS}: narrow the range or choose a longer interval"
            );
            return Err(Error::invalid("invalid_range", detail).on("interval"));
        }
        Ok(interval)
    }
}

impl Default for Calendar {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl Calendar {
    pub fn of_zone(name: &str) -> Result<Self> {
        time_zone(name).map(Self)
    }

    /// The first instant of `date`, which is not midnight where clocks skip that.
    pub fn start_of(&self, date: Date) -> Option<Time> {
        self.0.to_timestamp(date.into()).ok().map(Time::from)
    }

    /// Every period that overlaps `from..to`, holding the `totals` (in order of time) that fall in it.
    pub fn series(&self, interval: Interval, from: Time, to: Time, totals: &[Point]) -> Vec<Point> {
        let mut series = Vec::new();
        let mut totals = totals.iter().peekable();
        let mut start = self.floor(interval, from).filter(|_| from < to);
        while let Some(at) = start.filter(|&at| at < to) {
            start = self.next(interval, at).filter(|&next| next > at);
            let within =
                std::iter::from_fn(|| totals.next_if(|total| start.is_none_or(|end| total.at < end)));
            series.push(Point { at: at.max(Time::EARLIEST), clicks: within.map(|total| total.clicks).sum() });
        }
        series
    }

    fn floor(&self, interval: Interval, time: Time) -> Option<Time> {
        match interval {
            Interval::Hour => Some(Time(time.0 - self.past_the_hour(time))),
            Interval::Day => self.start_of(self.date(time)),
            Interval::Month => self.start_of(self.date(time).first_of_month()),
        }
    }

    fn next(&self, interval: Interval, start: Time) -> Option<Time> {
        match interval {
            Interval::Hour => Some(Time(start.0 + HOUR - self.past_the_hour(start))),
            Interval::Day => self.start_of(self.date(start).tomorrow().ok()?),
            Interval::Month => self.start_of(self.date(start).first_of_month().checked_add(1.month()).ok()?),
        }
    }

    fn date(&self, time: Time) -> Date {
        self.0.to_datetime(time.timestamp()).date()
    }

    fn past_the_hour(&self, time: Time) -> i64 {
        let offset = i64::from(self.0.to_offset(time.timestamp()).seconds()) * 1000;
        (time.0 + offset).rem_euclid(HOUR)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starts(zone: &str, interval: Interval, from: &str, to: &str) -> Vec<String> {
        let series = Calendar::of_zone(zone).unwrap().series(
            interval,
            from.parse().unwrap(),
            to.parse().unwrap(),
            &[],
        );
        series.iter().map(|point| point.at.to_string()).collect()
    }

    #[test]
    fn a_day_is_23_hours_when_clocks_go_forward() {
        assert_eq!(
            starts("Europe/Berlin", Interval::Day, "2025-03-29T12:00:00Z", "2025-03-31T12:00:00Z"),
            ["2025-03-28T23:00:00Z", "2025-03-29T23:00:00Z", "2025-03-30T22:00:00Z"]
        );
    }

    #[test]
    fn the_repeated_hour_is_a_period_of_its_own() {
        let hours = starts(
            "America/New_York",
            Interval::Hour,
            "2025-11-02T00:00:00-04:00",
            "2025-11-03T00:00:00-05:00",
        );
        assert_eq!(hours.len(), 25);
    }

    #[test]
    fn periods_follow_offsets_that_are_not_whole_hours() {
        assert_eq!(
            starts("Asia/Kathmandu", Interval::Hour, "2025-01-01T00:00:00Z", "2025-01-01T01:00:00Z"),
            ["2024-12-31T23:15:00Z", "2025-01-01T00:15:00Z"]
        );
        assert_eq!(
            starts("Asia/Kolkata", Interval::Month, "2024-01-31T19:00:00Z", "2024-03-01T00:00:00Z"),
            ["2024-01-31T18:30:00Z", "2024-02-29T18:30:00Z"]
        );
        // Lord Howe Island moves its clocks by half an hour.
        assert_eq!(
            starts("Australia/Lord_Howe", Interval::Hour, "2025-10-04T14:30:00Z", "2025-10-04T17:00:00Z"),
            ["2025-10-04T14:30:00Z", "2025-10-04T15:30:00Z", "2025-10-04T16:00:00Z"]
        );
    }

    #[test]
    fn a_day_without_a_midnight_starts_when_its_clocks_do() {
        assert_eq!(
            starts("America/Santiago", Interval::Day, "2025-09-07T12:00:00Z", "2025-09-08T12:00:00Z"),
            ["2025-09-07T04:00:00Z", "2025-09-08T03:00:00Z"]
        );
    }
}
