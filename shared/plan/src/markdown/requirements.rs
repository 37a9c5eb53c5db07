//! The requirements and user stories that tasks cite, from Kiro's `requirements.md` and Spec Kit's `spec.md`.

use std::collections::{BTreeSet, HashMap};

use ddc_text::pattern;

use super::outline::{OutlineKind, OutlineLine, outline, render};

const FILES: [&str; 2] = ["requirements.md", "spec.md"];
/// Each task gets its own copy of what it cites, so that needs a bound.
const MOST_CITED_BYTES: usize = 32 << 10;
const TAG: &str = r"[A-Z]{1,5}-\d+[a-z]?(?:\.\d+)*";

#[derive(Default)]
pub struct RequirementIndex {
    /// Ids with their texts, in the order of their files.
    entries: Vec<(String, String)>,
    positions: HashMap<String, usize>,
}

impl RequirementIndex {
    pub fn of(sibling: &dyn Fn(&str) -> Option<String>) -> Self {
        let mut index = Self::default();
        for text in FILES.into_iter().filter_map(sibling) {
            index.add_file(&outline(&text));
        }
        index
    }

    /// An id that no file defines is passed over: the task's own words still have it.
    pub fn cited_in<'a>(&self, lines: impl Iterator<Item = &'a str>) -> Vec<String> {
        if self.entries.is_empty() {
            return Vec::new();
        }
        let mut cited = BTreeSet::new();
        for line in lines {
            let numbers =
                pattern!(r"(?i)(?:\brequirements?|_requirements?|要件)[_*]?(?:\s*[:：]|\s+\d).*").find(line);
            let numbers = pattern!(r"(?:^|[^\w.-])(\d+(?:\.\d+)?)(?:\s*[-–]\s*(\d+(?:\.\d+)?))?")
                .captures_iter(numbers.map_or("", |found| found.as_str()));
            let tags = pattern!(r"\b(US\d+|", TAG, r")(?:\s*(?:-|–|\.\.|to|through)\s*(", TAG, "))?")
                .captures_iter(line);
            for found in numbers.chain(tags) {
                let Some(&first) = self.positions.get(&found[1]) else { continue };
                let last = found
                    .get(2)
                    .and_then(|id| self.positions.get(id.as_str()))
                    .map_or(first, |&it| it.max(first));
                // A range of criteria leaves out the whole requirements that lie within it, and the other way round.
                cited.extend(
                    (first..=last).filter(|&it| self.entries[it].0.contains('.') == found[1].contains('.')),
                );
            }
        }
        let mut bytes = 0;
        let texts = cited
            .into_iter()
            .map(|position| &self.entries[position])
            .map(|(id, text)| format!("{id}: {text}"));
        texts
            .take_while(|text| {
                bytes += text.len();
                bytes <= MOST_CITED_BYTES
            })
            .collect()
    }

    fn add_file(&mut self, lines: &[OutlineLine]) {
        let section = pattern!(
            r"(?i)^(?:(user story)\s*(\d+)|(?:requirement|要件)\s*(\d+(?:\.\d+)?)|(\d+(?:\.\d+)?)\.?\s)[\s:：.—–-]*(.*)"
        );
        let tagged = pattern!(r"^(", TAG, r"|\d+\.\d+)\b[\s:.—–-]*(.*)");
        // The requirement whose numbered criteria are being read, the line at which it ends, and their count.
        let mut requirement = (String::new(), 0, 0);
        for (index, line) in lines.iter().enumerate() {
            let whole = |title: &str| with_details(title, lines, index);
            let is_outermost = line.parent.is_none_or(|parent| lines[parent].kind != OutlineKind::Item);
            if let Some(found) = section.captures(&line.text).filter(|_| line.is_heading()) {
                if let Some(story) = found.get(2) {
                    self.add(format!("US{}", story.as_str()), &whole(&found[5]));
                } else if let Some(number) = found.get(3).or(found.get(4)) {
                    self.add(number.as_str().to_owned(), &whole(&found[5]));
                    requirement = (number.as_str().to_owned(), line.end, 0);
                }
            } else if let Some(found) = tagged.captures(&line.text) {
                self.add(found[1].to_owned(), &with_details(&found[2], lines, index));
            } else if index < requirement.1
                && is_outermost
                && pattern!(r"^\s*\d+[.)]\s").is_match(&line.source)
            {
                requirement.2 += 1;
                self.add(
                    format!("{}.{}", requirement.0, requirement.2),
                    &with_details(&line.text, lines, index),
                );
            }
        }
    }

    fn add(&mut self, id: String, text: &str) {
        if !self.positions.contains_key(&id) {
            self.positions.insert(id.clone(), self.entries.len());
            self.entries.push((id, ddc_text::excerpt(text.trim(), MOST_CITED_BYTES / 4)));
        }
    }
}

fn with_details(text: &str, lines: &[OutlineLine], index: usize) -> String {
    let details =
        lines[index + 1..lines[index].end].iter().skip_while(|line| line.kind == OutlineKind::Wrapped);
    format!("{text}\n{}", render(details))
}
