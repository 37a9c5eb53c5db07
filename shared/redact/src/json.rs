//! Masking within JSON, where a key can say that its value is a secret.

use std::borrow::Cow;
use std::sync::LazyLock;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::mask::{MASK, mask};

/// The value of each of these keys is masked, whatever it looks like.
const SECRET_KEYS: &str = "token access_token refresh_token id_token secret client_secret corpsecret password passwd api_key apikey \
    authorization auth credential credentials cookie session_key private_key signing_key webhook_secret";

/// A copy of any serialisable value with every string in it masked.
pub fn masked<T: Serialize + DeserializeOwned>(value: &T) -> serde_json::Result<T> {
    serde_json::from_value(masked_json(value))
}

pub fn masked_json(value: &impl Serialize) -> Value {
    let mut json = serde_json::to_value(value).expect("ddc's types serialise to JSON");
    mask_within(&mut json, false);
    json
}

/// Masks another program's JSON. ddc does not rely on its shape, so keys are masked too, and a secret key's value is
/// replaced whatever its type.
pub fn mask_foreign_json(json: &mut Value) {
    mask_within(json, true);
}

fn mask_within(json: &mut Value, is_foreign: bool) {
    match json {
        Value::String(text) => {
            if let Cow::Owned(masked) = mask(text) {
                *text = masked;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mask_within(item, is_foreign)),
        Value::Object(fields) => {
            if is_foreign && fields.keys().any(|key| matches!(mask(key), Cow::Owned(_))) {
                *fields = std::mem::take(fields)
                    .into_iter()
                    .map(|(key, value)| (mask(&key).into_owned(), value))
                    .collect();
            }
            for (key, value) in fields {
                let is_a_pin = value.is_number() && !key.to_lowercase().ends_with("token");
                let contains_secret =
                    if is_foreign { is_a_pin || has_text(value) } else { value.is_string() };
                if contains_secret && is_secret_key(key, is_foreign) {
                    *value = MASK.into()
                } else {
                    mask_within(value, is_foreign)
                }
            }
        }
        _ => {}
    }
}

fn has_text(json: &Value) -> bool {
    match json {
        Value::Array(items) => items.iter().any(has_text),
        Value::Object(fields) => fields.values().any(has_text),
        other => other.is_string(),
    }
}

/// Another program's key may also end in such a name, as `DB_PASSWORD` and `githubToken` do.
fn is_secret_key(key: &str, is_foreign: bool) -> bool {
    static KEYS: LazyLock<Vec<&str>> = LazyLock::new(|| SECRET_KEYS.split_whitespace().collect());
    if is_foreign {
        let key = key.to_lowercase().replace('-', "_");
        !key.ends_with("oauth")
            && KEYS.iter().any(|listed| key.ends_with(listed) || key.ends_with(&listed.replace('_', "")))
    } else {
        KEYS.iter().any(|listed| key.eq_ignore_ascii_case(listed))
    }
}
