//! The fields that say where an event is from.

use logweir_model::{Origin, PodField, Protocol, labels_of};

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
    pub fn names_of<'a>(place: Place<'a>, origin: &'a Origin) -> impl Iterator<Item = String> {
        let always = ["@agent", "@path", "@log"];
        let of_pod =
            PodField::ALL.into_iter().filter(|field| field.value(origin).is_some()).map(PodField::name);
        let of_labels = labels(place.labels, origin).map(|(key, _)| format!("{LABEL_PREFIX}{key}"));
        always.into_iter().chain(of_pod).map(String::from).chain(of_labels)
    }

    pub fn value<'a>(&self, place: Place<'a>, origin: &'a Origin) -> Option<&'a [u8]> {
        Some(match self {
            OriginField::Log => place.log.name.as_bytes(),
            OriginField::Agent => origin.agent.as_bytes(),
            OriginField::Path => origin.path.as_bytes(),
            OriginField::Label(key) => labels(place.labels, origin).find(|(own, _)| own == key)?.1.as_bytes(),
        })
    }
}

/// A sender's stream has its own, whatever agent may have the sender's name.
fn labels<'a>(of_agents: &'a Labels, origin: &'a Origin) -> impl Iterator<Item = (&'a str, &'a str)> {
    let is_sent = Protocol::of_path(&origin.path).is_some();
    let of_agent = of_agents.get(&origin.agent).filter(|_| !is_sent).into_iter().flatten();
    let own = labels_of(if is_sent { &origin.path } else { "" });
    own.chain(of_agent.map(|(key, value)| (key.as_str(), value.as_str())))
}
