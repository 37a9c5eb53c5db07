//! The parts of a URL that can be secret.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use crate::values::{has_random_word, is_among};

const SHORTEST_KEY: usize = 20;
/// In a path, what follows one of these is a public identifier.
const BEFORE_AN_IDENTIFIER: &str = "commit commits blob tree raw archive compare d gist";

/// Removes the user and the password from each HTTP URL in a text. A login that only names a variable stays.
pub fn without_url_logins(text: &str) -> Cow<'_, str> {
    static LOGIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(https?://)[^\s/"'{]+@"#).expect("the pattern is valid"));
    LOGIN.replace_all(text, |found: &Captures<'_>| {
        let names_a_variable = found[0].contains(":$") || found[0].contains("/$");
        if names_a_variable { found[0].to_owned() } else { found[1].to_owned() }
    })
}

/// Returns the long random path segments and query values of a URL. Many services put their key there.
pub fn random_parts(value: &str) -> Vec<&str> {
    let Some((_, address)) = value.split_once("://").filter(|_| !value.contains(char::is_whitespace)) else {
        return vec![];
    };
    let address = address.split('#').next().unwrap_or_default();
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    let in_path = path
        .split('/')
        .zip(path.split('/').skip(1))
        .filter(|(before, segment)| !is_among(before, BEFORE_AN_IDENTIFIER) && !is_uuid(segment));
    let in_query = query
        .split('&')
        .filter_map(|pair| pair.split_once('='))
        .filter(|(name, _)| !name.to_ascii_lowercase().ends_with("id"));
    let could_be_a_key = |part: &&str| {
        part.len() >= SHORTEST_KEY
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_%=".contains(&byte))
    };
    in_path
        .chain(in_query)
        .map(|(_, part)| part)
        .filter(could_be_a_key)
        .filter(|part| has_random_word(part))
        .collect()
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}
