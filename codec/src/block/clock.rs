//! The time of day in an event's text. The event's own time is stored anyway, so the text need not be.

use std::ops::Range;

use logweir_model::envelope;

/// How far into an event a clock is looked for.
const SEARCH_BYTES_MAX: usize = 250;
const DIGITS_MAX: u8 = 6;
const DAY_MINUTES: u32 = 24 * 60;

/// How to write a time as `10:11:12`, `10:11:12.345` or `10:11:12,345678`, or as an envelope has it.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct TimeLayout {
    minutes_ahead: u16,
    /// Of the fraction.
    digits: u8,
    comma: bool,
}

impl TimeLayout {
    const OF_ENVELOPE: TimeLayout = TimeLayout { minutes_ahead: 0, digits: DIGITS_MAX + 1, comma: false };

    /// The first place in `text` that shows `time_us`, in any zone.
    #[inline]
    pub fn find(text: &[u8], time_us: i64) -> Option<(Range<usize>, TimeLayout)> {
        if let [envelope::START, rest @ ..] = text
            && let Some((digits, [b' ' | b'\t', ..])) = rest.split_first_chunk()
            && envelope::time_digits(time_us) == Some(*digits)
        {
            return Some((1..1 + digits.len(), TimeLayout::OF_ENVELOPE));
        }
        memchr::memchr_iter(b':', &text[..text.len().min(SEARCH_BYTES_MAX)]).find_map(|colon| {
            let start = colon.checked_sub(2)?;
            let [h1, h2, b':', m1, m2, b':', _, _, ref rest @ ..] = text[start..] else { return None };
            if start > 0 && text[start - 1].is_ascii_digit() {
                return None;
            }
            let pair = |high: u8, low: u8| u32::from(high & 15) * 10 + u32::from(low & 15);
            let shown = pair(h1, h2) * 60 + pair(m1, m2);
            let minutes_ahead = ((shown + DAY_MINUTES - second_of_day(time_us) / 60) % DAY_MINUTES) as u16;
            let fraction = if let [b'.' | b',', fraction @ ..] = rest { fraction } else { &[] };
            let digits =
                fraction.iter().take(DIGITS_MAX.into()).take_while(|byte| byte.is_ascii_digit()).count();
            let clock =
                TimeLayout { minutes_ahead, digits: digits as u8, comma: digits > 0 && rest[0] == b',' };
            let place = start..start + clock.len();
            (text[place.clone()] == clock.show(time_us)[..place.len()]).then_some((place, clock))
        })
    }

    #[inline]
    pub fn len(self) -> usize {
        if self.digits == 0 { 8 } else { 9 + usize::from(self.digits) }
    }

    /// The text is the first [`TimeLayout::len`] bytes.
    #[inline]
    pub fn show(self, time_us: i64) -> [u8; 16] {
        if self == TimeLayout::OF_ENVELOPE {
            return envelope::time_digits(time_us).unwrap_or_default();
        }
        let second = (second_of_day(time_us) + u32::from(self.minutes_ahead) * 60) % (DAY_MINUTES * 60);
        let mut text = *b"00:00:00.000000 ";
        let mut pair = |at: usize, number: u32| {
            text[at] += (number / 10) as u8;
            text[at + 1] += (number % 10) as u8;
        };
        pair(0, second / 3600);
        pair(3, second / 60 % 60);
        pair(6, second % 60);
        if self.digits > 0 {
            let micros = time_us.rem_euclid(1_000_000) as u32;
            pair(9, micros / 10_000);
            pair(11, micros / 100 % 100);
            pair(13, micros % 100);
            text[8] = if self.comma { b',' } else { b'.' };
        }
        text
    }

    /// Minutes ahead of UTC in bits 0 to 10, digits of the fraction in 11 to 13, and the comma in 14. An envelope's
    /// has 7 for its digits.
    pub fn to_bits(self) -> u16 {
        self.minutes_ahead | u16::from(self.digits) << 11 | u16::from(self.comma) << 14
    }

    pub fn from_bits(bits: u16) -> Option<TimeLayout> {
        let clock = TimeLayout {
            minutes_ahead: bits & 0x7ff,
            digits: (bits >> 11 & 7) as u8,
            comma: bits >> 14 != 0,
        };
        (clock.digits <= DIGITS_MAX || clock == TimeLayout::OF_ENVELOPE).then_some(clock)
    }
}

/// Widens a clock's place by a date before it, as in `2025-03-11T` or `11/Mar/2025:`, and by an offset after it.
#[inline]
pub fn with_date_and_zone(text: &[u8], clock: Range<usize>) -> Range<usize> {
    let date_len = match text[..clock.start] {
        [.., b'1' | b'2', _, _, _, b'-' | b'/', _, _, b'-' | b'/', _, _, b' ' | b'T'] => 11,
        [.., _, _, b'/', _, _, _, b'/', b'1' | b'2', _, _, _, b':'] => 12,
        _ => 0,
    };
    let zone_len = match text[clock.end..] {
        [b' ', b'+' | b'-', b'0' | b'1', _, _, b'0' | b'5', ..]
        | [b'+' | b'-', b'0' | b'1', _, b':', _, _, ..] => 6,
        _ => 0,
    };
    clock.start - date_len..clock.end + zone_len
}

#[inline]
fn second_of_day(time_us: i64) -> u32 {
    (time_us.rem_euclid(86_400_000_000) / 1_000_000) as u32
}
