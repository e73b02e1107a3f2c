//! Durations and sizes as programs write them: `500ms`, `1m30.5s`, `3 MB`.

const SECOND_NS: u128 = 1_000_000_000;
/// A unit of size counts as so many nanoseconds, so that both kinds are scaled alike.
const BYTE: u128 = SECOND_NS;
const DIGITS_MAX: usize = 15;
const DECIMALS: u32 = 9;
const PIECES_MAX: usize = 4;

fn time_unit(name: &str) -> Option<u128> {
    Some(match name {
        "ns" => 1,
        "us" | "µs" | "μs" => 1000,
        "ms" | "msec" => 1_000_000,
        "s" | "sec" | "secs" | "second" | "seconds" => SECOND_NS,
        "m" | "min" | "minute" | "minutes" => 60 * SECOND_NS,
        "h" | "hour" | "hours" => 3600 * SECOND_NS,
        "d" | "day" | "days" => 86_400 * SECOND_NS,
        _ => return None,
    })
}

fn size_unit(name: &str) -> Option<u128> {
    let power = || "kmgt".find(name.chars().next()?.to_ascii_lowercase()).map(|index| index as u32 + 1);
    match name.get(1..)? {
        _ if name == "B" || name == "bytes" => Some(BYTE),
        rest if rest.eq_ignore_ascii_case("b") => Some(BYTE * 1000u128.pow(power()?)),
        rest if rest.eq_ignore_ascii_case("ib") => Some(BYTE * 1024u128.pow(power()?)),
        _ => None,
    }
}

/// A duration in seconds, or a size in bytes. `None` for a number without a unit.
pub fn quantity(text: &[u8]) -> Option<f64> {
    if !matches!(text.first(), Some(b'0'..=b'9' | b'-')) {
        return None;
    }
    let text = str::from_utf8(text).ok()?;
    let (sign, mut rest) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
    let mut total = 0u128;
    for piece in 0..PIECES_MAX {
        let (number, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let unit;
        (unit, rest) = after.split_at(after.find(|c: char| c.is_ascii_digit()).unwrap_or(after.len()));
        let is_alone = piece == 0 && rest.is_empty();
        let scale = time_unit(unit.trim()).or_else(|| size_unit(unit.trim()).filter(|_| is_alone))?;
        total = total.checked_add(billionths(number)?.checked_mul(scale)?)?;
        if rest.is_empty() {
            return Some(sign * exactly_divided(total, SECOND_NS * 10u128.pow(DECIMALS)));
        }
    }
    None
}

fn billionths(number: &str) -> Option<u128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
    let fraction = &fraction[..fraction.len().min(DECIMALS as usize)];
    let whole: u128 = whole.parse().ok().filter(|_| whole.len() <= DIGITS_MAX)?;
    Some(
        whole * 10u128.pow(DECIMALS)
            + fraction.parse::<u128>().ok()? * 10u128.pow(DECIMALS - fraction.len() as u32),
    )
}

/// Rounds once, so that `1.1ms` equals `0.0011`.
fn exactly_divided(mut number: u128, mut power_of_ten: u128) -> f64 {
    for step in [1_000_000_000, 1000, 10] {
        while power_of_ten >= step && number.is_multiple_of(step) {
            number /= step;
            power_of_ten /= step;
        }
    }
    number as f64 / power_of_ten as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_count_in_seconds_and_sizes_in_bytes() {
        let cases = [
            ("500ms", 0.5),
            ("1.1ms", 0.0011),
            ("12 ms", 0.012),
            ("7µs", 7e-6),
            ("1h2m3.5s", 3723.5),
            ("-2s", -2.0),
            ("0s", 0.0),
            ("3MB", 3e6),
            ("1.5 KiB", 1536.0),
            ("2gb", 2e9),
            ("10B", 10.0),
        ];
        for (text, expected) in cases {
            assert_eq!(quantity(text.as_bytes()), Some(expected), "{text}");
        }
        for text in
            ["", "-", "5", "ms", "5M", "12b", "1.2.3s", "1.s", "3MB4s", "1s2", "9é", "1e3s", "1s1s1s1s1s"]
        {
            assert_eq!(quantity(text.as_bytes()), None, "{text}");
        }
    }
}
