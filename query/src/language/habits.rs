//! Finds the syntax of other tools in a query. It is valid here too, but means something else.

use super::syntax::{Operator, Placed, Tree, Written, is_name};

const HABITS_MAX: usize = 32;
const OPERATORS: [&str; 11] = ["==", "=~", "!=", "!~", ">=", "<=", "=", "~", ">", "<", ":"];

#[derive(Clone, Debug, PartialEq)]
pub enum Habit {
    /// A warning.
    Sure(String),
    /// A warning that holds if events have a field of this name. `db:5432` is text that people do look for.
    IfField { name: String, warning: String },
    /// A word, which is a slip if it is a log's name.
    Word(String),
}

pub fn find(tree: &Tree<Placed>) -> Vec<Habit> {
    let (terms, negations): (Vec<_>, Vec<_>) =
        tree.leaves().into_iter().map(|((written, _), is_negated)| (written, is_negated)).unzip();
    let word = |place: usize| match terms.get(place) {
        Some(Written::Text { text, quoted: false }) => Some(text.as_str()),
        _ => None,
    };
    let mut habits = Vec::new();
    for (place, term) in terms.iter().enumerate() {
        let habit = match term {
            Written::Text { text, quoted: false } => {
                let next = terms.get(place + 1).map(|next| match next {
                    Written::Text { text, .. } | Written::Regex(text) => text.as_str(),
                    Written::Field { name, .. } => name,
                });
                of_word(place.checked_sub(1).and_then(word), text, next, negations[place])
            }
            Written::Field { name, operator, value, quoted: false } => {
                of_field(name, *operator, value, negations[place])
            }
            _ => None,
        };
        habits.extend(habit.filter(|habit| !habits.contains(habit)));
        // What follows a pipe is in another language altogether.
        if word(place).is_some_and(is_pipe) {
            break;
        }
    }
    habits.sort_by_key(|habit| matches!(habit, Habit::Word(_)));
    habits.truncate(HABITS_MAX);
    habits
}

fn is_pipe(word: &str) -> bool {
    word.starts_with('|') && !word.starts_with("||")
}

fn as_text(written: &str, cure: &str) -> String {
    format!("`{written}` is looked for as text; {cure}")
}

fn of_word(previous: Option<&str>, word: &str, next: Option<&str>, is_negated: bool) -> Option<Habit> {
    let sure = |cure: &str| Some(Habit::Sure(as_text(word, cure)));
    let if_field = |name: &str, written: &str, spelling: String| {
        let warning =
            as_text(written, &format!("to test the field, write {}", negated_if(is_negated, spelling)));
        Some(Habit::IfField { name: name.into(), warning })
    };
    let name_before = previous.filter(|name| is_name(name));
    let operator = OPERATORS.into_iter().find(|operator| word.starts_with(operator));
    match (word, name_before.zip(operator), next) {
        ("|=" | "|~", ..) => sure("write the \"phrase\" or the /regex/ alone"),
        _ if is_pipe(word) => {
            sure("a query has no pipes. To count, use `logweir stats LOG QUERY --by FIELD`")
        }
        _ if word.contains("&&") => sure("write a space between terms that must all hold"),
        _ if word.contains("||") => sure("write `or` between terms of which one must hold"),
        ("NOT", _, Some(next)) => sure(&format!("to leave something out, write -{next}")),
        ("in" | "IN", _, Some(list)) if list.contains(',') => {
            let name = name_before?;
            if_field(name, &format!("{name} {word}"), format!("({name}=A or {name}=B)"))
        }
        (_, Some((name, operator)), _) => {
            let value = Some(&word[operator.len()..]).filter(|value| !value.is_empty());
            let written = format!(
                "{name} {word}{}",
                next.filter(|_| value.is_none()).map_or(String::new(), |next| format!(" {next}"))
            );
            let cure = format!(
                "put a phrase in double quotes, or to test a field leave out the spaces: {}",
                spelling(name, operator, value.or(next)?)
            );
            Some(Habit::Sure(as_text(&written, &cure)))
        }
        _ if word.strip_prefix('\'').is_some_and(|rest| rest.starts_with(char::is_alphanumeric)) => {
            sure("a phrase stands in double quotes")
        }
        _ if word.starts_with('{') && word.contains('=') => {
            sure("name the log before the query, and write tests without braces: @label.env=prod level=error")
        }
        _ if word.strip_prefix('!').is_some_and(|rest| rest.starts_with(char::is_alphabetic)) => {
            sure(&format!("to leave something out, write -{}", &word[1..]))
        }
        _ => match word.split_once(':').filter(|(name, _)| is_name(name)) {
            Some((name, "")) => if_field(name, word, spelling(name, "=", next?)),
            Some((name, value)) => {
                let operator =
                    OPERATORS.into_iter().find(|operator| value.starts_with(operator)).unwrap_or("");
                if_field(name, word, spelling(name, operator, &value[operator.len()..]))
            }
            None => Some(Habit::Word(word.into())),
        },
    }
}

fn negated_if(is_negated: bool, spelling: String) -> String {
    match (is_negated, spelling.contains(' ') && !spelling.starts_with('(')) {
        (false, _) => spelling,
        (true, false) => format!("-{spelling}"),
        (true, true) => format!("-({spelling})"),
    }
}

/// A number without a unit is taken as it stands, and a duration counts in seconds.
fn of_comparison(name: &str, value: &str) -> Option<Habit> {
    let unit =
        name.rsplit(['_', '.']).next().filter(|unit| ["ms", "us", "ns", "millis", "micros"].contains(unit));
    let unit = unit.or(name.ends_with("Ms").then_some("ms"))?;
    let seconds = logweir_parsers::quantity(value.as_bytes())?;
    Some(Habit::Sure(format!(
        "`{value}` counts as {seconds}, in seconds; if the values of `{name}` are bare {unit}, leave out the unit"
    )))
}

fn of_field(name: &str, operator: Operator, value: &str, is_negated: bool) -> Option<Habit> {
    match operator {
        Operator::Equal => {}
        Operator::Matches => return None,
        _ => return of_comparison(name, value),
    }
    let cure = match value.as_bytes() {
        _ if value.contains("&&") => "write a space between terms that must all hold".into(),
        _ if value.contains("||") => "write `or` between terms of which one must hold".into(),
        [_, .., b',' | b';'] => "write only a space between terms".into(),
        _ if name == "route" && value.split('/').any(|segment| segment.starts_with([':', '{'])) => {
            "a route has * for each id".into()
        }
        _ if name == "path" && value.contains('?') => {
            "in an access log, what follows the ? is the field `query`".into()
        }
        [b'~', ..] => format!("for a regex, write {name}{value}"),
        [sign @ (b'>' | b'<'), ..] => format!("write {name}{}={}", *sign as char, &value[1..]),
        [b'\'', .., b'\''] => format!("write {name}=\"{}\"", &value[1..value.len() - 1]),
        _ => Some(spelling(name, "=", value))
            .filter(|spelling| *spelling != format!("{name}={value}"))
            .map(|spelling| format!("write {}", negated_if(is_negated, spelling)))?,
    };
    Some(Habit::Sure(format!(
        "`{name}` is compared with {value:?} as it stands; {cure}, or put the value in quotes if that is meant"
    )))
}

/// A test of a field as logweir writes it.
fn spelling(name: &str, operator: &str, value: &str) -> String {
    let items =
        Vec::from_iter(value.trim_matches(['(', ')']).split([',', '|']).filter(|item| !item.is_empty()));
    let operator = match operator {
        "" | ":" | "==" => "=",
        "=~" => "~",
        operator => operator,
    };
    let is_status = |text: &str| text.len() == 3 && text.parse::<u16>().is_ok();
    let is_number = |text: &str| text.parse::<u64>().is_ok();
    let range = value.split_once("..").filter(|(least, most)| is_number(least) && is_number(most));
    if let Some((least, most)) =
        range.or(value.split_once('-').filter(|(least, most)| is_status(least) && is_status(most)))
    {
        return format!("{name}>={least} {name}<={most}");
    }
    match value.as_bytes() {
        _ if operator != "=" => format!("{name}{operator}{value}"),
        [digit @ b'1'..=b'9', b'x' | b'X' | b'?', b'x' | b'X' | b'?'] => {
            let hundreds = u32::from(digit - b'0');
            format!("{name}>={hundreds}00 {name}<{}00", hundreds + 1)
        }
        [b'[', ..] if !value.contains(']') => format!("{name}>={} {name}<=MOST", &value[1..]),
        _ if items.len() > 1 => {
            format!(
                "({})",
                Vec::from_iter(items.iter().map(|item| spelling(name, "=", item.trim_matches(['(', ')']))))
                    .join(" or ")
            )
        }
        _ => format!("{name}={value}"),
    }
}

#[cfg(test)]
mod tests {
    use super::super::syntax::parse;
    use super::*;

    fn warnings(query: &str) -> Vec<String> {
        let warning = |habit| match habit {
            Habit::Sure(warning) | Habit::IfField { warning, .. } => Some(warning),
            Habit::Word(_) => None,
        };
        find(&parse(query).unwrap()).into_iter().filter_map(warning).collect()
    }

    #[test]
    fn each_habit_gets_our_spelling() {
        let cases = [
            ("status:500", "write status=500"),
            ("status: 500", "write status=500"),
            ("status:>=500", "write status>=500"),
            ("status:5xx", "write status>=500 status<600"),
            ("status:[500 TO 599]", "write status>=500 status<="),
            ("status=5xx", "write status>=500 status<600"),
            ("status = 500", "status=500"),
            ("status >=500", "status>=500"),
            ("status =~ 5..", "status~5.."),
            ("status=500,404", "write (status=500 or status=404)"),
            ("status=(500|404)", "write (status=500 or status=404)"),
            ("status in (500,404)", "(status=A or status=B)"),
            ("status=~5..", "write status~5.."),
            ("status=>500", "write status>=500"),
            ("level='error'", "write level=\"error\""),
            ("status!=2xx", "write -(status>=200 status<300)"),
            ("status!=200,404", "write -(status=200 or status=404)"),
            ("-status:200", "write -status=200"),
            ("status=500..599", "write status>=500 status<=599"),
            ("status=500, a=1", "only a space"),
            ("route=/orders/:id", "* for each id"),
            ("'request failed'", "double quotes"),
            ("took_ms>500ms", "leave out the unit"),
            ("a && b", "a space"),
            ("a=1&&b=2", "a space"),
            ("a || b", "`or`"),
            ("a NOT healthz", "write -healthz"),
            ("!healthz", "write -healthz"),
            ("status=500 | stats count by path | sort", "logweir stats"),
            ("{app=\"x\"}", "without braces"),
        ];
        for (query, expected) in cases {
            let found = warnings(query);
            assert!(found.len() == 1 && found[0].contains(expected), "{query}: {found:?}");
        }
    }

    #[test]
    fn our_own_syntax_and_quoted_text_get_none() {
        for query in [
            "status>=500 -a (b or c)",
            "not found in db",
            "\"a && b\" to=\"a,b\"",
            "10:22 /a|b/ p~a|b",
            "path=/a*",
        ] {
            assert_eq!(warnings(query), [""; 0], "{query}");
        }
    }
}
