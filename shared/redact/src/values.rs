//! Telling a random value from the names, paths and placeholders that people write.

use crate::shapes::looks_random;

const PLACEHOLDERS: &str = "A ABC ADMIN API CHANGE CHANGEME CHANGETHIS DEFAULT DEV DEVELOPMENT DUMMY EXAMPLE FAKE HERE IN \
    KEY LOCAL ME MY NOT PASS PASSWORD PLACEHOLDER POSTGRES PRODUCTION REPLACE ROOT SECRET SET SK TEST TESTING THIS TODO TOKEN YOUR";
/// These words are common in code, and as the password of a development service.
const COMMON_WORDS: &str = "AIRFLOW APP CLICKHOUSE DATABASE DB DISABLED DJANGO DOCKER ELASTIC GRAFANA GUEST HOMESTEAD \
    INSECURE IT KEYCLOAK LARAVEL LOCALHOST MARIADB MINIO MONGO MYSQL NO OPTIONAL POSTGRESQL PWD RABBITMQ REDACTED REDIS \
    REQUIRED SUPER UNDEFINED USER USERNAME WORDPRESS";
const FILE_EXTENSIONS: &str =
    "json pem key p8 p12 pfx crt cer der jks keystore pub gpg asc txt yaml yml toml ini conf";

/// Whether a list of words, separated by spaces, has this one in any case.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Whether the value is one that is meant to be replaced, such as `your-api-key-here` or `xxxx`.
pub fn is_placeholder(value: &str) -> bool {
    let is_filler =
        |word: &str| is_among(word, PLACEHOLDERS) || word.bytes().all(|byte| b"xX".contains(&byte));
    value.split(|c: char| !c.is_ascii_alphabetic()).all(is_filler)
}

/// Whether the value is short and has only lower-case letters.
pub fn is_plain_word(value: &str) -> bool {
    value.len() < 12 && value.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// Whether a plain word is made of common ones, as `postgres` and `mypassword` are.
pub fn is_common_word(word: &str) -> bool {
    let starts_the_word =
        |listed: &&str| word.get(..listed.len()).is_some_and(|it| it.eq_ignore_ascii_case(listed));
    let listed = PLACEHOLDERS.split(' ').chain(COMMON_WORDS.split(' '));
    word.is_empty() || listed.filter(starts_the_word).any(|listed| is_common_word(&word[listed.len()..]))
}

/// Whether the value reads as a name in code does, such as `UserProfile` or `order-events`.
pub fn reads_as_words(value: &str) -> bool {
    let parts = value.as_bytes().split(|byte| b"_-.:/ ".contains(byte));
    let words = Vec::from_iter(parts.flat_map(|part| part.chunk_by(|_, next| !next.is_ascii_uppercase())));
    let is_a_word = |word: &&[u8]| {
        (2..=16).contains(&word.len())
            && word.iter().all(u8::is_ascii_alphabetic)
            && word.iter().any(|letter| b"aeiouy".contains(&letter.to_ascii_lowercase()))
    };
    !words.is_empty() && words.iter().all(is_a_word) && value.len() >= 4 * words.len()
}

pub fn has_random_word(value: &str) -> bool {
    let is_random = |word: &str| word.len() >= 10 && looks_random(word.as_bytes()) && !reads_as_words(word);
    value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
}

/// A key in Base64 can start with a slash too. It has far more capitals than a path, and no punctuation.
pub fn is_absolute_path(value: &str) -> bool {
    let could_be_base64 = || {
        value.len() >= 20
            && value.bytes().filter(u8::is_ascii_uppercase).count() * 7 >= value.len()
            && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'/')
            && !reads_as_words(value)
    };
    value.starts_with('/')
        && value.matches('/').count() > 1
        && !value.contains(['+', '='])
        && !could_be_base64()
}

/// Whether the value names a file, such as `keys/jwt.pem`.
pub fn is_file_path(value: &str) -> bool {
    let is_relative = ["./", "../", "~/"].iter().any(|start| value.starts_with(start))
        || value.rsplit_once('.').is_some_and(|(_, extension)| is_among(extension, FILE_EXTENSIONS));
    is_absolute_path(value)
        || is_relative && value.chars().all(|c| c.is_alphanumeric() || "/._-~".contains(c))
}
