//! The fields that say where an event is from.

use logweir_model::Origin;

use crate::Labels;
use crate::read::PreparedLog;

pub const LABEL_PREFIX: &str = "@label.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OriginField {
    Log,
    Agent,
    Path,
    Label(String),
}

/// What, beside an [`Origin`], says where an event is from.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub log: &'a PreparedLog,
    pub labels: &'a Labels,
}

impl OriginField {
    /// `None` for a field of the event itself. Other names with `@` are such fields: JSON logs have them.
    pub fn named(name: &str) -> Option<OriginField> {
        match name {
            "@log" => Some(OriginField::Log),
            "@agent" => Some(OriginField::Agent),
            "@path" => Some(OriginField::Path),
            _ => name.strip_prefix(LABEL_PREFIX).map(|key| OriginField::Label(key.into())),
        }
    }

    /// The names of those that an event of this origin has.
    pub fn names_of(place: Place<'_>, origin: &Origin) -> impl Iterator<Item = String> {
        let keys = place.labels.get(&origin.agent).into_iter().flat_map(|labels| labels.keys());
        let always = ["@agent", "@path", "@log"].map(String::from);
        always.into_iter().chain(keys.map(|key| format!("{LABEL_PREFIX}{key}")))
    }

    pub fn value<'a>(&self, place: Place<'a>, origin: &'a Origin) -> Option<&'a [u8]> {
        Some(match self {
            OriginField::Log => place.log.name.as_bytes(),
            OriginField::Agent => origin.agent.as_bytes(),
            OriginField::Path => origin.path.as_bytes(),
            OriginField::Label(key) => place.labels.get(&origin.agent)?.get(key)?.as_bytes(),
        })
    }
}
