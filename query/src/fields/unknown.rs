//! Warnings for the slips that would make a wrong answer look right: a field that no event has or that holds no number, and
//! another tool's syntax.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::OnceLock;

use logweir_model::Origin;

use super::look::{Look, look_for};
use super::{FieldSet, OriginField, PATTERN, Place, Rule, sample};
use crate::language::{Habit, Kind, Query, Test, Tree};
use crate::limits::FIELDS_EVENTS_DEFAULT;
use crate::range::TimeRange;
use crate::read::{Job, Plan, Selection};
use crate::{Error, Result};

const NAME_CHARS_MAX: usize = 80;
/// A name that is less alike than this is no likely slip.
const NEAR: f64 = 0.5;
const FIELDS_NAMED_MAX: usize = 10;

impl Job<'_> {
    /// Call it after the reading if that can be, which in most cases has met every field by then.
    pub fn slips(&self, query: &Query, times: TimeRange) -> Result<Vec<String>> {
        self.slips_of(query, times, true)
    }

    /// The same for a tail, whose log may well have no event yet.
    pub fn slips_of_tail(&self, query: &Query) -> Result<Vec<String>> {
        self.slips_of(query, TimeRange::ALL, false)
    }

    fn slips_of(&self, query: &Query, times: TimeRange, warns_if_empty: bool) -> Result<Vec<String>> {
        let unseen = Vec::from_iter(query.fields.unseen().cloned());
        let read = self.usage.explain();
        // An origin that does not exist rules out every part.
        let origins =
            if read.blocks_read + read.runs_counted == 0 { named_origins(query) } else { Vec::new() };
        let has_met_numbers = query.comparisons.iter().all(|(_, number)| number.has_met_one());
        if unseen.is_empty() && query.habits.is_empty() && origins.is_empty() && has_met_numbers {
            return Ok(Vec::new());
        }
        let job = self.aside();
        let selection =
            Selection::new(Query::with_fields(Tree::And(Vec::new()), FieldSet::of(unseen)), times);
        let plan = Plan { job: &job, selection: &selection };
        let real_names = LazyCell::new(|| real_names(plan));
        let of_habit = |habit: &Habit| {
            match habit {
            Habit::Sure(warning) => Some(warning.clone()),
            Habit::IfField { name, warning } => real_names.contains(name).then(|| warning.clone()),
            Habit::Word(word) => self.is_log(word).then(|| {
                format!(
                    "`{word}` is looked for as a word, though it is a log's name; the log comes before the query, and a glob \
                     such as '*' stands for several. If the word is meant, put it in double quotes"
                )
            }),
        }
        };
        let mut warnings = Vec::from_iter(query.habits.iter().filter_map(of_habit));
        warnings.extend(unknown_origins(plan, &origins));
        let fields = &selection.query.fields;
        match look_for(plan, || fields.unseen().cloned().collect(), |_| {}) {
            Ok(Look { events: 0, .. }) if !warns_if_empty => {}
            Ok(look) => {
                let unknown = fields.unseen().take(FIELDS_NAMED_MAX);
                warnings.extend(unknown.map(|field| unknown_warning(&field.name, &look, &real_names)));
            }
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            Err(error) => warnings.extend(fields.unseen().next().map(|field| {
                format!(
                    "no event that was read has the field `{}`, and the others could not be checked: {error}",
                    shown(&field.name)
                )
            })),
        }
        match without_numbers(plan, query) {
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            Err(error) => warnings
                .push(format!("whether the compared fields hold numbers could not be checked: {error}")),
            Ok(more) => warnings.extend(more),
        }
        Ok(warnings)
    }

    /// People also leave out the project.
    fn is_log(&self, word: &str) -> bool {
        let logs = &self.scope.logs;
        self.scope.is_log.as_ref().is_some_and(|is_log| is_log(word))
            || logs.iter().any(|log| log.name.name == word)
    }
}

/// The terms on origins, with the values that they ask for, in lower case.
fn named_origins(query: &Query) -> Vec<(&Kind, &[u8])> {
    let named = query.terms.iter().filter_map(|term| match &term.kind {
        Kind::Origin(_, Test::OneOf(values)) => Some((&term.kind, &values.first()?[..])),
        Kind::Field { field, test: Test::OneOf(values), .. } if matches!(field.rule, Rule::Pod(_)) => {
            Some((&term.kind, &values.first()?[..]))
        }
        _ => None,
    });
    named.take(FIELDS_NAMED_MAX).collect()
}

/// The value of a term's field in a stream.
fn value_in<'a>(term: &Kind, place: Place<'a>, origin: &'a Origin) -> Option<&'a [u8]> {
    match term {
        Kind::Origin(field, _) => field.value(place, origin),
        Kind::Field { field, .. } => field.of_pod(origin)?,
        _ => None,
    }
}

/// A mistyped host would look healthy.
fn unknown_origins(plan: Plan<'_>, named: &[(&Kind, &[u8])]) -> Vec<String> {
    let parts = if named.is_empty() { Vec::new() } else { plan.all_parts().unwrap_or_default() };
    let warning = |&(term, wanted): &(&Kind, &[u8])| {
        let mut real = BTreeSet::new();
        for planned in &parts {
            let values = planned
                .part
                .digest
                .origins
                .as_ref()?
                .iter()
                .filter_map(|(origin, _)| value_in(term, plan.job.place(&planned.prepared), origin));
            real.extend(values.map(|value| String::from_utf8_lossy(value).into_owned()));
        }
        let wanted = shown(&String::from_utf8_lossy(wanted));
        let (nearest, _) = nearest(&wanted, &real)
            .filter(|_| !real.iter().any(|real| shown(real).eq_ignore_ascii_case(&wanted)))?;
        Some(format!("no event in this range is from `{wanted}`; the nearest is `{}`", shown(nearest)))
    };
    named.iter().filter_map(warning).collect()
}

/// For the comparisons with a number of a field that has none, such as `path>5`.
fn without_numbers(plan: Plan<'_>, query: &Query) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for (field, number) in query.comparisons.iter().filter(|(field, _)| field.is_seen()) {
        let example = OnceLock::new();
        let wanted = || Vec::from_iter((!number.has_met_one()).then(|| field.clone()));
        let look = look_for(plan, wanted, |coded| {
            let used = coded.values.iter().zip(coded.counts()).filter(|(_, count)| *count > 0);
            if let Some((text, _)) = used.take_while(|(value, _)| number.order_of(value).is_none()).last() {
                example.get_or_init(|| shown(&String::from_utf8_lossy(text)));
            }
        })?;
        warnings.extend(example.get().filter(|_| !number.has_met_one()).map(|example| {
            format!(
                "{} a number in `{}`, only values such as {example:?}; text is tested with = or ~",
                look.none_has(),
                shown(&field.name)
            )
        }));
        if warnings.len() == FIELDS_NAMED_MAX {
            break;
        }
    }
    warnings.dedup();
    Ok(warnings)
}

/// Of the newest events. They only serve for hints, so a failure to read them gives fewer.
fn real_names(plan: Plan<'_>) -> BTreeSet<String> {
    let listed = sample::list(plan, FIELDS_EVENTS_DEFAULT, true).into_iter().flat_map(|list| list.fields);
    let mut names = BTreeSet::from_iter(listed.map(|field| field.name));
    names.extend(["@log", "@agent", "@path", "@key", "@continued", PATTERN].map(String::from));
    for planned in plan.all_parts().unwrap_or_default() {
        let place = plan.job.place(&planned.prepared);
        let origins = planned.part.digest.origins.iter().flatten();
        names.extend(origins.flat_map(|(origin, _)| OriginField::names_of(place, origin)));
    }
    names
}

fn shown(name: &str) -> String {
    name.chars().take(NAME_CHARS_MAX).collect()
}

fn unknown_warning(name: &str, look: &Look, real_names: &BTreeSet<String>) -> String {
    let name = shown(name);
    if look.events == 0 && look.is_complete {
        return format!("this range has no events at all, so none has the field `{name}`");
    }
    let hint = match nearest(&name, real_names) {
        _ if logweir_parsers::names_a_time(&name) => "a range is given with --since and --until, and ".into(),
        Some((nearest, likeness)) if likeness >= NEAR => format!("the nearest is `{}`, and ", shown(nearest)),
        Some((nearest, _)) => format!(
            "none is like it (the nearest is `{}`). A named group takes one from the text, as in /{name}=(?P<{name}>\\S+)/, and ",
            shown(nearest)
        ),
        None => String::new(),
    };
    format!("{} the field `{name}`; {hint}`logweir fields LOG` lists them", look.none_has())
}

/// With how alike the two are, from 0 to about 1.
fn nearest<'a>(name: &str, real_names: &'a BTreeSet<String>) -> Option<(&'a String, f64)> {
    let lower = name.to_lowercase();
    let likeness = |real: &String| {
        let real = shown(real).to_lowercase();
        let is_part = |part: &str, whole: &str| {
            whole.split(['.', '_', '@', '-', '/']).any(|word| word == part)
                || whole.ends_with(&format!(".{part}"))
        };
        let by_spelling = strsim::normalized_damerau_levenshtein(&lower, &real);
        // `status` is near `http.status`, though most of its letters are missing.
        let by_words =
            if is_part(&lower, &real) || is_part(&real, &lower) { 0.6 + by_spelling / 10.0 } else { 0.0 };
        let of_kind = if lower.starts_with('@') == real.starts_with('@') { 0.05 } else { 0.0 };
        by_spelling.max(by_words) + of_kind
    };
    let others = real_names.iter().filter(|real| *real != name);
    others.map(|real| (real, likeness(real))).max_by(|(_, one), (_, other)| one.total_cmp(other))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_name_is_the_one_that_was_likely_meant() {
        let real = [
            "status",
            "path",
            "@path",
            "@agent",
            "user_agent",
            "@label.env",
            "request_time",
            "http.method",
            "method_id_x",
        ];
        let real = BTreeSet::from(real.map(String::from));
        let cases = [
            ("stauts", "status"),
            ("Status", "status"),
            ("status_code", "status"),
            ("pth", "path"),
            ("@agnet", "@agent"),
            ("agent", "@agent"),
            ("env", "@label.env"),
            ("@label.evn", "@label.env"),
            ("requesttime", "request_time"),
        ];
        for (typed, meant) in cases {
            assert_eq!(
                nearest(typed, &real).filter(|(_, likeness)| *likeness >= NEAR).unwrap().0,
                meant,
                "{typed}"
            );
        }
    }
}
