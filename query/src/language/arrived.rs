//! The term `@arrived=FROM..TO`: what agents sent in that time, whatever the events' own times. It chooses a stretch of
//! each lane, so it can only narrow a whole query.

use std::ops::Range;

use logweir_model::Stamp;

use super::syntax::{Operator, Placed, Tree, Written};
use crate::range::timestamp;
use crate::{Error, Result};

const NAME: &str = "@arrived";

/// The term for these milliseconds.
pub fn arrived_term(ms: &Range<u64>) -> String {
    let [from, to] = [ms.start, ms.end].map(|ms| timestamp(ms as i64 * 1000));
    format!("{NAME}={from}..{to}")
}

/// Takes such terms out of a query, and gives the stamps that they leave.
pub fn take(tree: &mut Tree<Placed>) -> Result<Option<Range<Stamp>>> {
    let is_arrival = |written: &Written| matches!(written, Written::Field { name, .. } if name == NAME);
    match tree {
        Tree::And(trees) => {
            let all = trees.iter_mut().map(take).collect::<Result<Vec<_>>>()?;
            Ok(all
                .into_iter()
                .flatten()
                .reduce(|one, other| one.start.max(other.start)..one.end.min(other.end)))
        }
        Tree::Term((written, at)) if is_arrival(written) => {
            let stamps = parse(written).ok_or_else(|| {
                Error::at(
                    at.clone(),
                    format!("write it as {NAME}=2026-03-01T14:00:00Z..2026-03-01T14:05:00Z"),
                )
            })?;
            *tree = Tree::And(Vec::new());
            Ok(Some(stamps))
        }
        _ => match tree.leaves().into_iter().find(|((written, _), _)| is_arrival(written)) {
            Some(((_, at), _)) => Err(Error::at(
                at.clone(),
                format!(
                    "{NAME} narrows the whole query, and cannot be negated or stand in an `or`; put the rest in brackets"
                ),
            )),
            None => Ok(None),
        },
    }
}

fn parse(written: &Written) -> Option<Range<Stamp>> {
    let Written::Field { operator: Operator::Equal, value, .. } = written else { return None };
    let stamp =
        |text: &str| Some(Stamp::at(text.parse::<jiff::Timestamp>().ok()?.as_millisecond().max(0) as u64));
    let (from, to) = value.split_once("..")?;
    Some(stamp(from)?..stamp(to)?)
}
