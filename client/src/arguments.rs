//! Lets a query word start with `-`, which an argument parser would take for an option.

use std::ffi::OsString;

const QUERY_COMMANDS: [&str; 7] = ["tail", "search", "stats", "download", "fields", "patterns", "contrast"];

/// The program's arguments, ready for the parser: a negation such as `-healthz` gets a space in front.
///
/// The parser's own way to allow hyphens would also swallow every option after the first query word.
pub fn protect_negations(arguments: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments: Vec<OsString> = arguments.into_iter().collect();
    let mut command = 1;
    while let Some(option) = arguments.get(command).filter(|word| word.as_encoded_bytes().starts_with(b"-")) {
        command += if option == "--data" { 2 } else { 1 };
    }
    if arguments.get(command).is_some_and(|name| QUERY_COMMANDS.iter().any(|known| name == known)) {
        for argument in arguments[command..].iter_mut().take_while(|argument| *argument != "--") {
            if let Some(word) = argument.to_str().filter(|word| is_negation(word)) {
                *argument = format!(" {word}").into();
            }
        }
    }
    arguments
}

/// The short options of the query commands are `-h`, `-f` or `-F`, `-n N` and `-C N`.
fn is_negation(word: &str) -> bool {
    let Some(rest) = word.strip_prefix('-') else { return false };
    let letters = rest.trim_end_matches(|c: char| c.is_ascii_digit());
    let takes_number = matches!(letters.trim_end_matches('='), "n" | "fn" | "C");
    !(takes_number || matches!(rest, "" | "h" | "f" | "F") || rest.starts_with('-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(given: &str, expected: &str) {
        let words = protect_negations(given.split('|').map(OsString::from));
        assert_eq!(words.join("|".as_ref()), expected);
    }

    #[test]
    fn negations_are_told_from_options() {
        check("x|search|a|-healthz|-C2|-404|--json", "x|search|a| -healthz|-C2| -404|--json");
        check(
            "x|--data|tail|tail|a|-fn|5|-n=5|-f|-F|-nginx|-foo",
            "x|--data|tail|tail|a|-fn|5|-n=5|-f|-F| -nginx| -foo",
        );
        check("x|stats|a|-status=200|--|-f", "x|stats|a| -status=200|--|-f");
    }

    #[test]
    fn other_commands_are_left_alone() {
        for line in ["x", "x|--data", "x|archive|search|-ofile", "x|import|a|-"] {
            check(line, line);
        }
    }
}
