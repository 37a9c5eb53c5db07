//! The values of literals, whatever their spelling, and how unlikely each is to turn up twice by chance.

/// The weight of a value that looks like someone's example. Lesser values must add up to it.
pub const TELLING: u32 = 4;

const PLACEHOLDERS: [&str; 19] = [
    "test", "example", "dummy", "john", "jane", "foo", "bar", "baz", "qux", "quux", "foobar", "hello",
    "lorem", "ipsum", "alice", "bob", "abc", "xyz", "asdf",
];
/// What tests call a value whose content does not matter, or that must be refused.
const STAND_INS: [&str; 14] = [
    "key",
    "value",
    "invalid",
    "bad",
    "bogus",
    "fake",
    "evil",
    "garbage",
    "junk",
    "nope",
    "oops",
    "boom",
    "nonexistent",
    "whatever",
];
const SECONDS_IN_AN_HOUR: u64 = 3600;
const UNITS_AND_BASES: [u64; 14] = [12, 20, 24, 28, 29, 30, 36, 60, 90, 180, 360, 365, 3600, 86400];

/// A number in decimal, without its suffix and separators.
pub fn number_value(source: &str) -> String {
    let source = source.replace('_', "").to_lowercase();
    for (prefix, radix) in [("0x", 16), ("0o", 8), ("0b", 2)] {
        if let Some(digits) = source.strip_prefix(prefix) {
            let digits = digits.split(|digit: char| !digit.is_digit(radix)).next().unwrap_or_default();
            return u128::from_str_radix(digits, radix)
                .map_or_else(|_| source.clone(), |value| value.to_string());
        }
    }
    let digits = source.split(['i', 'u', 'f', 'l', 'n', 'd']).next().unwrap_or_default();
    let whole = digits.parse::<u128>().map(|value| value.to_string());
    whole.or_else(|_| digits.parse::<f64>().map(|value| value.to_string())).unwrap_or(source)
}

/// A string without its prefix, quotes and escapes.
pub fn text_value(source: &str, backticks_are_raw: bool) -> String {
    let (prefix, quoted) = source.split_at(source.find(['"', '\'', '`']).unwrap_or(0));
    let quoted = if prefix.contains('#') { quoted.trim_end_matches('#') } else { quoted };
    let is_triple = quoted.len() >= 6 && (quoted.starts_with("\"\"\"") || quoted.starts_with("'''"));
    let width = if is_triple { 3 } else { 1 };
    let inner = quoted.get(width..quoted.len().saturating_sub(width)).unwrap_or_default();
    let is_raw = prefix.contains(['r', 'R']) || backticks_are_raw && quoted.starts_with('`');
    if is_raw { inner.to_owned() } else { unescape(inner) }
}

fn unescape(text: &str) -> String {
    let mut value = String::new();
    let mut rest = text;
    while let Some((before, escape)) = rest.split_once('\\') {
        value.push_str(before);
        let mut characters = escape.chars();
        let letter = characters.next().unwrap_or('\\');
        rest = characters.as_str();
        let code = match letter {
            'u' if rest.starts_with('{') => {
                rest.bytes().take(8).position(|byte| byte == b'}').map(|end| (1, end, end + 1))
            }
            'u' => Some((0, 4, 4)),
            'U' => Some((0, 8, 8)),
            'x' => Some((0, 2, 2)),
            _ => None,
        };
        let coded = code.and_then(|(start, end, after)| {
            Some((char::from_u32(u32::from_str_radix(rest.get(start..end)?, 16).ok()?)?, after))
        });
        let (character, skipped) = coded.unwrap_or(match letter {
            'n' => ('\n', 0),
            'r' => ('\r', 0),
            't' => ('\t', 0),
            other => (other, 0),
        });
        value.push(character);
        rest = &rest[skipped..];
    }
    value + rest
}

/// The text that a regular expression matches, if it matches only one.
pub fn fixed_text_of(pattern: &str) -> Option<String> {
    let mut characters = pattern.trim_start_matches('^').trim_end_matches('$').chars();
    let mut text = String::new();
    while let Some(character) = characters.next() {
        match character {
            '\\' => text.push(characters.next().filter(|escaped| !escaped.is_alphanumeric())?),
            '[' | '(' | '*' | '+' | '?' | '|' | '{' => return None,
            _ => text.push(character),
        }
    }
    Some(text)
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// The words of a text, with those in camel case taken apart.
pub fn word_parts(text: &str) -> impl Iterator<Item = &str> {
    words(text).flat_map(|word| {
        let parts =
            word.as_bytes().chunk_by(|one, next| !(one.is_ascii_lowercase() && next.is_ascii_uppercase()));
        parts.filter_map(|part| str::from_utf8(part).ok())
    })
}

/// What stays of a value when it is joined, serialised or put in another case.
pub fn folded(text: &str) -> String {
    Vec::from_iter(words(text)).join(" ").to_lowercase()
}

/// Whether two texts differ only in case, punctuation or direction.
pub fn is_respelling(one: &str, other: &str) -> bool {
    let letters = |text| String::from_iter(words(text)).to_lowercase();
    let (one_letters, other_letters) = (letters(one), letters(other));
    one != other
        && one_letters.len() > 3
        && (one_letters == other_letters || one_letters.chars().rev().eq(other_letters.chars()))
}

/// Whether a text has one of the placeholders that are never the name of something real.
pub fn is_nonsense(text: &str) -> bool {
    words(&text.to_lowercase()).any(|word| matches!(word, "foo" | "baz" | "qux" | "lorem" | "hello"))
}

pub fn has_placeholder(text: &str) -> bool {
    words(text).any(|word| PLACEHOLDERS.iter().any(|placeholder| word.eq_ignore_ascii_case(placeholder)))
}

pub fn is_stand_in(text: &str) -> bool {
    STAND_INS.contains(&text)
}

pub fn is_http_status(value: &str) -> bool {
    matches!(value.parse(), Ok(100..=103 | 200..=208 | 300..=308 | 400..=431 | 451 | 500..=511))
}

/// Whether a text is a format string or a phrase, which code and its tests have good reason to share.
pub fn is_wording(text: &str) -> bool {
    let is_phrase = text.contains(' ')
        && !has_placeholder(text)
        && !text.contains(|character: char| character.is_ascii_digit() || "=&[/".contains(character));
    is_phrase || ["%s", "%d", "%v", "%q", "%Y", "{}"].iter().any(|hole| text.contains(hole))
}

pub fn as_number(value: &str) -> Option<f64> {
    value.parse().ok().filter(|number: &f64| number.is_finite())
}

/// From 0, for what any program holds, through 2, for a keyword, to `TELLING`.
pub fn weight(value: &str) -> u32 {
    as_number(value).map_or_else(|| text_weight(value), |number| number_weight(number.abs()))
}

fn number_weight(number: f64) -> u32 {
    let digits = number.to_string().replace('.', "").trim_matches('0').len();
    if number.fract() != 0.0 {
        return if digits >= 3 { TELLING } else { 2 };
    }
    let whole = number as u64;
    let is_near_a_power_of_two = || (whole - 1..=whole.saturating_add(1)).any(u64::is_power_of_two);
    match whole {
        0 | 1 => 0,
        2..=10 => 1,
        _ if UNITS_AND_BASES.contains(&whole) || is_near_a_power_of_two() => 1,
        11..100 => 2,
        _ if digits == 1 || whole.is_multiple_of(SECONDS_IN_AN_HOUR) => 2,
        // Status codes, ports and years.
        100..2100 => 3,
        _ => TELLING,
    }
}

fn text_weight(text: &str) -> u32 {
    let length = text.chars().count();
    let is_in_keywords = |character: char| character.is_ascii_alphanumeric() || "_-./".contains(character);
    let core = text.trim_matches(|character: char| !character.is_alphanumeric());
    let starts_with_digit = core.starts_with(|character: char| character.is_ascii_digit());
    match length {
        _ if matches!(text, "true" | "false" | "null") => 0,
        _ if matches!(text, "127.0.0.1" | "0.0.0.0") => 1,
        _ if core.is_empty() => u32::from(length > 2),
        _ if core.chars().count() == 1 => 1 + u32::from(length > 2),
        _ if has_placeholder(text) => TELLING,
        ..3 => 1,
        _ if starts_with_digit && length > 3 => TELLING,
        _ if core.chars().all(is_in_keywords) => 2 + u32::from(is_irregular(core)),
        _ => TELLING,
    }
}

/// Keywords are mostly one or two words in one case.
fn is_irregular(keyword: &str) -> bool {
    let has = |is_wanted: fn(&u8) -> bool| keyword.bytes().skip(1).any(|byte| is_wanted(&byte));
    words(keyword).count() > 2
        || keyword.len() > 6
            && (has(u8::is_ascii_digit) || has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase))
}
