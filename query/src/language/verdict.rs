//! What a query says of many events at once, from their statistics.

use logweir_model::Origin;
use logweir_store::Digest;

use super::{Kind, Query, Term, Tree};
use crate::fields::{Field, OriginField, Place};

/// How many of some events match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    None,
    Unknown,
    All,
}

impl Verdict {
    pub fn of(matches: bool) -> Verdict {
        if matches { Verdict::All } else { Verdict::None }
    }

    /// It does not stop early, which lets it look at many at once.
    #[inline]
    pub fn are_all(verdicts: &[Verdict], such: Verdict) -> bool {
        verdicts.iter().fold(0, |differ, &verdict| differ | (verdict as u8 ^ such as u8)) == 0
    }

    pub fn opposite(self) -> Verdict {
        [Verdict::All, Verdict::Unknown, Verdict::None][self as usize]
    }

    /// For events in groups, each of which matches or does not.
    fn over(mut groups: impl Iterator<Item = bool>) -> Verdict {
        let first = groups.next().unwrap_or(false);
        if groups.all(|matches| matches == first) { Verdict::of(first) } else { Verdict::Unknown }
    }
}

impl<T> Tree<T> {
    pub fn verdict(&self, leaf: &mut impl FnMut(&T) -> Verdict) -> Verdict {
        let (trees, settled, mut verdict) = match self {
            Tree::Term(term) => return leaf(term),
            Tree::Not(tree) => return tree.verdict(leaf).opposite(),
            Tree::And(trees) => (trees, Verdict::None, Verdict::All),
            Tree::Or(trees) => (trees, Verdict::All, Verdict::None),
        };
        for tree in trees {
            match tree.verdict(leaf) {
                found if found == settled => return settled,
                Verdict::Unknown => verdict = Verdict::Unknown,
                _ => {}
            }
        }
        verdict
    }
}

/// Each value of a field with its count, and last the events that lack it. `None` if the digest cannot say.
pub fn tallied_values<'a>(
    place: Place<'_>,
    digest: &'a Digest,
    field: &Field,
) -> Option<impl Iterator<Item = (Option<&'a [u8]>, u64)> + use<'a>> {
    // A value with a comma may be a list, whose items count one by one.
    let tally =
        digest.tallies.get(&field.name).filter(|tally| !tally.keys().any(|value| value.contains(',')))?;
    let missing = digest.countable().checked_sub(tally.values().sum())?;
    if missing > 0 && place.log.may_add(digest, field) {
        return None;
    }
    let values = tally.iter().map(|(value, &count)| (Some(value.as_bytes()), count));
    Some(values.chain([(None, missing)]).filter(|(_, count)| *count > 0))
}

impl Term {
    /// For all the events of one stream, but for those that have a field such as `@pod` of their own.
    pub fn of_origin(&self, place: Place<'_>, origin: &Origin) -> Verdict {
        match &self.kind {
            Kind::Origin(field, test) => Verdict::of(test.accepts(field.value(place, origin))),
            Kind::Field { field, test, .. } => {
                field.of_pod(origin).map_or(Verdict::Unknown, |value| Verdict::of(test.accepts(value)))
            }
            _ => Verdict::Unknown,
        }
    }

    /// For the countable events of a digest. Tallies are used only if it is `trusted`.
    pub fn of_digest(&self, place: Place<'_>, digest: &Digest, trusted: bool) -> Verdict {
        match (&self.kind, &digest.origins) {
            (Kind::Origin(OriginField::Log, _), _) => self.of_origin(place, &Origin::default()),
            (Kind::Origin(field, test), Some(origins)) => {
                Verdict::over(origins.iter().map(|(origin, _)| test.accepts(field.value(place, origin))))
            }
            (Kind::Field { field, .. }, Some(origins)) if trusted && field.is_by_origin(digest) => {
                Verdict::over(origins.iter().map(|(origin, _)| self.of_origin(place, origin) == Verdict::All))
            }
            (Kind::Field { field, test, .. }, _) if trusted => tallied_values(place, digest, field)
                .map_or(Verdict::Unknown, |values| {
                    Verdict::over(values.map(|(value, _)| test.accepts(value)))
                }),
            _ => Verdict::Unknown,
        }
    }
}

impl Query {
    pub fn of_origin(&self, place: Place<'_>, origin: &Origin) -> Verdict {
        self.tree.verdict(&mut |&term| self.terms[term].of_origin(place, origin))
    }

    pub fn of_digest(&self, place: Place<'_>, digest: &Digest, trusted: bool) -> Verdict {
        self.tree.verdict(&mut |&term| self.terms[term].of_digest(place, digest, trusted))
    }
}
