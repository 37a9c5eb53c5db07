//! The secrets that this process has been told about.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{PoisonError, RwLock};

use serde_json::Value;

use crate::env_file::assignments;
use crate::shapes;
use crate::values::{is_absolute_path, is_plain_word};
use crate::variables::Variable;

const SHORTEST_SECRET: usize = 8;
/// Lines that start with one of these are the same in every private key of a kind. The second is OpenSSH's.
const KEY_HEADERS: [&str; 2] = ["-----", "b3BlbnNzaC1r"];

static KNOWN_NAMES: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());
static KNOWN_VALUES: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());
static ENVIRONMENT_SECRETS: RwLock<BTreeSet<Secret>> = RwLock::new(BTreeSet::new());

/// One spelling of a secret that a file could hold only by copying it. It has no `Debug`, so that it is never printed.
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

/// Whether a setting in a tool's configuration holds a secret. One that only says where to find a secret does not.
pub fn is_secret_setting(name: &str, value: &str) -> bool {
    variable(name, value).is_secret_setting()
}

/// From now on, masks this variable's secrets wherever they appear.
pub fn register_variable(name: &str, value: &str) {
    variable(name, value).secrets(false).iter().for_each(|secret| mask_from_now_on(secret));
    let secrets = unmistakable_secrets(name, value, false);
    ENVIRONMENT_SECRETS.write().unwrap_or_else(PoisonError::into_inner).extend(secrets);
}

/// From now on, treats this variable as a secret whatever it looks like.
pub fn register_name(name: &str) {
    KNOWN_NAMES.write().unwrap_or_else(PoisonError::into_inner).insert(name.to_owned());
}

/// From now on, masks the secrets of an env file, in case they are copied or printed.
pub fn register_env_file(text: &str) {
    for (name, value) in assignments(text) {
        variable(name, value).secrets(true).iter().for_each(|secret| mask_from_now_on(secret));
    }
}

/// From now on, masks the secrets that can be recognised in this text, even where they are repeated with no context.
pub fn register_secrets_in(text: &str) {
    shapes::find(text).into_iter().for_each(|span| register(&text[span]));
}

/// From now on, masks this value wherever it appears. A plain word is ignored, since masking it would garble code.
pub fn register(value: &str) {
    if !is_plain_word(value) {
        mask_from_now_on(value);
    }
}

fn mask_from_now_on(value: &str) {
    KNOWN_VALUES.write().unwrap_or_else(PoisonError::into_inner).extend(spellings(value));
}

/// The secrets of the registered variables that no work may copy into a file.
pub fn environment_secrets() -> BTreeSet<Secret> {
    ENVIRONMENT_SECRETS.read().unwrap_or_else(PoisonError::into_inner).clone()
}

/// The secrets of an env file that no work may copy into another file.
pub fn env_file_secrets(text: &str) -> Vec<Secret> {
    assignments(text).into_iter().flat_map(|(name, value)| unmistakable_secrets(name, value, true)).collect()
}

fn unmistakable_secrets(name: &str, value: &str, is_in_a_file: bool) -> Vec<Secret> {
    let variable = variable(name, value);
    let mut found = Vec::new();
    for secret in variable.secrets(is_in_a_file).iter().filter(|secret| variable.is_unmistakable(secret)) {
        // In a value of several lines, a line with spaces is likely to be boilerplate.
        let is_telling = |text: &String| !text.contains('\n') && (text == secret || !text.contains(' '));
        let spellings = spellings(secret).into_iter().filter(is_telling);
        found.extend(spellings.map(|value| Secret { variable: name.to_owned(), value }));
    }
    found
}

/// Returns the forms in which a value may be seen: whole, escaped in JSON, one line of it, or one item of a list.
/// Paths and short texts are left out, since masking them everywhere would garble code.
fn spellings(value: &str) -> Vec<String> {
    let escaped = Value::from(value).to_string();
    let lines = value.lines().flat_map(|line| line.split("\\n")).map(str::trim).filter(|line| {
        line.len() >= 2 * SHORTEST_SECRET && !KEY_HEADERS.iter().any(|header| line.starts_with(header))
    });
    let is_a_key = |item: &&str| !item.contains([' ', ':', '"']) && shapes::looks_random(item.as_bytes());
    let items = value.split(',').map(str::trim).filter(is_a_key);
    let all = [value, &escaped[1..escaped.len() - 1]].into_iter().chain(lines).chain(items);
    all.filter(|text| text.len() >= SHORTEST_SECRET && !is_absolute_path(text)).map(str::to_owned).collect()
}

/// Whether the text holds a registered value. One that only looks like a secret does not count.
pub fn contains_known_secret(text: &str) -> bool {
    KNOWN_VALUES.read().unwrap_or_else(PoisonError::into_inner).iter().any(|value| text.contains(value))
}

/// Returns the spans of the registered values in a text. They are in no order, and may overlap.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let values = KNOWN_VALUES.read().unwrap_or_else(PoisonError::into_inner);
    let present = values.iter().filter(|value| text.contains(*value));
    present.flat_map(|value| text.match_indices(value).map(|(start, _)| start..start + value.len())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "a1b2c3d4e5f6g7h8i9j0k1l2";

    #[test]
    fn a_secret_is_found_in_each_form_that_an_env_file_gives_it() {
        for (line, secret) in [
            ("RPC_URL=https://eth.example/v2/{}", KEY),
            ("FEED=https://example.com/feed?user=me&k={}#top", KEY),
            ("export MAPS_KEY=${MAPS_KEY:-{}}", KEY),
            ("MAPS_KEY: {}", KEY),
            ("AWS_SECRET_ACCESS_KEY={}", "/JalrXUtnF3MI/K7MD3NGbPxRf1CY3XAMPL3K3Y"),
            ("DATABASE_URL=postgres://app:Zq8%40r7x1m2k@db/x", "Zq8@r7x1m2k"),
            ("DB_PASSWORD={}", "swordfishes"),
            ("DB=mysql://app:{}@db", "barracudas"),
            ("SECRET_KEY={}", "PurpleMonkeyDishwasher"),
        ] {
            let line = line.replace("{}", secret);
            assert!(env_file_secrets(&line).iter().any(|found| found.value == secret), "{line}");
            register_env_file(&line);
            assert!(contains_known_secret(secret), "{line}");
        }
    }

    #[test]
    fn a_name_a_path_or_a_common_word_is_neither_masked_nor_a_copied_secret() {
        for line in [
            "GOOGLE_APPLICATION_CREDENTIALS=service-account.json",
            "JWT_PRIVATE_KEY=keys/jwt-private.pem",
            "SIGNING_KEY=/Users/Ann/Library/Keys/Main",
            "CACHE_KEY=UserProfile",
            "SORT_KEY=position",
            "QUEUE=OrderProcessingDeadLetterQueueMain",
            "DB_PASSWORD=postgres",
            "DB_PASSWORD=mypassword",
            "DB=postgres://bookshop:bookshop@db/bookshop",
            "SOURCE=https://example.com/a/b/commit/0a1b2c3d4e5f6a7b8c9d0a1b2c3d4e5f6a7b8c9d",
            "LOGIN=https://login.example/0a1b2c3d-4e5f-6a7b-8c9d-0a1b2c3d4e5f/v2",
            "DOCS=https://example.com/how-to-move-from-s3-to-r2-in-2026",
        ] {
            register_env_file(line);
            assert!(env_file_secrets(line).is_empty() && !contains_known_secret(line), "{line}");
        }
    }
}
