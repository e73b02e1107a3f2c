//! Settings as maps of JSON values.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Invalid;

/// Settings that are given, changed and exported key by key.
pub trait Keyed: Clone + Default + Serialize + DeserializeOwned {
    fn to_map(&self) -> Map<String, Value> {
        let Ok(Value::Object(map)) = serde_json::to_value(self) else {
            unreachable!("settings are an object")
        };
        map
    }

    /// The keys that do not have their defaults.
    fn own_keys(&self) -> Map<String, Value> {
        let defaults = Self::default().to_map();
        self.to_map().into_iter().filter(|(key, value)| defaults[key] != *value).collect()
    }

    /// These settings with the keys of `changes` replaced; `null` restores a key's default.
    fn with(&self, changes: &Map<String, Value>) -> Result<Self, Invalid> {
        let defaults = Self::default().to_map();
        changes.iter().try_fold(self.clone(), |settings, (key, value)| {
            let Some(default) = defaults.get(key) else {
                let known = Vec::from_iter(defaults.keys().map(String::as_str)).join(", ");
                return Err(Invalid(format!("unknown setting {key:?}; the settings are {known}")));
            };
            let mut map = settings.to_map();
            map.insert(key.clone(), if value.is_null() { default } else { value }.clone());
            serde_json::from_value(map.into()).map_err(|error| Invalid(format!("bad {key}: {error}")))
        })
    }
}
