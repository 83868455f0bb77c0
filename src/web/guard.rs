//! Who may use the API and the console.

use super::Problem;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use ring::hmac;
use std::sync::Arc;

const COOKIE: &str = "umpired_session";
const SESSION_SECONDS: i64 = 12 * 3600;
/// The pages hold agents' text, so no script runs on them, whatever slips through.
const POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

pub struct Guard(Option<(hmac::Key, hmac::Tag)>);

impl Guard {
    pub fn new(token: Option<&str>) -> Arc<Self> {
        Arc::new(Self(token.map(|token| {
            let key = hmac::Key::new(hmac::HMAC_SHA256, token.as_bytes());
            let tag = hmac::sign(&key, token.as_bytes());
            (key, tag)
        })))
    }

    pub fn has_token(&self) -> bool {
        self.0.is_some()
    }

    /// In constant time.
    pub fn is_token(&self, given: &str) -> bool {
        self.0.as_ref().is_some_and(|(key, tag)| hmac::verify(key, given.trim().as_bytes(), tag.as_ref()).is_ok())
    }

    /// A signed expiry, so that any replica can check it and the token never sits in a browser.
    pub fn session_cookie(&self, headers: &HeaderMap) -> String {
        let expiry = (chrono::Utc::now().timestamp() + SESSION_SECONDS).to_string();
        let tag = self.0.as_ref().map(|(key, _)| hex::encode(hmac::sign(key, expiry.as_bytes()))).unwrap_or_default();
        let secure = if text(headers, "origin").starts_with("https:") { "; Secure" } else { "" };
        format!("{COOKIE}={expiry}.{tag}; Max-Age={SESSION_SECONDS}; Path=/; HttpOnly; SameSite=Lax{secure}")
    }

    fn knows(&self, headers: &HeaderMap) -> bool {
        let Some((key, _)) = &self.0 else { return true };
        let is_session = |cookie: &str| {
            let (expiry, tag) = cookie.trim().strip_prefix(COOKIE)?.strip_prefix('=')?.split_once('.')?;
            hmac::verify(key, expiry.as_bytes(), &hex::decode(tag).ok()?).ok()?;
            Some(expiry.parse::<i64>().ok()? > chrono::Utc::now().timestamp())
        };
        let bearer =
            text(headers, "authorization").split_once(' ').filter(|(kind, _)| kind.eq_ignore_ascii_case("bearer"));
        bearer.is_some_and(|(_, token)| self.is_token(token))
            || text(headers, "cookie").split(';').any(|cookie| is_session(cookie) == Some(true))
    }
}

pub fn ended_session_cookie() -> String {
    format!("{COOKIE}=; Max-Age=0; Path=/; HttpOnly; SameSite=Lax")
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// Another site's name can be pointed at this machine, but the browser still sends that name.
fn is_loopback(host: &str) -> bool {
    url::Url::parse(&format!("http://{host}")).is_ok_and(|url| match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    })
}

fn is_from_another_site(headers: &HeaderMap) -> bool {
    match (text(headers, "sec-fetch-site"), text(headers, "origin")) {
        ("same-origin" | "none", _) | ("", "") => false,
        ("", origin) => origin.split_once("://").is_none_or(|(_, host)| host != text(headers, "host")),
        _ => true,
    }
}

pub async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let (headers, path) = (request.headers(), request.uri().path());
    let refuse = |status, cause: &str| Problem(status, cause.into()).into_response();
    let mut response = if !guard.has_token() && !is_loopback(text(headers, "host")) {
        refuse(StatusCode::FORBIDDEN, "without http.token, only localhost is served")
    } else if !request.method().is_safe() && is_from_another_site(headers) {
        refuse(StatusCode::FORBIDDEN, "another site's page may not do this")
    } else if guard.knows(headers) || matches!(path, "/sign-in" | "/style.css") {
        next.run(request).await
    } else if text(headers, "accept").contains("text/html") && !path.starts_with("/v1/") {
        Redirect::to("/sign-in").into_response()
    } else {
        let refusal = refuse(StatusCode::UNAUTHORIZED, "send http.token as `Authorization: Bearer TOKEN`");
        ([(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response()
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
