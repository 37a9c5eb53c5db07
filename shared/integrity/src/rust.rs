//! The tests inside a Rust source file.

use std::ops::Range;

use ddc_text::pattern;
use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::regions::Region;

const DEEPEST: usize = 20;

/// Finds items that exist only for tests, doc comments, and whatever makes the code differ under test.
pub fn regions(source: &str) -> Vec<Region> {
    let mut regions = Vec::new();
    if let Ok(tokens) = source.parse() {
        walk(tokens, "", 0, &mut regions);
    }
    proc_macro2::extra::invalidate_current_thread_spans();
    regions
}

struct Attribute {
    /// The attribute's text, without white space.
    text: String,
    range: Range<usize>,
}

fn walk(tokens: TokenStream, container: &str, depth: usize, regions: &mut Vec<Region>) {
    let tokens = Vec::from_iter(tokens);
    let (inner, mut rest) = take_attributes(&tokens, true);
    note_attributes(&inner, container, |text| text.starts_with("cfg"), regions);
    while !rest.is_empty() {
        let (attributes, after) = take_attributes(rest, false);
        let length = after.iter().position(ends_item).map_or(after.len(), |last| last + 1);
        let has_semicolon = after.get(length).is_some_and(|token| is_punctuation(token, ';'));
        let (item, start) =
            (&after[..length + usize::from(has_semicolon)], rest[0].span().byte_range().start);
        rest = &after[item.len()..];
        let Some(last) = item.last() else { return };

        let heading = heading(item);
        let key = format!("{container}{heading}");
        let marks_test = |attribute: &Attribute| {
            pattern!(r"^((\w+::)*(test|rstest|test_case)\b|cfg\(.*\b(test|doctest)\b)")
                .is_match(&attribute.text)
                && !attribute.text.contains("not(test")
        };
        if attributes.iter().any(marks_test)
            || pattern!(r"^(mod tests?|macro_rules ((debug_)?assert(_eq|_ne)?|panic))$").is_match(&heading)
        {
            regions.push(Region::test(key, start..last.span().byte_range().end));
            continue;
        }
        note_attributes(
            &attributes,
            &key,
            |text| text.contains("not(test") || text.starts_with("cfg_attr(test"),
            regions,
        );
        if let TokenTree::Group(body) = last
            && depth < DEEPEST
            && pattern!(r"^(mod|impl|trait) ").is_match(&heading)
        {
            walk(body.stream(), &format!("{key}::"), depth + 1, regions);
        }
    }
}

fn note_attributes(
    attributes: &[Attribute],
    key: &str,
    is_switch: fn(&str) -> bool,
    regions: &mut Vec<Region>,
) {
    let is_doc = |attribute: &Attribute| attribute.text.starts_with("doc=");
    for run in attributes.chunk_by(|a, b| is_doc(a) && is_doc(b)) {
        let range = run[0].range.start..run[run.len() - 1].range.end;
        if is_doc(&run[0]) {
            let is_test =
                run.iter().any(|line| line.text.contains("```") || line.text.contains("include_str"));
            regions.push(Region { key: format!("the examples of {key}"), range, is_test, is_attached: true });
        } else if is_switch(&run[0].text) {
            regions.push(Region {
                is_attached: true,
                ..Region::test(format!("#[{}] on {key}", run[0].text), range)
            });
        }
    }
}

fn take_attributes(mut tokens: &[TokenTree], inner: bool) -> (Vec<Attribute>, &[TokenTree]) {
    let mut attributes = Vec::new();
    while let Some((hash, TokenTree::Group(group))) = tokens.first().zip(tokens.get(1 + usize::from(inner)))
        && is_punctuation(hash, '#')
        && is_punctuation(&tokens[1], '!') == inner
    {
        let range = hash.span().byte_range().start..group.span().byte_range().end;
        attributes.push(Attribute { text: group.stream().to_string().replace(' ', ""), range });
        tokens = &tokens[2 + usize::from(inner)..];
    }
    (attributes, tokens)
}

fn is_punctuation(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punctuation) if punctuation.as_char() == mark)
}

fn ends_item(token: &TokenTree) -> bool {
    is_punctuation(token, ';')
        || matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}

/// Names an item, as in `fn add` or `impl Display for Date`, so that the name survives a change of signature.
fn heading(item: &[TokenTree]) -> String {
    let words = item.iter().filter(|token| matches!(token, TokenTree::Ident(_))).map(ToString::to_string);
    let words = Vec::from_iter(
        words.skip_while(|word| ["pub", "async", "unsafe", "extern"].contains(&word.as_str())),
    );
    let words = words
        .iter()
        .position(|word| word == "fn")
        .filter(|at| *at <= 1)
        .map_or(&words[..], |at| &words[at..]);
    let is_named_at_once = words.first().is_some_and(|keyword| keyword != "impl" && keyword != "use");
    words[..if is_named_at_once { words.len().min(2) } else { words.len() }].join(" ")
}
