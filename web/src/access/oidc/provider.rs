//! The calls to the provider. Its settings and keys are fetched anew for each sign-in, so a change needs no restart.

use std::error::Error as StdError;
use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use logweir_model::Invalid;
use logweir_model::units::Span;
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreErrorResponseType, CoreJwsSigningAlgorithm, CoreProviderMetadata,
    CoreTokenResponse,
};
use openidconnect::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, DiscoveryError, EndpointMaybeSet,
    EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse,
    PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError, Scope,
    StandardErrorResponse, TokenResponse,
};
use parking_lot::Mutex;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::sealed::Key;
use crate::error::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(5);
const CHECK_PAUSE_MAX: Duration = Duration::from_secs(60);
const ANSWER_BYTES_MAX: u64 = 1 << 20;
/// Each is asked for if the provider lists it.
const USUAL_SCOPES: [&str; 4] = ["profile", "email", "groups", OFFLINE_SCOPE];
const OFFLINE_SCOPE: &str = "offline_access";
const NAME_CLAIMS: [&str; 3] = ["email", "preferred_username", "sub"];
const CAUSE_CHARS_MAX: usize = 300;

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

#[derive(Clone)]
pub struct Config {
    pub issuer: String,
    pub client_id: String,
    pub secret: String,
    /// Empty means the usual ones.
    pub scopes: Vec<String>,
    /// A dot leads into an object, unless a claim has that very name.
    pub groups_claim: String,
    /// How often a person's groups are asked for again.
    pub recheck: Span,
    /// A PEM file of authorities to trust in place of the public ones.
    pub ca: Option<PathBuf>,
}

pub struct Provider {
    pub config: Config,
    pub(super) cookie_key: Key,
    pub(super) tokens_key: Key,
    issuer: IssuerUrl,
    http: ureq::Agent,
    /// Why the last check failed.
    failure: Mutex<Option<String>>,
}

/// What a sign-in must still know when the browser comes back.
#[derive(Serialize, Deserialize)]
pub(super) struct Attempt {
    pub state: String,
    nonce: String,
    verifier: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Tokens {
    access: String,
    refresh: Option<String>,
}

pub(super) struct Person {
    pub subject: String,
    pub name: String,
    pub groups: Vec<String>,
}

/// An error with its causes. The provider's words are part of it, so it is kept short.
fn describe(error: &dyn StdError) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string);
    Vec::from_iter(causes).join(": ").chars().take(CAUSE_CHARS_MAX).collect()
}

impl Provider {
    /// It makes no call, so that a provider that is down keeps no server from starting.
    pub fn new(config: Config) -> std::result::Result<Provider, Invalid> {
        let is_safe = |url: &IssuerUrl| {
            let host = url.url().host_str().unwrap_or_default().trim_matches(['[', ']']);
            let is_local =
                host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|host| host.is_loopback());
            url.url().scheme() == "https" || (url.url().scheme() == "http" && is_local)
        };
        let issuer = IssuerUrl::new(config.issuer.clone()).ok().filter(is_safe).ok_or_else(|| {
            Invalid(format!(
                "--oidc-issuer is {:?}; write one such as https://accounts.example.com",
                config.issuer
            ))
        })?;
        let mut tls =
            TlsConfig::builder().unversioned_rustls_crypto_provider(logweir_proto::crypto_provider());
        if let Some(path) = &config.ca {
            let read = CertificateDer::pem_file_iter(path)
                .and_then(Iterator::collect::<std::result::Result<Vec<_>, _>>);
            let found = read.ok().filter(|found| !found.is_empty()).ok_or_else(|| {
                Invalid(format!(
                    "cannot read a certificate from {}; give --oidc-ca a PEM file",
                    path.display()
                ))
            })?;
            tls = tls
                .root_certs(RootCerts::from(found.iter().map(|one| Certificate::from_der(one).to_owned())));
        }
        let http = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections(0)
            .tls_config(tls.build())
            .timeout_global(Some(TIMEOUT));
        let [cookie_key, tokens_key] = ["cookie", "tokens"].map(|purpose| Key::new(&config.secret, purpose));
        Ok(Provider {
            config,
            cookie_key,
            tokens_key,
            issuer,
            http: http.build().into(),
            failure: Mutex::default(),
        })
    }

    fn call(&self, request: HttpRequest) -> std::result::Result<HttpResponse, ureq::Error> {
        let (head, body) = request.into_parts();
        let response = match body.is_empty() {
            true => self.http.run(ureq::http::Request::from_parts(head, ())),
            false => self.http.run(ureq::http::Request::from_parts(head, body)),
        };
        let (head, body) = response?.into_parts();
        Ok(HttpResponse::from_parts(head, body.into_with_config().limit(ANSWER_BYTES_MAX).read_to_vec()?))
    }

    fn down(&self, cause: &str) -> Error {
        Error::unavailable(format!(
            "the sign-in provider {} does not answer as it should: {cause}; try again later, or use a local account",
            self.config.issuer
        ))
    }

    fn discover(&self) -> Result<(Client, CoreProviderMetadata)> {
        let found = CoreProviderMetadata::discover(&self.issuer, &|request| self.call(request));
        let metadata = found.map_err(|error| match error {
            DiscoveryError::Request(error) => self.down(&describe(&error)),
            DiscoveryError::Response(status, ..) if status.is_server_error() => self.down(status.as_str()),
            error => Error::unavailable(format!(
                "{} is not the issuer of an OpenID provider: {}; correct --oidc-issuer",
                self.config.issuer,
                describe(&error)
            )),
        })?;
        let (id, secret) =
            (ClientId::new(self.config.client_id.clone()), ClientSecret::new(self.config.secret.clone()));
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic =
            methods.is_none_or(|methods| methods.iter().any(|one| one.as_ref() == "client_secret_basic"));
        let client = CoreClient::from_provider_metadata(metadata.clone(), id, Some(secret));
        Ok((
            client.set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody }),
            metadata,
        ))
    }

    /// Finds out now and then whether anybody could sign in.
    pub fn keep_checking(&self) {
        loop {
            let failure = self.discover().err().map(|error| error.message);
            if let Some(failure) = failure.as_ref().filter(|_| failure != self.failure()) {
                tracing::warn!("{failure}");
            }
            *self.failure.lock() = failure;
            std::thread::sleep(self.config.recheck.duration().min(CHECK_PAUSE_MAX));
        }
    }

    pub fn failure(&self) -> Option<String> {
        self.failure.lock().clone()
    }

    /// Where to send the browser. It comes back to `callback`.
    pub(super) fn begin(&self, callback: &str) -> Result<(String, Attempt)> {
        let (client, metadata) = self.discover()?;
        let is_listed =
            |name: &&str| metadata.scopes_supported().into_iter().flatten().any(|scope| **scope == *name);
        let usual = || USUAL_SCOPES.into_iter().filter(is_listed).map(String::from).collect();
        let scopes: Vec<String> =
            if self.config.scopes.is_empty() { usual() } else { self.config.scopes.clone() };
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let client = client.set_redirect_uri(RedirectUrl::new(callback.into()).map_err(Error::internal)?);
        let mut request = client
            .authorize_url(
                CoreAuthenticationFlow::AuthorizationCode,
                CsrfToken::new_random,
                Nonce::new_random,
            )
            .set_pkce_challenge(challenge);
        // The specification has a provider ignore that scope otherwise.
        if scopes.iter().any(|scope| scope == OFFLINE_SCOPE) {
            request = request.add_extra_param("prompt", "consent");
        }
        let (url, state, nonce) =
            request.add_scopes(scopes.into_iter().filter(|one| one != "openid").map(Scope::new)).url();
        let attempt = Attempt {
            state: state.into_secret(),
            nonce: nonce.secret().clone(),
            verifier: verifier.into_secret(),
        };
        Ok((url.into(), attempt))
    }

    pub(super) fn finish(&self, callback: &str, code: &str, attempt: Attempt) -> Result<(Person, Tokens)> {
        let (client, metadata) = self.discover()?;
        let client = client.set_redirect_uri(RedirectUrl::new(callback.into()).map_err(Error::internal)?);
        let request = client
            .exchange_code(AuthorizationCode::new(code.into()))
            .map_err(|error| self.down(&describe(&error)))?;
        let answer = request
            .set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier))
            .request(&|request| self.call(request));
        let answer = answer
            .map_err(|error| self.refusal(error, "this sign-in has expired, or has been used already"))?;
        let claims = verified_claims(&client, &metadata, &answer, Some(&attempt.nonce))?;
        let tokens = Tokens::of(&answer, None);
        let claims = claims.ok_or_else(|| {
            Error::unauthorized("the provider gave no ID token; check its settings for logweir")
        })?;
        Ok((self.person(&metadata, claims, &tokens)?, tokens))
    }

    /// Asks about a person again. 401 means that their sign-in has ended. `tokens` are renewed even if a later step fails.
    pub(super) fn recheck(&self, tokens: &mut Tokens) -> Result<Person> {
        let (client, metadata) = self.discover()?;
        let mut claims = None;
        if let Some(refresh) = tokens.refresh.clone().map(RefreshToken::new) {
            let request =
                client.exchange_refresh_token(&refresh).map_err(|error| self.down(&describe(&error)))?;
            let answer = request.request(&|request| self.call(request));
            let answer =
                answer.map_err(|error| self.refusal(error, "the provider has ended your sign-in"))?;
            *tokens = Tokens::of(&answer, Some(refresh.into_secret()));
            claims = verified_claims(&client, &metadata, &answer, None)?;
        }
        self.person(&metadata, claims.unwrap_or_default(), tokens)
    }

    fn refusal(
        &self,
        error: RequestTokenError<ureq::Error, StandardErrorResponse<CoreErrorResponseType>>,
        if_not_granted: &str,
    ) -> Error {
        match error {
            RequestTokenError::ServerResponse(answer)
                if *answer.error() == CoreErrorResponseType::InvalidGrant =>
            {
                Error::unauthorized(format!("{if_not_granted}; sign in again"))
            }
            RequestTokenError::ServerResponse(answer) => Error::unavailable(format!(
                "the provider refuses logweir: {:.300}; check --oidc-client-id and --oidc-secret-file",
                answer.to_string()
            )),
            error => self.down(&describe(&error)),
        }
    }

    /// Providers put groups into the ID token or into their user info, so that is asked for what the token lacks.
    fn person(
        &self,
        metadata: &CoreProviderMetadata,
        mut claims: Map<String, Value>,
        tokens: &Tokens,
    ) -> Result<Person> {
        if let Some(url) =
            metadata.userinfo_endpoint().filter(|_| groups_in(&claims, &self.config.groups_claim).is_none())
        {
            let request =
                self.http.get(url.as_str()).header("authorization", format!("Bearer {}", tokens.access));
            let answer = request.call().map_err(|error| self.down(&describe(&error)))?;
            if [401, 403].contains(&answer.status().as_u16()) {
                return Err(Error::unauthorized("the provider has ended your sign-in; sign in again"));
            }
            let status = answer.status();
            let info = answer
                .into_body()
                .into_with_config()
                .limit(ANSWER_BYTES_MAX)
                .read_json::<Map<String, Value>>();
            let is_theirs =
                |info: &Map<_, _>| claims.get("sub").is_none_or(|own| info.get("sub") == Some(own));
            let info = info.ok().filter(|info| status.is_success() && is_theirs(info));
            claims
                .extend(info.ok_or_else(|| self.down(&format!("its user info cannot be used ({status})")))?);
        }
        let text = |name: &str| claims.get(name)?.as_str().filter(|text| !text.is_empty()).map(String::from);
        Ok(Person {
            subject: text("sub")
                .ok_or_else(|| Error::unauthorized("the provider cannot be asked again; sign in again"))?,
            name: NAME_CLAIMS.into_iter().find_map(text).unwrap_or_default(),
            groups: groups_in(&claims, &self.config.groups_claim).unwrap_or_default(),
        })
    }
}

impl Tokens {
    fn of(answer: &CoreTokenResponse, old_refresh: Option<String>) -> Tokens {
        let refresh = answer.refresh_token().map(|token| token.secret().clone()).or(old_refresh);
        Tokens { access: answer.access_token().secret().clone(), refresh }
    }
}

/// All the claims of the ID token, if there is one, once its signature, issuer, audience, time and `nonce` are right.
fn verified_claims(
    client: &Client,
    metadata: &CoreProviderMetadata,
    answer: &CoreTokenResponse,
    nonce: Option<&str>,
) -> Result<Option<Map<String, Value>>> {
    let Some(token) = answer.id_token() else { return Ok(None) };
    let check_nonce =
        |found: Option<&Nonce>| match nonce.is_none() || found.map(|found| &**found.secret()) == nonce {
            true => Ok(()),
            false => Err("it is of another sign-in".to_owned()),
        };
    let offered = metadata.id_token_signing_alg_values_supported().iter().cloned();
    let verifier = client
        .id_token_verifier()
        .set_allowed_algs(offered.filter(|one| *one != CoreJwsSigningAlgorithm::None));
    let bad = |cause: String| {
        Error::unauthorized(format!("the provider's ID token cannot be trusted: {cause}; tell an admin"))
    };
    token.claims(&verifier, check_nonce).map_err(|error| bad(describe(&error)))?;
    let payload =
        token.to_string().split('.').nth(1).and_then(|payload| BASE64_URL_SAFE_NO_PAD.decode(payload).ok());
    serde_json::from_slice(&payload.unwrap_or_default()).map_err(|error| bad(error.to_string()))
}

fn groups_in(claims: &Map<String, Value>, name: &str) -> Option<Vec<String>> {
    let nested =
        || name.split_once('.').and_then(|(first, rest)| groups_in(claims.get(first)?.as_object()?, rest));
    match claims.get(name) {
        Some(Value::Array(groups)) => {
            Some(groups.iter().filter_map(Value::as_str).map(String::from).collect())
        }
        Some(Value::String(group)) => Some(vec![group.clone()]),
        _ => nested(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn groups_may_be_one_or_many_and_nested() {
        let claims = json!({"one": "a", "https://x.example/g": ["b", 7], "realm": {"roles": ["c"]}});
        let found = ["one", "https://x.example/g", "realm.roles", "realm"]
            .map(|name| groups_in(claims.as_object().unwrap(), name));
        assert_eq!(json!(found), json!([["a"], ["b"], ["c"], null]));
    }
}
