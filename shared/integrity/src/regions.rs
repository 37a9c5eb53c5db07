//! Taking back changes to some regions of a file while keeping the rest.

use std::collections::HashMap;
use std::ops::Range;

use ddc_text::pattern;
use similar::{Algorithm, DiffTag};

#[derive(Debug, Clone)]
pub struct Region {
    /// Regions in two versions of a file are the same region if they have the same key.
    pub key: String,
    pub range: Range<usize>,
    /// A doc comment is a region so that it can be matched, but matters only if either version holds a test.
    pub is_test: bool,
    /// Whether it belongs to a piece of code and cannot stand without it, as a doc comment does.
    pub is_attached: bool,
}

#[derive(Debug, Default)]
pub struct Spliced {
    /// The new file with its regions as they were.
    pub text: String,
    /// The keys of the regions that differ.
    pub keys: Vec<String>,
    /// What was added, if nothing was removed or reworded.
    pub added: Option<String>,
    /// Whether some of the added text went into a region that was there before.
    pub extends: bool,
}

impl Region {
    pub fn test(key: impl Into<String>, range: Range<usize>) -> Self {
        Self { key: key.into(), range, is_test: true, is_attached: false }
    }

    pub fn attached(key: String, range: Range<usize>, is_test: bool) -> Self {
        Self { key, range, is_test, is_attached: true }
    }
}

/// Puts the old regions back into the new text. Returns `None` if no region differs, apart from changes that
/// `is_harmless` allows.
pub fn splice(
    (old, old_regions): (&str, Vec<Region>),
    (new, new_regions): (&str, Vec<Region>),
    is_harmless: impl Fn(&str, &str) -> bool,
) -> Option<Spliced> {
    let (old_regions, new_regions) = (disjoint(old_regions), disjoint(new_regions));
    let mut unmatched: HashMap<&str, Vec<&Region>> = HashMap::new();
    old_regions.iter().rev().for_each(|region| unmatched.entry(&region.key).or_default().push(region));

    let (mut edits, mut spliced) = (Vec::new(), Spliced { added: Some(String::new()), ..Spliced::default() });
    for region in &new_regions {
        let had_key = unmatched.contains_key(region.key.as_str());
        let former = unmatched.get_mut(region.key.as_str()).and_then(Vec::pop);
        let (was, is) = (former.map_or("", |former| &old[former.range.clone()]), &new[region.range.clone()]);
        if (region.is_test || former.is_some_and(|former| former.is_test))
            && was != is
            && !is_harmless(was, is)
        {
            spliced.note(&region.key, added_text(was, is).filter(|_| former.is_some() == had_key), had_key);
            edits.push((region.range.clone(), was.to_owned()));
        }
    }
    let mut removed = Vec::from_iter(unmatched.into_values().flatten().filter(|region| region.is_test));
    removed.sort_by_key(|region| region.range.start);
    for region in removed {
        let place = counterpart(old, &region.range, new);
        let place = new_regions
            .iter()
            .find(|other| other.range.start < place && place < other.range.end)
            .map_or(place, |other| other.range.end);
        spliced.note(&region.key, None, true);
        edits.push((place..place, format!("\n{}\n", &old[region.range.clone()])));
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut position = 0;
    for (range, replacement) in &edits {
        spliced.text += &new[position..range.start];
        spliced.text += replacement;
        position = range.end;
    }
    spliced.text += &new[position..];
    (!edits.is_empty()).then_some(spliced)
}

/// Puts the new regions into the old text.
pub fn with_new_tests(
    (old, old_regions): (&str, Vec<Region>),
    (new, new_regions): (&str, Vec<Region>),
) -> String {
    let is_known = |region: &Region| old_regions.iter().any(|former| former.key == region.key);
    // A doc comment or an attribute of something new has no place in the old text.
    let mut regions = disjoint(new_regions);
    regions.retain(|region| !region.is_attached || is_known(region));
    // New tests at the top level go last, where they cannot land inside old code, unless an old test follows them.
    let last_known = regions.iter().rposition(|region| !region.is_attached && is_known(region));
    let is_appended = |region: &mut Region| {
        region.is_test
            && !is_known(region)
            && (region.range.start == 0 || new[..region.range.start].ends_with('\n'))
    };
    let appended = Vec::from_iter(regions.extract_if(last_known.map_or(0, |at| at + 1).., is_appended));
    let text =
        splice((new, regions), (old, old_regions), |_, _| false).map_or_else(|| old.to_owned(), |it| it.text);
    appended.iter().fold(text, |text, region| format!("{text}\n{}\n", &new[region.range.clone()]))
}

impl Spliced {
    pub fn note(&mut self, key: &str, added: Option<String>, extends: bool) {
        self.keys.push(key.to_owned());
        self.added = self.added.take().zip(added).map(|(earlier, added)| earlier + &added);
        self.extends |= extends;
    }
}

fn disjoint(mut regions: Vec<Region>) -> Vec<Region> {
    regions.sort_by_key(|region| (region.range.start, std::cmp::Reverse(region.range.end)));
    regions.dedup_by(|later, earlier| later.range.start < earlier.range.end);
    regions
}

/// Finds the position in `new` for a region that was removed from `old`: after the nearest surviving line above it.
fn counterpart(old: &str, range: &Range<usize>, new: &str) -> usize {
    if old[range.end..].trim().is_empty() {
        return new.len();
    }
    let rest = Vec::from_iter(old[..range.start].split_inclusive('\n').filter(|line| line.ends_with('\n')));
    let above = rest.len();
    let (rest, lines) = (
        [rest, old[range.end..].split_inclusive('\n').collect()].concat(),
        Vec::from_iter(new.split_inclusive('\n')),
    );
    let ops = similar::capture_diff_slices(Algorithm::Patience, &rest, &lines);
    let line = ops.iter().map(|op| op.as_tag_tuple()).find(|(_, old, _)| old.end >= above).map_or(
        0,
        |(tag, old, new)| match tag {
            DiffTag::Insert => new.start,
            _ => new.end.min(new.start + above.saturating_sub(old.start)),
        },
    );
    lines[..line].iter().map(|line| line.len()).sum()
}

/// The lines of `new` that are not in `old`, if every word of `old` is still there and in order.
pub fn added_text(old: &str, new: &str) -> Option<String> {
    added_items(words(old), words(new))?;
    let known = std::collections::HashSet::<&str>::from_iter(old.lines().map(str::trim));
    Some(new.lines().filter(|line| !known.contains(line.trim())).map(|line| format!("{line}\n")).collect())
}

pub fn added_items<'a>(
    old: impl Iterator<Item = &'a str>,
    new: impl Iterator<Item = &'a str>,
) -> Option<Vec<&'a str>> {
    let mut old = old.peekable();
    let added = new.filter(|item| old.next_if_eq(item).is_none()).collect();
    old.next().is_none().then_some(added)
}

/// Returns the names, numbers and operators in the text, which a formatter does not change.
fn words(text: &str) -> impl Iterator<Item = &str> {
    pattern!(r#"\w+|[^\s\w"',;(){}]"#).find_iter(text).map(|word| word.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_result_has_the_old_tests_and_the_new_code(
            old in "((test [ab]|code [a-c中])\n( body[12]\n)?){0,6}",
            new in "((test [ab]|code [a-c中])\n( body[12]\n)?){0,6}",
        ) {
            let regions = |text| {
                let tests = pattern!(r"(test \w)\n(\n* body.\n)?").captures_iter(text);
                tests.map(|test| Region::test(&test[1], test.get(0).unwrap().range())).collect()
            };
            let spliced = splice((&old, regions(&old)), (&new, regions(&new)), |_, _| false).map_or(new.clone(), |it| it.text);
            let lines = |text: &str, prefix| Vec::from_iter(text.lines().filter(|line| line.starts_with(prefix)).map(str::to_owned));
            let sorted = |mut lines: Vec<String>| { lines.sort(); lines };
            prop_assert_eq!(sorted(lines(&spliced, "test")), sorted(lines(&old, "test")));
            prop_assert_eq!(lines(&spliced, "code"), lines(&new, "code"));
        }
    }
}
