//! The settings for OpenID Connect.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use logweir_model::units::Span;
use logweir_web::{OidcConfig, OidcProvider};

const RECHECK_DEFAULT: Span = Span(300_000);
const RECHECK_MIN: Span = Span(1000);

/// As the flags and the file give them.
#[derive(Default, PartialEq)]
pub struct Given {
    pub issuer: Option<String>,
    pub client_id: Option<String>,
    pub secret_file: Option<PathBuf>,
    pub scopes: Vec<String>,
    pub groups_claim: Option<String>,
    pub recheck: Option<Span>,
    pub ca: Option<PathBuf>,
}

pub fn provider(given: Given) -> Result<Option<Arc<OidcProvider>>> {
    if given == Given::default() {
        return Ok(None);
    }
    let Given { issuer: Some(issuer), client_id: Some(client_id), secret_file: Some(path), .. } = given
    else {
        bail!("OpenID Connect needs all of --oidc-issuer, --oidc-client-id and --oidc-secret-file");
    };
    let text = std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let secret = text.trim_start_matches('\u{feff}').trim().to_owned();
    if secret.is_empty() {
        bail!("{} is empty; put the client's secret into it", path.display());
    }
    let recheck = given.recheck.unwrap_or(RECHECK_DEFAULT);
    if recheck < RECHECK_MIN {
        bail!("--oidc-recheck is too short; give at least {RECHECK_MIN}");
    }
    let groups_claim = given.groups_claim.unwrap_or("groups".into());
    let config =
        OidcConfig { issuer, client_id, secret, scopes: given.scopes, groups_claim, recheck, ca: given.ca };
    Ok(Some(Arc::new(OidcProvider::new(config)?)))
}
