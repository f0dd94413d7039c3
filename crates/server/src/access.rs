//! Who may call what.

use std::net::IpAddr;

use axum::http::{HeaderMap, HeaderName, HeaderValue, header, uri::Authority};
use standin_core::{Digest, digest};
use subtle::ConstantTimeEq;

use crate::{ServeOptions, StartError, error::ApiError};

static FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");

/// Each opens what the ones before it do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Open,
    /// Substitutes that show nothing about a shopper.
    Public,
    Read,
    Write,
}

impl Access {
    pub fn require(self, needed: Self) -> Result<(), ApiError> {
        match (self, needed) {
            _ if self >= needed => Ok(()),
            (Self::Open, _) => Err(ApiError::NoKey),
            (Self::Public, _) => Err(ApiError::WrongKey("anything but substitutes without user_id")),
            _ => Err(ApiError::WrongKey("writes")),
        }
    }
}

pub struct Gate {
    /// Digests, so that a comparison's time does not even tell a key's length.
    keys: Vec<(Digest, Access)>,
    widget_origins: Vec<HeaderValue>,
    local_only: bool,
}

impl Gate {
    pub fn new(options: &ServeOptions) -> Result<Self, StartError> {
        let given = [
            (&options.public_key, Access::Public),
            (&options.read_key, Access::Read),
            (&options.write_key, Access::Write),
        ];
        let set = given.into_iter().filter_map(|(key, access)| Some((key.as_deref()?.trim(), access)));
        let keys: Vec<_> =
            set.filter(|(key, _)| !key.is_empty()).map(|(key, access)| (digest(&[key.as_bytes()]), access)).collect();
        if keys.is_empty() && !options.listen.ip().is_loopback() && !options.allow_anyone_without_keys {
            return Err(StartError::KeysNeeded(options.listen));
        }
        if let [(public, Access::Public), secret @ ..] = &keys[..]
            && secret.iter().any(|(key, _)| key == public)
        {
            return Err(StartError::PublicKeyReused);
        }
        Ok(Self { keys, widget_origins: options.allow_origin.clone(), local_only: !options.allow_anyone_without_keys })
    }

    pub fn access(&self, headers: &HeaderMap) -> Result<Access, ApiError> {
        if self.keys.is_empty() {
            return self.access_without_keys(headers);
        }
        let credentials = text(headers, &header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let Some((_, key)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            return Ok(Access::Open);
        };
        let offered = digest(&[key.trim().as_bytes()]);
        let opened = self.keys.iter().filter(|(key, _)| key.ct_eq(&offered).into()).map(|&(_, access)| access);
        Ok(opened.max().unwrap_or(Access::Open))
    }

    /// Any page in a browser on this machine can send requests to it, so they must come from no page, or from ours.
    fn access_without_keys(&self, headers: &HeaderMap) -> Result<Access, ApiError> {
        let host = text(headers, &header::HOST);
        // A page can point its own name at 127.0.0.1, and would then pass as being of our origin.
        if self.local_only && !host.is_none_or(is_local) {
            return Err(ApiError::ForeignPage);
        }
        let ours = match headers.get(header::ORIGIN) {
            Some(origin) if self.widget_origins.contains(origin) => return Ok(Access::Public),
            Some(origin) => {
                origin.to_str().ok().and_then(|origin| origin.split_once("://")).is_some_and(|(_, at)| Some(at) == host)
            }
            None => matches!(text(headers, &FETCH_SITE), None | Some("same-origin" | "none")),
        };
        if ours { Ok(Access::Write) } else { Err(ApiError::ForeignPage) }
    }
}

fn text<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn is_local(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_names_are_local() {
        for host in ["localhost", "LOCALHOST:8080", "127.0.0.1:8080", "127.9.9.9", "[::1]:8080"] {
            assert!(is_local(host), "{host}");
        }
        for host in ["", "localhost.example", "127.0.0.1.example", "localhost@shop.example", "0.0.0.0", "[::]"] {
            assert!(!is_local(host), "{host}");
        }
    }
}
