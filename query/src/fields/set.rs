//! The fields that one request names.

use std::sync::Arc;

use logweir_codec::block::Block;
use logweir_parsers::Wanted;
use logweir_store::Digest;

use super::{Field, Group, Place, Rule};
use crate::language::Pattern;

#[derive(Clone, Default)]
pub struct FieldSet {
    groups: Vec<Group>,
    /// Each once.
    pub all: Vec<Arc<Field>>,
}

impl FieldSet {
    pub fn of(all: Vec<Arc<Field>>) -> FieldSet {
        FieldSet { groups: Vec::new(), all }
    }

    /// Makes fields of a regex's named groups. Add those of regexes on the event's text first: a regex `within` a field
    /// may use them. It cannot use those of its own kind, so that no group depends on itself.
    pub fn add_groups(&mut self, pattern: &Pattern, within: Option<&str>) {
        if pattern.groups().next().is_none() {
            return;
        }
        let on_text = Vec::from_iter(self.groups.iter().filter(|group| group.within.is_none()).cloned());
        let within = within.map(|name| Arc::new(Field::new(name, &on_text)));
        self.groups.extend(pattern.groups().map(|(index, name)| Group {
            name: name.into(),
            pattern: pattern.clone(),
            index,
            within: within.clone(),
        }));
    }

    pub fn get(&mut self, name: &str) -> Arc<Field> {
        let group_count = self.groups.iter().filter(|group| group.name == name).count();
        let is_same = |field: &&Arc<Field>| field.name == name && field.groups.len() == group_count;
        self.all.iter().find(is_same).cloned().unwrap_or_else(|| {
            let field = Arc::new(Field::new(name, &self.groups));
            self.all.push(field.clone());
            field
        })
    }

    /// The fields that are named groups.
    pub fn of_groups(&mut self) -> Vec<Arc<Field>> {
        let mut names = Vec::from_iter(self.groups.iter().map(|group| group.name.clone()));
        names.dedup();
        names.iter().map(|name| self.get(name)).collect()
    }

    pub fn unseen(&self) -> impl Iterator<Item = &Arc<Field>> {
        self.all.iter().filter(|field| !field.is_seen())
    }

    /// For a digest that is trusted, and whose events are all in the request's range.
    pub fn note_digest(&self, place: Place<'_>, digest: &Digest) {
        let has = |field: &&Arc<Field>| match &field.rule {
            Rule::Origin(label) => {
                digest.origins.iter().flatten().any(|(origin, _)| label.value(place, origin).is_some())
            }
            Rule::Pod(pod) => digest.origins.iter().flatten().any(|(origin, _)| pod.value(origin).is_some()),
            _ => {
                digest.tallies.get(&field.name).is_some_and(|tally| !tally.is_empty())
                    || digest.totals.get(&field.name).is_some_and(|total| total.count > 0)
            }
        };
        self.unseen().filter(has).for_each(|field| field.note_seen());
    }

    /// The same for a block.
    pub fn note_block(&self, block: &Block<'_>) {
        let has = |field: &&Arc<Field>| {
            block.field(&field.name).is_anywhere()
                || matches!(&field.rule, Rule::Route(path) if block.field(&path.name).is_anywhere())
                || matches!(field.rule, Rule::Pod(pod)
                    if block.sources.iter().any(|source| pod.value(&source.origin).is_some()))
        };
        self.unseen().filter(has).for_each(|field| field.note_seen());
    }

    /// What a parser must give for these fields to be read.
    pub fn wanted<'a>(fields: impl IntoIterator<Item = &'a Arc<Field>>) -> Wanted {
        let mut names = Vec::new();
        fields.into_iter().for_each(|field| field.own_names(&mut names));
        names.sort_unstable();
        names.dedup();
        Wanted::new(&names)
    }
}
