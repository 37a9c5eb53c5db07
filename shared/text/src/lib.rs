//! Shortening text without splitting a character or a secret, and other helpers for messages.

pub mod pattern;

/// Masks secrets, then keeps about `limit` bytes from the two ends and says how much was left out.
pub fn excerpt(text: &str, limit: usize) -> String {
    TextEnds::of(text, limit).excerpt(limit)
}

/// The two ends of a masked text, kept so that an excerpt can be made later, when its size is known.
pub struct TextEnds {
    head: String,
    tail: String,
    /// The length of the whole text in bytes.
    pub length: usize,
}

impl TextEnds {
    pub fn of(text: &str, largest_limit: usize) -> Self {
        let text = ddc_redact::mask(text);
        Self {
            head: head(&text, largest_limit).into(),
            tail: tail(&text, largest_limit).into(),
            length: text.len(),
        }
    }

    /// The end gets the larger share, because that is where tools print their conclusions.
    pub fn excerpt(&self, limit: usize) -> String {
        if self.length <= limit {
            return self.head.clone();
        }
        let (head, tail) = (head(&self.head, limit / 3), tail(&self.tail, limit - limit / 3));
        join_ends(head, (self.length - head.len() - tail.len()) as u64, tail)
    }
}

fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

pub fn join_ends(head: &str, omitted_bytes: u64, tail: &str) -> String {
    format!("{head}\n[... {omitted_bytes} bytes cut ...]\n{tail}")
}

/// Masks secrets and gives one line of at most `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let text = ddc_redact::mask(text);
    let mut characters =
        text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let mut line: String = characters.by_ref().take(limit).collect();
    if characters.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// Masks secrets and gives one line of at most `limit` characters. It keeps both ends, since a tool's summary comes last.
pub fn both_ends(text: &str, limit: usize) -> String {
    let line = one_line(text, usize::MAX);
    let (length, head) = (line.chars().count(), limit * 2 / 5);
    if length <= limit {
        return line;
    }
    line.chars().take(head).chain(['…']).chain(line.chars().skip(length + head + 1 - limit)).collect()
}

/// Whether a character could move a terminal's cursor, or make text read otherwise than it runs.
pub fn is_deceptive(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\t')
        || matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Spells out each deceptive character as an escape, since a reviewer should see that they are there.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if is_deceptive(character) { shown.extend(character.escape_unicode()) } else { shown.push(character) }
    }
    shown
}

/// Puts a number before a noun, as in "1 round" and "2 rounds".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first `most` items, and how many more there are.
pub fn some_of(items: impl IntoIterator<Item = impl ToString>, most: usize, separator: &str) -> String {
    let mut items = items.into_iter();
    let mut shown = Vec::from_iter(items.by_ref().take(most).map(|item| item.to_string()));
    shown.extend(Some(items.count()).filter(|more| *more > 0).map(|more| format!("and {more} more")));
    shown.join(separator)
}

/// Whether the word is probably a typo for `meant`.
pub fn is_typo_of(word: &str, meant: &str) -> bool {
    word != meant && strsim::levenshtein(&word.to_lowercase(), meant) <= 2
}

/// The candidate that a mistyped word most likely meant.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let scored = candidates.into_iter().map(|candidate| (strsim::jaro_winkler(&word, candidate), candidate));
    scored
        .filter(|(likeness, _)| *likeness > 0.7)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// A hint for a word that is not one of the valid ones.
pub fn suggestion(word: &str, valid: &[&str]) -> String {
    match nearest(word, valid.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`? The choices are {}", valid.join(", ")),
        None if valid.is_empty() => "remove it".to_owned(),
        None => format!("the choices are {}", valid.join(", ")),
    }
}

/// Returns every substring that has this many characters.
pub fn substrings(text: &str, characters: usize) -> impl Iterator<Item = &str> {
    let bounds = || text.char_indices().map(|(position, _)| position).chain([text.len()]);
    bounds().zip(bounds().skip(characters.max(1))).map(|(start, end)| &text[start..end])
}

/// The words of some prose, with file names left whole.
pub fn words_and_file_names(prose: &str) -> impl Iterator<Item = &str> {
    prose.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).map(|word| word.trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn one_line_folds_white_space_and_marks_a_cut() {
        assert_eq!(one_line("  a\n\tb ", 10), "a b");
        assert_eq!(one_line("你好世界🙂!", 5), "你好世界…");
    }

    #[test]
    fn a_secret_at_the_cut_does_not_leak_in_part() {
        let text = format!("{} ghp_{}", "x".repeat(100), "Z9".repeat(18));
        assert!(!excerpt(&text, 30).contains("Z9"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_excerpt_is_whole_or_says_that_it_was_cut(text in "[a中🙂é\n]{0,80}", limit in 0..200usize) {
            let short = excerpt(&text, limit);
            prop_assert_eq!(short == text, text.len() <= limit);
            prop_assert_eq!(short.contains("bytes cut"), text.len() > limit);
            prop_assert!(short.len() <= limit + 30);
        }
    }
}
