//! Recognising and masking secrets.
//!
//! The values to hide are registered once for the whole process, so that no call site can forget them.

mod json;
mod shapes;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{PoisonError, RwLock};

use serde_json::Value;

pub use json::{mask_foreign_json, masked, masked_json};
use shapes::{looks_random, mask_shapes};

const MASK: &str = "***";
const SHORTEST_SECRET: usize = 8;

static KNOWN_NAMES: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());
static KNOWN_VALUES: RwLock<Vec<String>> = RwLock::new(Vec::new());

/// Whether an environment variable should be kept from children that have no need of it.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    if KNOWN_NAMES.read().unwrap_or_else(PoisonError::into_inner).contains(name) {
        return true;
    }
    let name = name.to_ascii_uppercase();
    if name.starts_with("GIT_CONFIG_KEY_") || name.ends_with("_PROXY") {
        return false;
    }
    has_secret_name(&name) || matches!(mask_shapes(value), Cow::Owned(_))
}

fn has_secret_name(upper_case_name: &str) -> bool {
    const ENDINGS: [&str; 9] =
        ["KEY", "TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIALS", "WEBHOOK"];
    const LAST_WORDS: [&str; 5] = ["AUTH", "PASS", "PAT", "COOKIE", "CREDENTIAL"];
    let words = || upper_case_name.split(['_', '-']);
    upper_case_name == "SSH_AUTH_SOCK"
        || words().next_back().is_some_and(|word| LAST_WORDS.contains(&word))
        || words().any(|word| ENDINGS.iter().any(|ending| word.ends_with(ending)))
}

/// From now on, masks this variable's value wherever it appears, if its name marks it as a secret
/// and not as something about one.
pub fn register_variable(name: &str, value: &str) {
    let name = name.to_ascii_uppercase();
    let describes_one =
        ["_NAME", "_FILE", "_PATH", "_DIR", "_TYPE", "_HOST"].iter().any(|end| name.ends_with(end));
    if has_secret_name(&name) && !describes_one && !name.starts_with("GIT_CONFIG_KEY_") {
        register(value);
    }
}

/// From now on, this variable is a secret whatever it looks like.
pub fn register_name(name: &str) {
    KNOWN_NAMES.write().unwrap_or_else(PoisonError::into_inner).insert(name.to_owned());
}

/// From now on, masks the secrets of a `.env` file, in case they are copied or printed.
pub fn register_env_file(text: &str) {
    for (name, value) in text.lines().filter_map(|line| line.split_once('=')) {
        let value = value.split(" #").next().unwrap_or_default().trim().trim_matches(['"', '\'']);
        register_variable(name.split_whitespace().next_back().unwrap_or_default(), value);
        if looks_random(value.as_bytes()) && !value.contains(' ') {
            register(value);
        }
    }
}

/// From now on, masks this value wherever it appears. Paths and plain words such as `postgres` are
/// let through, since hiding them everywhere would garble code.
pub fn register(value: &str) {
    // It may also be seen escaped in JSON, or a line at a time.
    let escaped = Value::from(value).to_string();
    let lines = value
        .lines()
        .map(str::trim)
        .filter(|line| line.len() >= 2 * SHORTEST_SECRET && !line.starts_with("-----"));
    [value, &escaped[1..escaped.len() - 1]].into_iter().chain(lines).for_each(register_spelling);
}

fn register_spelling(value: &str) {
    let is_plain_word = value.len() < 12 && value.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_path = value.starts_with('/') && value.matches('/').count() > 1 && !value.contains(['+', '=']);
    let mut known = KNOWN_VALUES.write().unwrap_or_else(PoisonError::into_inner);
    if value.len() >= SHORTEST_SECRET && !is_plain_word && !is_path && !known.iter().any(|old| old == value) {
        known.push(value.to_owned());
        known.sort_by_key(|value| std::cmp::Reverse(value.len()));
    }
}

/// Whether it holds a value that was registered, as against one that only looks like a secret.
pub fn holds_a_known_one(text: &str) -> bool {
    KNOWN_VALUES.read().unwrap_or_else(PoisonError::into_inner).iter().any(|value| text.contains(value))
}

pub fn mask(text: &str) -> Cow<'_, str> {
    let known = KNOWN_VALUES.read().unwrap_or_else(PoisonError::into_inner);
    let mut present = known.iter().filter(|value| text.contains(*value)).peekable();
    if present.peek().is_none() {
        return mask_shapes(text);
    }
    let replaced = present.fold(text.to_owned(), |text, value| text.replace(value, MASK));
    Cow::Owned(mask_shapes(&replaced).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_the_values_of_secret_variables_only() {
        register_variable("DEPLOY_TOKEN", "Zq81-unusual");
        register_variable("EDITOR", "Zq82-unusual");
        register_variable("POSTGRES_PASSWORD", "postgres");
        register_variable("AUTH_SERVICE_NAME", "Zq82-unusual");
        register_env_file("export DB_PASS='Zq83-unusual' # live\nSALT=z8q4z8q4z8\nHOST=db.internal");
        assert_eq!(mask("Zq83-unusual z8q4z8q4z8 db.internal"), "*** *** db.internal");
        assert_eq!(mask("Zq81-unusual Zq82-unusual postgres"), "*** Zq82-unusual postgres");
    }

    #[test]
    fn tells_secret_variables_from_their_look_alikes() {
        for name in ["OPENAI_API_KEY", "GITHUB_TOKEN", "PGPASSWORD", "npm_config__auth", "SSH_AUTH_SOCK"] {
            assert!(is_secret_variable(name, "x"), "{name}");
        }
        for name in ["PATH", "PWD", "GIT_AUTHOR_NAME", "TOKENIZERS_PARALLELISM", "GIT_CONFIG_KEY_0"] {
            assert!(!is_secret_variable(name, "x"), "{name}");
        }
        assert!(is_secret_variable("DATABASE_URL", "postgres://app:s3cr3t@db/x"));
    }
}
