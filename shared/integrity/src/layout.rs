//! Telling a change of layout from a change of meaning.

use std::collections::HashSet;

use ddc_text::pattern;

/// Whether the two differ only in white space, quotes, brackets, dropped imports, and imports from Rust's `std`.
pub fn is_cosmetic(old: &str, new: &str) -> bool {
    let imports = pattern!(r"(?m)^\s*(?:use [^;]*;|from \S+ import (?:\([^)]*\)|.*)|import .*)");
    let imported = |text| {
        let lines = imports
            .find_iter(text)
            .map(|line| line.as_str())
            .filter(|line| !line.trim_start().starts_with("use std::") || line.contains(" as "));
        HashSet::<&str>::from_iter(lines.flat_map(tokens))
    };
    imported(new).is_subset(&imported(old))
        && tokens(&imports.replace_all(old, "")).eq(tokens(&imports.replace_all(new, "")))
}

/// A string literal is one token, so that white space inside it counts.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let token = pattern!(r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|[^\s\w,;(){}]"#);
    token.find_iter(text).map(|token| token.as_str().trim_matches(['"', '\'']))
}
