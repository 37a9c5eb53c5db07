//! The id and the marks in a heading or a checklist item, and what a section's name says about it.

use ddc_text::pattern;

use crate::wording;

/// What `tick` adds to a heading that has no box.
pub const DONE_MARK: &str = " (done)";

/// How a title is numbered. The later kinds are the surer signs of a task.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Numbering {
    #[default]
    None,
    /// "Phase 1", "Stage 1" or "Milestone 1".
    Phase,
    /// "1." or "2.1".
    Number,
    Step,
    /// "T012", "US-003" or "Story 2".
    Id,
    /// "Task 1" or "Iteration 1".
    Task,
}

#[derive(Clone, Default)]
pub struct TaskTitle {
    pub numbering: Numbering,
    pub label: Option<String>,
    /// The title without its label and marks.
    pub words: String,
    pub is_parallel: bool,
    pub is_marked_done: bool,
    /// Some write the star of an optional task after its number.
    pub is_starred: bool,
}

impl TaskTitle {
    pub fn of(text: &str, is_heading: bool) -> Self {
        let mut title = Self::default();
        let mut text = text;
        if is_heading {
            let done = pattern!(
                r"(?:\s*(?:[✅✓✔]\u{fe0f}?(?i: ?(?:done|completed?))?|(?i:[(\[](?:done|completed?|x)[)\]])|[—–:-] (?:DONE|COMPLETED?)))+$"
            );
            if let Some(mark) = done.find(text) {
                (text, title.is_marked_done) = (&text[..mark.start()], true);
            }
            title.is_marked_done |= text.starts_with('✅');
            text = text.trim_start_matches(|it: char| {
                it.is_whitespace() || !(it.is_ascii() || it.is_alphanumeric())
            });
        }
        let text = title.without_tags(text);
        let (numbering, label, rest) = split_label(text, is_heading).unwrap_or((Numbering::None, "", text));
        title.is_starred = text[..text.len() - rest.len()].contains('*');
        title.numbering = numbering;
        title.label = Some(label.to_owned()).filter(|label| !label.is_empty());
        title.words = wording::plain(title.without_tags(rest));
        title
    }

    /// The words without the ids of other tasks, which change when a plan is renumbered.
    pub fn identity(&self) -> String {
        pattern!(r"(?i)\s*[(\[](?:depends on|after|blocked by)\s[^)\]]*\d[^)\]]*[)\]]|\bT\d{3,}\b|\btask\s+\d+(?:\.\d+)*")
            .replace_all(&self.words, "")
            .into_owned()
    }

    fn without_tags<'a>(&mut self, mut text: &'a str) -> &'a str {
        while let Some(tag) = pattern!(r"(?i)^\s*(?:(\[P\]|\(P\))|\[US\d+\])\s*:?").captures(text) {
            self.is_parallel |= tag.get(1).is_some();
            text = &text[tag[0].len()..];
        }
        let untagged = [" [P]", " (P)", " (parallel)"].iter().find_map(|tag| text.strip_suffix(tag));
        self.is_parallel |= untagged.is_some();
        untagged.unwrap_or(text).trim()
    }
}

fn split_label(text: &str, is_heading: bool) -> Option<(Numbering, &str, &str)> {
    let worded = pattern!(
        r"(?i)^(task|iteration|step|phase|stage|milestone|(?:user\s+)?story)",
        r"(?:\s*#?((?:[a-z]{1,4}-?)??\d+[a-z]?(?:[.-]\d+[a-z]?)*)|\s+((?-i:[IVX]+|[A-Z](?:[+-]\d+)?)))",
        r"(\s*[:.)—–-]+\s*|\s*$|\s+)"
    );
    // Without a colon or a leading zero, "UTF-8" and "SHA-256" would be ids.
    let id = pattern!(
        r"^\[?((?i:T-?|US-?|TASK-)\d+[a-z]?(?:\.\d+)*|[A-Z]{1,8}-?0\d+[a-z]?)\]?(?:\s*[:.—–]\s*|\s+-\s+|\s+|$)|",
        r"^\[?([A-Z]{1,8}-\d+)(?:\]:?|:)\s*"
    );
    let number = pattern!(r"^(?:(\d+(?:\.\d+)+[a-z]?)[.):*]?|(\d{1,4}[a-z]?)[.):])\s+(?:[—–-]\s+)?");
    let (numbering, found, label) = if let Some(found) = id.captures(text) {
        let label = found.get(1).or(found.get(2))?;
        (Numbering::Id, found, label)
    } else if let Some(found) = worded.captures(text).filter(|it| is_heading || !it[4].trim().is_empty()) {
        let numbering = match found[1].to_lowercase().as_str() {
            "task" | "iteration" => Numbering::Task,
            "step" => Numbering::Step,
            "phase" | "stage" | "milestone" => Numbering::Phase,
            _ => Numbering::Id,
        };
        let label = found.get(2).or(found.get(3))?;
        (numbering, found, label)
    } else if let Some(found) = number.captures(text) {
        let label = found.get(1).or(found.get(2))?;
        (Numbering::Number, found, label)
    } else {
        let found = pattern!(r"(?i)^task:\s*").find(text).filter(|_| is_heading)?;
        return Some((Numbering::Task, "", &text[found.end()..]));
    };
    Some((numbering, label.as_str(), &text[found[0].len()..]))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SectionRole {
    /// It explains the plan's notation, or tells an agent how to keep the file. No worker needs it.
    Legend,
    /// Its boxes describe the whole work, and are no tasks.
    Background,
    /// The same, but only beside numbered tasks.
    Review,
    Commands,
    /// Inside a task, it holds that task's commands.
    Verification,
    ForPerson,
}

impl SectionRole {
    pub fn of(name: &str) -> Option<Self> {
        let name = pattern!(r"\s*\(.*\)$").replace(name.trim_end_matches(':'), "");
        let roles = [
            (
                Self::Legend,
                pattern!(
                    r"(?i)^(?:(?:status |task )?(?:legend|key|notation)|format(?::.*`.*)?|(?:task )?(?:format )?template|task format|progress tracking|parallel (?:execution )?examples?(?::.*)?)$"
                ),
            ),
            (
                Self::Commands,
                pattern!(r"(?i)^(?:(?:validation|verification|verify|test|check) commands?|quality gates?)$"),
            ),
            (
                Self::Verification,
                pattern!(r"(?i)^(?:verify|verification|validate|validation|automated verification)$"),
            ),
            (
                Self::ForPerson,
                pattern!(
                    r"(?i)^(?:post[- ]?completion\b.*|(?:manual|human)(?: (?:steps|tasks|actions|qa|testing|tests|checks|review|verification|validation)\b.*)?)$"
                ),
            ),
            (
                Self::Background,
                pattern!(
                    r"(?i)^(?:overview|context|background|notes|non-goals|out of scope|definition of done|(?:success|acceptance|exit|completion) (?:criteria|metrics))$"
                ),
            ),
            (
                Self::Review,
                pattern!(
                    r"(?i)\b(?:checklist|strategy|approach|summary|status|progress|prerequisites|requirements|gates?|format validation|rules|questions|goals)$"
                ),
            ),
        ];
        roles.into_iter().find(|(_, names)| names.is_match(&name)).map(|(role, _)| role)
    }
}
