//! Container runtimes cut long lines into pieces, and mark each piece but the last.

/// Docker writes the stream after the text, followed by a time and a few labels.
const DOCKER_STREAM: &[u8] = b"\",\"stream\":\"";
const CRI_TIME_BYTES_MAX: usize = 40;

/// Whether `line` is the next piece of `previous`.
pub fn continues(previous: &[u8], line: &[u8]) -> bool {
    partial_stream(previous).is_some_and(|stream| piece(line).is_some_and(|(next, _)| next == stream))
}

/// The stream of a piece that is not its line's last.
pub fn partial_stream(line: &[u8]) -> Option<&[u8]> {
    piece(line).and_then(|(stream, partial)| partial.then_some(stream))
}

/// A line's stream, and whether more of it follows.
fn piece(line: &[u8]) -> Option<(&[u8], bool)> {
    if line.starts_with(b"{\"log\":\"") {
        let end = memchr::memrchr_iter(b',', line)
            .map(|comma| comma - 1)
            .find(|&quote| line[quote..].starts_with(DOCKER_STREAM))?;
        let escapes = |text: &[u8]| text.iter().rev().take_while(|byte| **byte == b'\\').count();
        let ended = line[..end].strip_suffix(b"n").is_some_and(|text| escapes(text) % 2 == 1);
        return Some((line[end + DOCKER_STREAM.len()..].get(..6)?, !ended));
    }
    let space = line.iter().take(CRI_TIME_BYTES_MAX).position(|byte| *byte == b' ')?;
    match line[space + 1..].split_at_checked(6)? {
        (stream @ (b"stdout" | b"stderr"), [b' ', tag @ (b'P' | b'F'), ..]) => Some((stream, *tag == b'P')),
        _ => None,
    }
}
