//! A request to one endpoint, before it is sent.

use std::fmt::Display;

use logweir_api::Endpoint;
use serde::Serialize;
use serde_json::Value;

use super::Address;
use crate::output::to_map;

pub struct Call<P: 'static, B: 'static, R: 'static> {
    pub(super) endpoint: &'static Endpoint<P, B, R>,
    pub(super) address: Address,
    pub(super) json: Option<String>,
}

impl<P: Serialize + Default, B: Serialize, R> Call<P, B, R> {
    pub fn to(endpoint: &'static Endpoint<P, B, R>) -> Self {
        Call { endpoint, address: Address::new(endpoint.operation.path), json: None }
    }

    /// For `{name}` in the path.
    pub fn named(self, name: impl Display) -> Self {
        Call { address: self.address.named(name), ..self }
    }

    /// Only those that differ from their defaults are sent, since an older server refuses those that it does not know.
    pub fn parameters(mut self, parameters: &P) -> Self {
        let defaults = to_map(&P::default());
        for (name, value) in to_map(parameters).into_iter().filter(|(name, value)| defaults[name] != *value) {
            self.address = match value {
                Value::String(text) => self.address.with(&name, text),
                value => self.address.with(&name, value),
            };
        }
        self
    }

    pub fn body(self, body: &B) -> Self {
        Call { json: Some(serde_json::to_string(body).expect("the API's types serialise")), ..self }
    }
}

#[cfg(test)]
mod tests {
    use logweir_api::reading::{SEARCH, SearchRequest};

    use super::*;

    #[test]
    fn only_parameters_that_differ_from_their_defaults_are_sent() {
        let request =
            SearchRequest { log: "a/b".into(), limit: 0, fields: false, ..SearchRequest::default() };
        let address = Call::to(&SEARCH).parameters(&request).address;
        assert_eq!(address.to_string(), "/api/v1/search?log=a%2Fb&limit=0&fields=false");
    }
}
