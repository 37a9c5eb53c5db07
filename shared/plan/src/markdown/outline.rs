//! A Markdown file as lines that nest.
//!
//! The parser says where code, comments and headings are. Lists nest by indentation alone, because plans are written to
//! be read as text, and often break CommonMark's rules for lists.

use std::ops::Range;

use ddc_text::pattern;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::wording::plain;

const DEEPEST_NESTING: usize = 32;
/// The level of a bold line that serves as a heading.
const BOLD_HEADING: usize = 7;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum OutlineKind {
    /// Also a comment, a rule or front matter.
    #[default]
    Blank,
    Heading(usize),
    /// A line such as `**Files:**`, which holds the list or block right after it.
    Caption,
    Item,
    /// The rest of an item that is wrapped over several lines.
    Wrapped,
    Prose,
    /// The first line of a block of code, which holds the others.
    CodeStart,
    Code,
}

#[derive(Clone)]
pub struct Checkbox {
    /// The bytes of the file between its brackets.
    pub inside: Range<usize>,
    pub is_ticked: bool,
    /// Kiro writes `[ ]*` for an optional task.
    pub is_starred: bool,
}

#[derive(Clone, Default)]
pub struct OutlineLine {
    pub kind: OutlineKind,
    /// The line as written, without comments and without its box.
    pub source: String,
    /// Its words, without bullet, box or emphasis, and with those of its wrapped lines.
    pub text: String,
    /// The offset in the file at which a heading's words end.
    pub text_end: usize,
    pub checkbox: Option<Checkbox>,
    pub parent: Option<usize>,
    /// The index after the last line that it holds.
    pub end: usize,
    indent: usize,
}

impl OutlineLine {
    pub fn is_heading(&self) -> bool {
        matches!(self.kind, OutlineKind::Heading(_))
    }

    pub fn is_bold_heading(&self) -> bool {
        matches!(self.kind, OutlineKind::Heading(BOLD_HEADING..))
    }

    fn is_code(&self) -> bool {
        matches!(self.kind, OutlineKind::CodeStart | OutlineKind::Code)
    }

    /// Whether it starts with a name and a colon.
    fn is_field(&self) -> bool {
        pattern!(r"^[_*]?[A-Z][\w-]*(?: [\w-]+){0,2}[_*]?:").is_match(&self.text)
    }
}

pub fn outline(text: &str) -> Vec<OutlineLine> {
    // Each replacement has as many bytes as what it replaces, since offsets must stay those of the file.
    let mut text = text.replace("\r\n", " \n").replace('\r', "\n").replace("#\u{a0}", "#  ");
    let front_matter = pattern!(r"^--- *\n(?:\s*#.*\n)*\s*[\w-]+:(?s:.*?)\n(?:---|\.\.\.) *(?:\n|$)");
    if let Some(range) = front_matter.find(&text).map(|found| found.range()) {
        blank_out(&mut text, range);
    }
    let ends = text.match_indices('\n').map(|(offset, _)| offset + 1);
    let starts: Vec<usize> = [0].into_iter().chain(ends).collect();
    let (kinds, comments) = blocks(&text, &starts);
    for comment in comments {
        blank_out(&mut text, comment);
    }
    let lines = text.split('\n').zip(starts).zip(kinds);
    let mut lines: Vec<_> =
        lines.map(|((source, start), kind)| read_line(source.trim_end(), start, kind)).collect();
    nest(&mut lines);
    lines
}

/// The lines as a text, without runs of blank lines or the indentation that they all share.
pub fn render<'a>(lines: impl IntoIterator<Item = &'a OutlineLine>) -> String {
    let mut lines: Vec<_> = lines.into_iter().collect();
    lines.dedup_by(|one, other| one.kind == OutlineKind::Blank && other.kind == OutlineKind::Blank);
    let margin_of =
        |line: &OutlineLine| line.source.len() - line.source.trim_start_matches([' ', '\t']).len();
    let margin = lines.iter().filter(|line| !line.source.is_empty()).map(|line| margin_of(line)).min();
    let sources = lines.iter().map(|line| line.source.get(margin.unwrap_or(0)..).unwrap_or(""));
    sources.collect::<Vec<_>>().join("\n").trim_matches('\n').to_owned()
}

fn blank_out(text: &mut String, range: Range<usize>) {
    let blanks: String =
        text[range.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
    text.replace_range(range, &blanks);
}

/// The kind of each line as far as the parser decides it, and the ranges of comments.
fn blocks(text: &str, starts: &[usize]) -> (Vec<OutlineKind>, Vec<Range<usize>>) {
    let line_at = |offset: usize| starts.partition_point(|&start| start <= offset) - 1;
    let mut kinds = vec![OutlineKind::Prose; starts.len()];
    let mut comments = Vec::new();
    let mut heading_end = 0;
    for (event, range) in Parser::new(text).into_offset_iter() {
        let (first, last) = (line_at(range.start), line_at(range.end.saturating_sub(1).max(range.start)));
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                let is_indented_list = kind == CodeBlockKind::Indented
                    && text.get(heading_end..range.start).is_some_and(|between| between.trim().is_empty())
                    && pattern!(r"^\s*(?:[-*+]|\d+[.)])\s").is_match(&text[range]);
                if !is_indented_list {
                    kinds[first..=last].fill(OutlineKind::Code);
                    kinds[first] = OutlineKind::CodeStart;
                }
            }
            // A paragraph that runs into a rule is seldom meant as a heading.
            Event::Start(Tag::Heading { level, .. })
                if last <= first + 1 && text[starts[first]..range.start].trim().is_empty() =>
            {
                kinds[first..=last].fill(OutlineKind::Blank);
                kinds[first] = OutlineKind::Heading(level as usize);
                heading_end = range.end;
            }
            Event::Rule => kinds[first] = OutlineKind::Blank,
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                let found = pattern!(r"(?s)<!--.*?(?:-->|$)").find_iter(&text[range.clone()]);
                comments
                    .extend(found.map(|comment| range.start + comment.start()..range.start + comment.end()));
            }
            _ => {}
        }
    }
    (kinds, comments)
}

fn read_line(source: &str, start: usize, kind: OutlineKind) -> OutlineLine {
    let margin = source.chars().take_while(|character| character.is_whitespace());
    let indent =
        margin.fold(0, |column, character| if character == '\t' { column / 4 * 4 + 4 } else { column + 1 });
    let mut line = OutlineLine { kind, indent, source: source.to_owned(), ..OutlineLine::default() };
    if line.is_code() {
        return line;
    }
    if source.is_empty() || kind == OutlineKind::Blank {
        return OutlineLine::default();
    }
    let mut words = source.trim_start();
    let mut end = source.len();
    if line.is_heading() {
        words = words.trim_start_matches('#').trim_start();
        end -= pattern!(r"\s+#+$").find(words).map_or(0, |closing| closing.len());
    } else if let Some(bullet) = pattern!(r"^(?:[-*+•]|\d{1,9}[.)])(?:[\s\u{a0}]+|$)|^[-*+]\[").find(words)
    {
        line.kind = OutlineKind::Item;
        words = &words[bullet.as_str().trim_end_matches('[').len()..];
    }
    let offset = source.len() - words.len();
    words = &source[offset..end];
    line.text_end = start + end;
    let checkbox =
        pattern!(r"^(?:\*\*|~~)?(\[([ \u{a0}]*(?:[xX✓✔✅~/>!?-][ ]*)?)\](\\?\*\s)?\s*)(.?)").captures(words);
    // `[x](url)` is a link, and `[]byte` is a type.
    let checkbox =
        checkbox.filter(|found| !found[1].ends_with(']') || !(&found[4] == "(" || found[2].is_empty()));
    if let Some(found) = checkbox
        && let (Some(whole), Some(inside)) = (found.get(1), found.get(2))
    {
        line.checkbox = Some(Checkbox {
            inside: start + offset + inside.start()..start + offset + inside.end(),
            is_ticked: inside.as_str().contains(['x', 'X', '✓', '✔', '✅']),
            is_starred: found.get(3).is_some(),
        });
        line.source.replace_range(offset + whole.start()..offset + whole.end(), "");
        line.text = plain(&[&words[..whole.start()], &words[whole.end()..]].concat());
        if !line.is_heading() {
            line.kind = OutlineKind::Item;
        }
        return line;
    }
    line.text = plain(words);
    if line.kind == OutlineKind::Prose && indent == 0 {
        if pattern!(r"(?i)^\*\*(?:task|step|phase|iteration) \d").is_match(words) {
            line.kind = OutlineKind::Heading(
                BOLD_HEADING + usize::from(line.text.to_lowercase().starts_with("step")),
            );
        } else if pattern!(r"^\*\*[^*]+\*\*:?$|^[^`]{1,60}:$").is_match(words) {
            line.kind = OutlineKind::Caption;
        }
    }
    line
}

/// Sets each line's parent and end, and joins wrapped lines to their item.
fn nest(lines: &mut [OutlineLine]) {
    use OutlineKind::*;
    let mut open: Vec<usize> = Vec::new();
    let mut last_written = 0;
    for index in 0..lines.len() {
        let follows_blank = last_written + 1 != index;
        while let Some(&holder) = open.last() {
            let line = &lines[index];
            let is_held = match (lines[holder].kind, line.kind) {
                (CodeStart, kind) => kind == Code,
                (_, Blank) => true,
                (Heading(outer), Heading(inner)) => outer < inner,
                (Heading(_), _) => true,
                (_, Heading(_) | Caption) => false,
                (Caption, _) => !follows_blank || last_written == holder,
                (_, Prose) if !follows_blank && last_written == holder => true,
                _ => line.indent >= lines[holder].indent + 2,
            };
            if is_held {
                break;
            }
            open.pop();
        }
        lines[index].parent = open.last().copied();
        lines[index].end = index + 1;
        for &holder in &open {
            lines[holder].end = index + 1;
        }
        if let Some(&item) = open.last()
            && lines[item].kind == Item
            && lines[index].kind == Prose
            && (index - 1 == item
                || lines[index - 1].kind == Wrapped && lines[index - 1].parent == Some(item))
            && !lines[index].is_field()
        {
            let rest = std::mem::take(&mut lines[index].text);
            lines[item].text.extend([" ", &rest]);
            lines[index].kind = Wrapped;
        }
        if matches!(lines[index].kind, Heading(_) | Caption | Item | CodeStart)
            && open.len() < DEEPEST_NESTING
        {
            open.push(index);
        }
        if lines[index].kind != Blank {
            last_written = index;
        }
    }
}
