//! Checks the proxy that the environment names.
//!
//! reqwest passes over a setting that it cannot read and dials directly, which would give away the
//! address that the owner meant to hide.

use hyper_util::client::proxy::matcher::Matcher;

use crate::NetError;

/// In the order in which reqwest takes them. It reads the lower-case name if the other is not set.
const VARIABLES: [&str; 2] = ["HTTPS_PROXY", "ALL_PROXY"];

pub(crate) fn check_setting() -> Result<(), NetError> {
    let setting = VARIABLES.into_iter().find_map(|name| {
        let value = std::env::var_os(name).or_else(|| std::env::var_os(name.to_lowercase()))?;
        (!value.is_empty()).then_some((name, value))
    });
    let is_readable = |value: &str| Matcher::builder().https(value).build_strict().is_ok();
    match setting {
        Some((name, value)) if !value.to_str().is_some_and(is_readable) => {
            Err(NetError::ProxySetting(name))
        }
        _ => Ok(()),
    }
}
