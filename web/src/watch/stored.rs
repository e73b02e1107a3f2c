//! A record that is read when it is needed, and is no part of the catalog's cached view. It is JSON under the key
//! `KIND/1/NAME`, where 1 is its version.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::app::App;
use crate::error::{Error, Result};

pub trait Record: Serialize + DeserializeOwned {
    const KIND: &str;
}

pub struct Stored<R> {
    key: String,
    /// As it was read or last written.
    bytes: Option<Vec<u8>>,
    pub value: Option<R>,
}

fn key<R: Record>(name: impl Display) -> String {
    format!("{}/1/{name}", R::KIND)
}

fn decode<R: Record>(key: &str, bytes: &[u8]) -> Result<R> {
    // The cause could quote a secret.
    serde_json::from_slice(bytes).map_err(|_| {
        Error::internal(format!("the record {key} is damaged; remove what it is of, and add that again"))
    })
}

impl<R: Record> Stored<R> {
    pub fn load(app: &App, name: impl Display) -> Result<Stored<R>> {
        let key = key::<R>(name);
        let bytes = app.catalog.raw().get(&key)?;
        Ok(Stored { value: bytes.as_ref().map(|bytes| decode(&key, bytes)).transpose()?, key, bytes })
    }

    /// It fails if somebody else has written the record meanwhile. After any failure, load it again.
    pub fn save(&mut self, app: &App) -> Result<()> {
        let bytes = self.value.as_ref().map(|value| serde_json::to_vec(value).expect("a record serialises"));
        if bytes != self.bytes
            && !app.catalog.raw().compare_and_put(&self.key, self.bytes.as_deref(), bytes.as_deref())?
        {
            return Err(Error::conflict("another server has changed it meanwhile; try again"));
        }
        self.bytes = bytes;
        Ok(())
    }
}

/// By name.
pub fn all<R: Record>(app: &App) -> Result<BTreeMap<String, Result<R>>> {
    let prefix = key::<R>("");
    let records = app.catalog.raw().list(&prefix)?.into_iter();
    Ok(records.map(|(key, bytes)| (key[prefix.len()..].into(), decode(&key, &bytes))).collect())
}

/// Says whether it was there.
pub fn remove<R: Record>(app: &App, name: impl Display) -> Result<bool> {
    let (key, raw) = (key::<R>(name), app.catalog.raw());
    let Some(bytes) = raw.get(&key)? else { return Ok(false) };
    Ok(raw.compare_and_put(&key, Some(&bytes), None)?)
}
