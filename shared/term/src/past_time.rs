//! A time in the past, as people type it.

use std::str::FromStr;

use ddc_core::{Error, Result};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, civil};

#[derive(Debug, Clone, Copy)]
pub struct PastTime(pub Timestamp);

impl FromStr for PastTime {
    type Err = Error;

    /// A date or a time with no offset is local. A length of time counts back from now.
    fn from_str(text: &str) -> Result<Self> {
        if text.trim().strip_suffix('M').is_some_and(|number| number.trim().parse::<f64>().is_ok()) {
            return Err(
                Error::input(format!("`{text}` could be minutes or months")).hint("write `min` or `mo`")
            );
        }
        let (now, lower) =
            (Timestamp::now().to_zoned_datetime(TimeZone::system()), text.trim().to_lowercase());
        let exact = || lower.parse().ok();
        let local = || {
            Some(
                lower
                    .replace('/', "-")
                    .parse::<civil::DateTime>()
                    .ok()?
                    .to_zoned_datetime(TimeZone::system())
                    .ok()?
                    .timestamp(),
            )
        };
        let relative = || {
            let zoned = match lower.as_str() {
                "today" => now.start_of_day(),
                "yesterday" => now.yesterday().and_then(|day| day.start_of_day()),
                length => length.parse::<Span>().and_then(|span| now.checked_sub(span.abs())),
            };
            Some(zoned.ok()?.timestamp())
        };
        let time = exact().or_else(local).or_else(relative);
        time.map(Self).ok_or_else(|| {
            Error::input(format!("`{text}` is not a time"))
                .hint("write, for example, 2h, 30d, today, 2027-01-31 or 2027-01-31T09:00Z")
        })
    }
}
