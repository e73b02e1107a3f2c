//! A path with its ids as `*`: `/api/orders/*`.

const EXTENSION_BYTES_MAX: usize = 5;

pub fn write(path: &[u8], out: &mut Vec<u8>) {
    let path = &path[..memchr::memchr2(b'?', b'#', path).unwrap_or(path.len())];
    let mut start = 0;
    let mut copied = 0;
    for end in memchr::memchr_iter(b'/', path).chain([path.len()]) {
        let (stem, extension) = split_extension(&path[start..end]);
        if is_id(stem) {
            out.extend_from_slice(&path[copied..start]);
            out.push(b'*');
            copied = if stem.contains(&b'@') { end } else { end - extension.len() };
        }
        start = end + 1;
    }
    out.extend_from_slice(&path[copied..]);
}

#[inline]
fn split_extension(segment: &[u8]) -> (&[u8], &[u8]) {
    let len = segment.iter().rev().take(EXTENSION_BYTES_MAX + 1).position(|&byte| byte == b'.');
    let len = len.filter(|&len| len > 0 && segment[segment.len() - len].is_ascii_alphabetic());
    segment.split_at(segment.len() - len.map_or(0, |len| len + 1))
}

/// Numbers, hashes, UUIDs, addresses, and the likes of `ord_8f3a2b` and `SKU-17`. Not `v2`, `oauth2`, `sha256` or `i18n`.
pub fn is_id(text: &[u8]) -> bool {
    let digits = text.iter().filter(|byte| byte.is_ascii_digit()).count();
    let is_hex = || text.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-');
    if digits == 0 {
        return (text.len() >= 8 && is_hex()) || matches!(text, [_, rest @ ..] if rest.contains(&b'@'));
    }
    let number_count = || {
        text.chunk_by(|one, other| one.is_ascii_digit() == other.is_ascii_digit())
            .filter(|run| run[0].is_ascii_digit())
            .count()
    };
    let ends_in_number = || {
        text.rsplit(|byte| b"-_:".contains(byte))
            .next()
            .is_some_and(|word| word.iter().all(u8::is_ascii_digit))
    };
    digits >= 4
        || ends_in_number()
        || (text.len() >= 6 && (is_hex() || number_count() >= 2))
        || (text.len() >= 16 && text.iter().all(u8::is_ascii_alphanumeric))
        || text.contains(&b'@')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_become_stars_and_names_stay() {
        let check = |path: &str, expected: &str| {
            let mut route = Vec::new();
            write(path.as_bytes(), &mut route);
            assert_eq!(String::from_utf8(route).unwrap(), expected);
        };
        check("/api/v2/orders/17/items/", "/api/v2/orders/*/items/");
        check("/u/550e8400-e29b-41d4-a716-446655440000?x=1", "/u/*");
        check("/c/3fa9bc/deadbeef/ord_8f3a2b/SKU-17/01ARZNDEKTSVRRFFQGFAV", "/c/*/*/*/*/*");
        check("/img/123.jpg", "/img/*.jpg");
        check("/users/ann@example.com/mail", "/users/*/mail");
        for path in
            ["/", "", "/oauth2/s3/sha256/i18n/v1.2", "/favicon.ico", "/a.mp4", "/@ann/feed", "/日本語"]
        {
            check(path, path);
        }
    }
}
