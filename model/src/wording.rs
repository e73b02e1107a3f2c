//! Helps with messages for people.

/// The first `max` lines, and then what `count_rest` says of how many there were besides.
pub fn first_few(
    mut lines: Vec<String>,
    max: usize,
    count_rest: impl FnOnce(usize) -> String,
) -> Vec<String> {
    if lines.len() > max {
        let more = lines.split_off(max).len();
        lines.push(count_rest(more));
    }
    lines
}
