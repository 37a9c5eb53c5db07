//! What the readers of output share.

use crate::run::UnnamedTests;

/// Keeps the work for each failure constant, whatever the output holds.
const MOST_DETAIL_LINES: usize = 200;

/// The lines after the one at `index`, up to the first that `ends` them.
pub fn block_after(lines: &[&str], index: usize, ends: impl Fn(&str) -> bool) -> String {
    let block = lines[index + 1..].iter().take(MOST_DETAIL_LINES).take_while(|line| !ends(line));
    Vec::from_iter(block.copied()).join("\n")
}

/// Adds up a summary such as `1 failed, 3 passed`.
pub fn counts(summary: &str) -> UnnamedTests {
    let words = Vec::from_iter(summary.split([' ', ',', ';', '|']).filter(|word| !word.is_empty()));
    let mut total = UnnamedTests::default();
    for (index, pair) in words.windows(2).enumerate() {
        let Ok(number) = pair[0].parse::<u32>().map(u64::from) else { continue };
        match pair[1] {
            "passed" | "xpassed" | "passing" => total.passed += number,
            "failed" | "error" | "errors" | "failing" | "timed" => total.failed += number,
            "skipped" | "xfailed" | "ignored" | "todo" | "pending" => total.skipped += number,
            "expected" if words.get(index + 2) == Some(&"fail") => total.skipped += number,
            _ => {}
        }
    }
    total
}

/// The number that follows `label`, or 0.
pub fn number_after(line: &str, label: &str) -> u64 {
    let digits =
        line.split_once(label).and_then(|(_, rest)| rest.split(|c: char| !c.is_ascii_digit()).next());
    digits.and_then(|digits| digits.parse::<u32>().ok()).map_or(0, u64::from)
}
