//! The tests inside a Rust source file.

use std::ops::Range;

use ddc_syntax::{Node, ParsedSource, SourceLanguage};
use ddc_text::pattern;

use crate::regions::Region;
use crate::trees::{children, field, identifiers};

const DEEPEST: usize = 20;

/// Finds items that exist only for tests, doc comments, and whatever makes the code differ under test.
pub fn regions(text: &str) -> Vec<Region> {
    let (source, mut regions) = (ParsedSource::parse(SourceLanguage::Rust, text), Vec::new());
    walk(&source, source.root(), "", 0, &mut regions);
    regions
}

/// An attribute, or a doc comment in the form of one.
struct Attribute {
    /// The attribute's text, without white space.
    text: String,
    is_inner: bool,
    range: Range<usize>,
}

impl Attribute {
    fn of(source: &ParsedSource<'_>, node: Node<'_>) -> Option<Self> {
        let (text, is_inner) = match node.kind() {
            "attribute_item" | "inner_attribute_item" => {
                let body = children(node).into_iter().find(|child| child.kind() == "attribute")?;
                (source.text_of(body).split_whitespace().collect(), node.kind() != "attribute_item")
            }
            _ => {
                let is_inner = node.child_by_field_name("inner").is_some();
                (is_inner || node.child_by_field_name("outer").is_some()).then_some(())?;
                (format!("doc={}", field(source, node, "doc")), is_inner)
            }
        };
        Some(Self { text, is_inner, range: node.byte_range() })
    }

    fn marks_test(&self) -> bool {
        pattern!(r"^((\w+::)*(test|rstest|test_case)\b|cfg\(.*\b(test|doctest)\b)").is_match(&self.text)
            && !self.text.contains("not(test")
    }
}

fn walk(source: &ParsedSource<'_>, list: Node<'_>, container: &str, depth: usize, regions: &mut Vec<Region>) {
    let (mut inner, mut outer) = (Vec::new(), Vec::new());
    for item in children(list) {
        if let Some(attribute) = Attribute::of(source, item) {
            if attribute.is_inner { &mut inner } else { &mut outer }.push(attribute);
            continue;
        } else if item.kind().ends_with("comment") {
            continue;
        }
        let (attributes, heading) = (std::mem::take(&mut outer), heading(source, item));
        let key = format!("{container}{heading}");
        if attributes.iter().any(Attribute::marks_test)
            || pattern!(r"^(mod tests?|macro ((debug_)?assert(_eq|_ne)?|panic))$").is_match(&heading)
        {
            let start = attributes.first().map_or(item.start_byte(), |first| first.range.start);
            regions.push(Region::test(key, start..item.end_byte()));
            continue;
        }
        let is_switch = |text: &str| text.contains("not(test") || text.starts_with("cfg_attr(test");
        note_attributes(&attributes, &key, is_switch, regions);
        let body = item.child_by_field_name("body").filter(|body| body.kind() == "declaration_list");
        match body {
            _ if depth >= DEEPEST => {}
            Some(body) => walk(source, body, &format!("{key}::"), depth + 1, regions),
            None if item.is_error() => walk(source, item, container, depth + 1, regions),
            None => {}
        }
    }
    note_attributes(&inner, container, |text| text.starts_with("cfg"), regions);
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
            regions.push(Region::attached(format!("the examples of {key}"), range, is_test));
        } else if is_switch(&run[0].text) {
            regions.push(Region::attached(format!("#[{}] on {key}", run[0].text), range, true));
        }
    }
}

/// Names an item, as in `fn add` or `impl Display Date`, so that the name survives a change of signature.
fn heading(source: &ParsedSource<'_>, item: Node<'_>) -> String {
    let keyword = item.kind().split('_').next().unwrap_or_default().replace("function", "fn");
    let parts = ["name", "trait", "argument"].iter().filter_map(|name| item.child_by_field_name(name));
    let parts = parts.chain(item.child_by_field_name("type").filter(|_| keyword == "impl"));
    let mut words = Vec::from_iter(parts.flat_map(|part| identifiers(source, part)));
    if words.is_empty() {
        words.extend(identifiers(source, item).next());
    }
    format!("{keyword} {}", words.join(" "))
}
