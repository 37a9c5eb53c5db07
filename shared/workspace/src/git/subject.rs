//! Wording a commit's subject as the repository words its own.

use ddc_text::pattern;

const LONGEST: usize = 72;
/// The words by which a goal's kind of change is known, in the terms of Conventional Commits.
const KINDS: [(&str, &str); 6] = [
    ("fix", "fix fixes repair correct bug crash broken"),
    ("docs", "document docs readme documentation docstring"),
    ("test", "test tests"),
    ("refactor", "refactor rename tidy simplify extract move remove"),
    ("perf", "speed optimise optimize faster"),
    ("chore", "bump upgrade"),
];

/// Follows what more than half of the recent subjects do: a type as a prefix, a small first letter, a full stop.
pub fn in_the_style_of(recent: &[String], title: &str) -> String {
    let prefix = pattern!(r"^(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\([^)]*\))?!?: ");
    let is_usual =
        |has_it: &dyn Fn(&str) -> bool| recent.iter().filter(|it| has_it(it)).count() * 2 > recent.len();
    let title = ddc_text::one_line(title, LONGEST);
    // One or two commits, such as "init", are no style.
    if recent.len() < 3 || prefix.is_match(&title) {
        return title;
    }
    let mut rest = title.trim_end_matches('.').to_owned();
    let starts_with = |is_case: fn(char) -> bool| is_usual(&|it| prefix.replace(it, "").starts_with(is_case));
    // A name such as `README` or `parseDate` keeps its case.
    if let Some(word) = pattern!(r"^[A-Za-z][a-z]*( |$)").find(&rest).map(|word| ..word.start() + 1) {
        if starts_with(char::is_lowercase) {
            rest[word].make_ascii_lowercase();
        } else if starts_with(char::is_uppercase) {
            rest[word].make_ascii_uppercase();
        }
    }
    let kind =
        if is_usual(&|it| prefix.is_match(it)) { format!("{}: ", kind_of(&title)) } else { String::new() };
    let rest = rest.strip_prefix("fix ").filter(|_| kind == "fix: ").unwrap_or(&rest);
    ddc_text::one_line(
        &format!("{kind}{rest}{}", if is_usual(&|it| it.ends_with('.')) { "." } else { "" }),
        LONGEST,
    )
}

fn kind_of(title: &str) -> &'static str {
    let title = title.to_lowercase();
    let kind = |word: &str| KINDS.iter().find(|(_, words)| words.split(' ').any(|it| it == word));
    title.split(|it: char| !it.is_alphanumeric()).take(3).find_map(kind).map_or("feat", |(kind, _)| kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_habits_of_most_recent_subjects_are_followed() {
        let conventional = "feat(api): add x|fix: handle y|Merge z|chore!: drop w";
        for (recent, title, subject) in [
            (conventional, "Fix the date parser.", "fix: the date parser"),
            (conventional, "Add tests for dates", "test: add tests for dates"),
            (conventional, "README for dates", "docs: README for dates"),
            (conventional, "Export as CSV", "feat: export as CSV"),
            (conventional, "perf(db): Cache rows", "perf(db): Cache rows"),
            ("Add x.|Fix y.|wip", "parse dates", "Parse dates."),
            ("init", "Parse dates", "Parse dates"),
        ] {
            assert_eq!(in_the_style_of(&Vec::from_iter(recent.split('|').map(String::from)), title), subject);
        }
    }
}
