//! The formats that inputs are held to. Servers take more than RFC 3339, so any usual ISO spelling passes.

/// A format that is checked.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Date,
    DateTime,
    Uuid,
}

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "date" => Some(Self::Date),
            "date-time" => Some(Self::DateTime),
            "uuid" => Some(Self::Uuid),
            _ => None,
        }
    }

    #[cfg(feature = "validate")]
    pub fn example(self) -> &'static str {
        match self {
            Self::Date => "a date such as 2026-01-31",
            Self::DateTime => "a date and time such as 2026-01-31T09:30:00Z",
            Self::Uuid => "a UUID such as 3fa85f64-5717-4562-b3fc-2c963f66afa6",
        }
    }

    /// An empty text passes, as many services clear a field with it.
    pub fn takes(self, text: &str) -> bool {
        match self {
            _ if text.is_empty() => true,
            Self::Date | Self::DateTime => is_time(text),
            Self::Uuid => is_uuid(text),
        }
    }
}

fn is_uuid(text: &str) -> bool {
    let bare = text
        .trim_start_matches("urn:uuid:")
        .trim_matches(['{', '}']);
    let digits = bare.bytes().filter(u8::is_ascii_hexdigit).count();
    digits == 32
        && bare
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// A day of the calendar, with or without a time of day and an offset.
fn is_time(text: &str) -> bool {
    let (day, clock) = text.split_once(['T', 't', ' ']).unwrap_or((text, "00"));
    let (clock, zone) = clock.split_at(
        clock
            .find(['Z', 'z', '+', '-', ' ', '['])
            .unwrap_or(clock.len()),
    );
    let (clock, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, "0"));
    is_day(day) && is_clock(clock) && is_digits(fraction) && is_zone(zone)
}

fn is_day(text: &str) -> bool {
    let is_extended = matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _]);
    let digits = if is_extended {
        text.replace('-', "")
    } else {
        text.to_owned()
    };
    let Some([century, year, month, day]) =
        pairs(&digits).and_then(|pairs| <[u32; 4]>::try_from(pairs).ok())
    else {
        return false;
    };
    let is_leap_year = if year == 0 {
        century % 4 == 0
    } else {
        year % 4 == 0
    };
    let days = match month {
        2 => 28 + u32::from(is_leap_year),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => 0,
    };
    (1..=days).contains(&day)
}

fn is_clock(text: &str) -> bool {
    let parts = pairs(&text.replace(':', "")).unwrap_or_default();
    matches!(
        parts[..],
        [0..=24] | [0..=24, 0..=59] | [0..=24, 0..=59, 0..=60]
    )
}

/// `Z`, `UTC` or an offset. The name of a zone may follow in brackets.
fn is_zone(text: &str) -> bool {
    let offset = text.split('[').next().unwrap_or_default().trim();
    match offset.strip_prefix(['+', '-']) {
        Some(clock) => is_clock(clock),
        None => ["", "Z", "z", "UTC", "GMT"].contains(&offset),
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The numbers of two digits that the text consists of.
fn pairs(text: &str) -> Option<Vec<u32>> {
    if !is_digits(text) || text.len() > 8 || !text.len().is_multiple_of(2) {
        return None;
    }
    (0..text.len())
        .step_by(2)
        .map(|start| text[start..start + 2].parse().ok())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::Format;

    #[test]
    fn the_usual_spellings_pass_and_other_texts_do_not() {
        let times = [
            "2026-01-31",
            "20260131",
            "2024-02-29T23:59:60.123456789Z",
            "2026-01-31 09:30",
            "2026-01-31t09:30:00+0530",
            "20260131T093000Z",
            "2026-01-31T09:30:00-08:00[America/Los_Angeles]",
            "2026-01-31 09:30:00 UTC",
        ];
        for text in times {
            assert!(Format::DateTime.takes(text), "{text}");
        }
        for text in [
            "next Tuesday",
            "2026-02-29",
            "31/01/2026",
            "2026-13-01",
            "2026-01-31T25:00",
            "2026-01-31T",
            "é",
        ] {
            assert!(!Format::Date.takes(text), "{text}");
        }
        assert!(Format::Uuid.takes("3FA85F6457174562B3FC2C963F66AFA6"));
        assert!(!Format::Uuid.takes("3fa85f64-5717-4562-b3fc-2c963f66afa"));
    }
}
