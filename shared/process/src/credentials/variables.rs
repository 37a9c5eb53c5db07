//! The variables that hold a login for a package registry or a git host.

use std::env;
use std::ffi::OsString;

use ddc_redact::{is_secret_setting, is_secret_variable, without_url_logins};
use ddc_text::pattern;

const GIT_CONFIG_COUNT: &str = "GIT_CONFIG_COUNT";

/// Whether an installer reads this variable to download packages.
fn is_for_registries(name: &str) -> bool {
    let registries = pattern!(
        r"(?i)^(?:NPM_(?:AUTH_)?TOKEN|NODE_AUTH_TOKEN|BUN_AUTH_TOKEN|(?:P?NPM|BUN)_CONFIG_.*|YARN_.*|COREPACK_NPM_.*",
        r"|PIP_.*|PIPENV_PYPI_MIRROR|UV_(?:DEFAULT_INDEX|(?:EXTRA_)?INDEX.*|FIND_LINKS)|POETRY_(?:HTTP_BASIC|REPOSITORIES)_.*",
        r"|CONDA_(?:TOKEN|CHANNEL.*)|GOPROXY|GOSUMDB|GOAUTH|CARGO_REGISTRIES_.*|BUNDLE_.*|COMPOSER_AUTH|HEX_REPOS_KEY",
        r"|NuGetPackageSourceCredentials_.*|VSS_NUGET_EXTERNAL_FEED_ENDPOINTS)$",
    );
    registries.is_match(name)
}

/// Returns a registry's address without its login. An installer that got no address at all would ask the public
/// registry for the names of private packages.
pub fn address_without_login(name: &str, value: &str) -> Option<String> {
    let address = without_url_logins(value);
    (address != value && is_for_registries(name) && !is_secret_variable(name, &address))
        .then(|| address.into_owned())
}

/// The secret variables of this process that an installer needs.
pub fn registry_logins() -> impl Iterator<Item = (String, String)> {
    let variables =
        env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    variables.filter(|(name, value)| is_for_registries(name) && is_secret_variable(name, value))
}

/// Whether this variable is part of the numbered list of settings that git reads from its environment.
pub fn is_git_setting(name: &str) -> bool {
    name == GIT_CONFIG_COUNT || name.starts_with("GIT_CONFIG_KEY_") || name.starts_with("GIT_CONFIG_VALUE_")
}

/// Returns the variables of that list, without the settings that hold a secret unless `keeps` accepts one of their
/// two variables. The rest are numbered anew, since git refuses a list with a gap.
pub fn git_settings(keeps: impl Fn(&str) -> bool) -> Vec<(OsString, OsString)> {
    let Some(count) = env::var(GIT_CONFIG_COUNT).ok().and_then(|count| count.parse::<usize>().ok()) else {
        return vec![];
    };
    let names = |number: usize| [format!("GIT_CONFIG_KEY_{number}"), format!("GIT_CONFIG_VALUE_{number}")];
    let (mut variables, mut kept) = (Vec::new(), 0);
    for [key_name, value_name] in (0..count).map(names) {
        let Some((key, value)) = env::var_os(&key_name).zip(env::var_os(&value_name)) else { break };
        if keeps(&key_name)
            || keeps(&value_name)
            || !holds_a_secret(&key.to_string_lossy(), &value.to_string_lossy())
        {
            variables.extend(names(kept).map(OsString::from).into_iter().zip([key, value]));
            kept += 1;
        }
    }
    variables.push((GIT_CONFIG_COUNT.into(), kept.to_string().into()));
    variables
}

/// The secret can be in the key too, as in `url.https://me:token@example.com/.insteadOf`.
fn holds_a_secret(key: &str, value: &str) -> bool {
    let name = key.rsplit('.').next().unwrap_or(key);
    without_url_logins(key) != key
        || !name.eq_ignore_ascii_case("signingkey") && is_secret_setting(name, value)
}
