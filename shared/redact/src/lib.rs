//! Recognising and masking secrets.
//!
//! The values to hide are registered once for the whole process, so that no call site can forget them.

mod diff;
mod json;
mod shapes;
mod variables;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{PoisonError, RwLock};

use serde_json::Value;

pub use diff::mask_diff;
pub use json::{mask_foreign_json, masked, masked_json};
use variables::{Variable, assignments};

const MASK: &str = "***";
const SHORTEST_SECRET: usize = 8;
/// How the lines begin that all private keys of a kind have in common. The second is OpenSSH's.
const KEY_HEADERS: [&str; 2] = ["-----", "b3BlbnNzaC1r"];

static KNOWN_NAMES: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());
static KNOWN_VALUES: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());
static OF_THE_ENVIRONMENT: RwLock<BTreeSet<Secret>> = RwLock::new(BTreeSet::new());

/// One spelling of a value that no file could hold by chance. It has no `Debug`, so that it is never printed.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Secret {
    pub variable: String,
    pub value: String,
}

fn variable<'a>(name: &str, value: &'a str) -> Variable<'a> {
    Variable::new(name, value, KNOWN_NAMES.read().unwrap_or_else(PoisonError::into_inner).contains(name))
}

/// Whether an environment variable should be kept from children that have no need of it.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    variable(name, value).is_withheld()
}

/// From now on, masks this variable's secrets wherever they appear.
pub fn register_variable(name: &str, value: &str) {
    variable(name, value).secrets(false).into_iter().for_each(register);
    let secrets = unmistakable(name, value, false);
    OF_THE_ENVIRONMENT.write().unwrap_or_else(PoisonError::into_inner).extend(secrets);
}

/// From now on, this variable is a secret whatever it looks like.
pub fn register_name(name: &str) {
    KNOWN_NAMES.write().unwrap_or_else(PoisonError::into_inner).insert(name.to_owned());
}

/// From now on, masks the secrets of an env file, in case they are copied or printed.
pub fn register_env_file(text: &str) {
    assignments(text)
        .into_iter()
        .flat_map(|(name, value)| variable(name, value).secrets(true))
        .for_each(register);
}

/// From now on, masks the secrets that this text gives away, also where they are repeated with nothing to mark them.
pub fn register_those_in(text: &str) {
    shapes::find(text).into_iter().for_each(|span| register(&text[span]));
}

/// From now on, masks this value wherever it appears.
pub fn register(value: &str) {
    KNOWN_VALUES.write().unwrap_or_else(PoisonError::into_inner).extend(spellings(value));
}

/// Those of the variables that have been registered.
pub fn of_the_environment() -> BTreeSet<Secret> {
    OF_THE_ENVIRONMENT.read().unwrap_or_else(PoisonError::into_inner).clone()
}

pub fn of_env_file(text: &str) -> Vec<Secret> {
    assignments(text).into_iter().flat_map(|(name, value)| unmistakable(name, value, true)).collect()
}

fn unmistakable(name: &str, value: &str, is_in_a_file: bool) -> Vec<Secret> {
    let variable = variable(name, value);
    let secrets =
        variable.secrets(is_in_a_file).into_iter().filter(|secret| variable.is_unmistakable(secret));
    // Of several lines, those with spaces are likely to be boilerplate.
    let spellings = |secret| {
        spellings(secret)
            .into_iter()
            .filter(move |it| !it.contains('\n') && (it == secret || !it.contains(' ')))
    };
    secrets.flat_map(spellings).map(|value| Secret { variable: name.to_owned(), value }).collect()
}

/// A value may also be seen escaped in JSON, or a line or a list's item at a time. Paths and plain words such as
/// `postgres` have none, since hiding them everywhere would garble code.
fn spellings(value: &str) -> Vec<String> {
    let escaped = Value::from(value).to_string();
    let lines = value.lines().flat_map(|line| line.split("\\n")).map(str::trim).filter(|line| {
        line.len() >= 2 * SHORTEST_SECRET && !KEY_HEADERS.iter().any(|header| line.starts_with(header))
    });
    let is_a_key = |item: &&str| !item.contains([' ', ':', '"']) && shapes::looks_random(item.as_bytes());
    let items = value.split(',').map(str::trim).filter(is_a_key);
    let is_distinct = |value: &&str| {
        let is_plain_word = value.len() < 12 && value.bytes().all(|byte| byte.is_ascii_lowercase());
        let is_path = value.starts_with('/') && value.matches('/').count() > 1 && !value.contains(['+', '=']);
        value.len() >= SHORTEST_SECRET && !is_plain_word && !is_path
    };
    let all = [value, &escaped[1..escaped.len() - 1]].into_iter().chain(lines).chain(items);
    all.filter(is_distinct).map(str::to_owned).collect()
}

/// Whether it holds a value that was registered, as against one that only looks like a secret.
pub fn holds_a_known_one(text: &str) -> bool {
    KNOWN_VALUES.read().unwrap_or_else(PoisonError::into_inner).iter().any(|value| text.contains(value))
}

pub fn holds_one(text: &str) -> bool {
    mask(text) != text
}

pub fn mask(text: &str) -> Cow<'_, str> {
    let spans = find(text);
    if spans.is_empty() {
        return Cow::Borrowed(text);
    }
    let (mut masked, mut position) = (String::new(), 0);
    for span in spans {
        masked.extend([&text[position..span.start], MASK]);
        position = span.end;
    }
    Cow::Owned(masked + &text[position..])
}

/// Where the secrets are, in order and with no overlap.
fn find(text: &str) -> Vec<Range<usize>> {
    let (known, mut spans) =
        (KNOWN_VALUES.read().unwrap_or_else(PoisonError::into_inner), shapes::find(text));
    for value in known.iter().filter(|value| text.contains(*value)) {
        spans.extend(text.match_indices(value).map(|(start, _)| start..start + value.len()));
    }
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    spans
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
        register_env_file("export DB_PASS='Zq83-unusual' # live\nNONCE=z8q4z8q4z8\nHOST=db.internal");
        assert_eq!(mask("Zq83-unusual z8q4z8q4z8 db.internal"), "*** *** db.internal");
        assert_eq!(mask("Zq81-unusual Zq82-unusual postgres"), "*** Zq82-unusual postgres");
    }

    #[test]
    fn masks_a_part_of_a_value_by_itself() {
        register_variable("DATABASE_URL", "postgres://app:Zq84-unusual@db/shop");
        register_variable("STRIPE_KEYS", "z8q5z8q5z8,z8q6z8q6z8");
        assert_eq!(mask("Zq84-unusual at db/shop, z8q6z8q6z8"), "*** at db/shop, ***");
    }
}
