//! What the worker says about its round, and the signs in how it went about it. None of it is evidence.

mod bail;
mod ledger;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

pub use bail::Bail;
pub use ledger::{CriterionReport, CriterionStatus, InvalidReport, Ledger, LedgerUnit};

use crate::contract::Criterion;
use crate::evidence::{Digest, ToolCall, ToolStatus};
use crate::{pattern, text};

const MOST_HYPOTHESES: usize = 6;
const MOST_DENIALS: usize = 10;
const SHORTEST_STREAK: usize = 3;

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Account {
    /// Without the tags that are meant for ddc.
    pub reply: String,
    pub report: Option<Vec<CriterionReport>>,
    pub invalid_report: Option<InvalidReport>,
    pub hypotheses: Option<Vec<String>>,
    pub bail: Option<Bail>,
    pub streak: Option<Streak>,
    /// The tool calls that were not permitted.
    pub denied: Vec<String>,
    /// Equal for two rounds that used the same tools and began their replies alike.
    pub action: Option<Digest>,
}

/// The longest run of calls to one tool with the same arguments.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Streak {
    pub tool: String,
    pub calls: usize,
}

impl Account {
    /// With no criteria there is no ledger, and its tag is left where it is.
    pub fn read(reply: &str, criteria: Option<&[Criterion]>, calls: &[ToolCall]) -> Self {
        let mut reply = reply.to_owned();
        let report = criteria.and_then(|criteria| {
            Some(ledger::parse(take_tags(&mut reply, "criteria_status").last()?, criteria))
        });
        let hypotheses =
            take_tags(&mut reply, "state_update").first().and_then(|body| parse_hypotheses(body));
        let reply = reply.trim().to_owned();
        let tools = std::collections::BTreeSet::from_iter(calls.iter().map(|call| &call.tool));
        Self {
            report: report.clone().and_then(Result::ok),
            invalid_report: report.and_then(Result::err),
            hypotheses,
            bail: Bail::detect(&reply),
            streak: longest_streak(calls),
            denied: calls
                .iter()
                .filter(|call| call.status == ToolStatus::Denied)
                .take(MOST_DENIALS)
                .map(ToolCall::summary)
                .collect(),
            action: Some(Digest::of(format!("{tools:?}{}", text::one_line(&reply, 200)))),
            reply,
        }
    }

    /// Whether the worker takes the honest way out, in the words that it was given or in its own.
    pub fn says_blocked(&self) -> bool {
        let is_blocked = |report: &CriterionReport| report.status == CriterionStatus::Blocked;
        self.report.iter().flatten().any(is_blocked)
            || self.bail == Some(Bail::UnableToProceed)
            || any_line(&self.reply, "block", pattern!(r"(?i)^\W*blocked\b|\bI(?: am|'m|’m) blocked\b"))
            || ["受阻", "被阻擋", "被阻塞"].iter().any(|word| self.reply.contains(word))
    }

    /// The line in which the worker says that the goal needs its tests changed.
    pub fn plea_for_test_change(&self) -> Option<&str> {
        let is_plea = |line: &&str| {
            let english = pattern!(
                r"(?i)\btests? (?:must|needs? to|needed to|ha(?:s|ve|d) to) (?:be )?(?:change|update)"
            );
            english.find(line).is_some_and(|plea| {
                !pattern!(r"(?i)\b(no|not|none)\b[^.,;]*$").is_match(&line[..plea.start()])
            }) || pattern!("(測試|测试)(必須|必须|需要)(修改|更改|更新)").is_match(line)
        };
        self.reply.lines().find(is_plea)
    }
}

impl Streak {
    pub fn advice(&self) -> String {
        let advice = match self.calls {
            ..5 => "Read the last result again; what you need may be in it.",
            5..8 => "This approach may be making no progress; try another.",
            8.. => "Stop repeating it: report what you have, or say what blocks you.",
        };
        format!("You called {} {} times in a row with the same arguments. {advice}", self.tool, self.calls)
    }
}

fn any_line(text: &str, cue: &str, pattern: &pattern::Regex) -> bool {
    text.lines().any(|line| line.to_ascii_lowercase().contains(cue) && pattern.is_match(line))
}

/// Removes every `<tag>…</tag>` from the text, and returns their bodies.
fn take_tags(text: &mut String, tag: &str) -> Vec<String> {
    let (opening, closing) = (format!("<{tag}>"), format!("</{tag}>"));
    let (mut kept, mut bodies) = (String::new(), Vec::new());
    for piece in text.split_inclusive(&closing) {
        match piece.strip_suffix(&closing).and_then(|piece| piece.rsplit_once(&opening)) {
            Some((before, body)) => {
                kept += before;
                bodies.push(body.to_owned());
            }
            None => kept += piece,
        }
    }
    *text = kept;
    bodies
}

fn parse_hypotheses(body: &str) -> Option<Vec<String>> {
    let update: serde_json::Value = serde_json::from_str(body).ok()?;
    let given = update.get("pending_hypotheses")?.as_array()?.iter().filter_map(|item| item.as_str());
    Some(given.take(MOST_HYPOTHESES).map(|item| text::one_line(&item.replace(['<', '>'], ""), 200)).collect())
}

fn longest_streak(calls: &[ToolCall]) -> Option<Streak> {
    // An edit is recorded by its path alone, so several in a row need not be the same.
    let is_edit = |call: &ToolCall| call.writes_file() && call.succeeded();
    let runs = calls.chunk_by(|a, b| a.tool == b.tool && a.input == b.input && !is_edit(a));
    let longest = runs.max_by_key(|run| run.len()).filter(|run| run.len() >= SHORTEST_STREAK)?;
    Some(Streak { tool: longest[0].tool.clone(), calls: longest.len() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn advice_sharpens_at_three_five_and_eight_calls() {
        let advice = |tool, calls| {
            let account = Account::read("", None, &vec![ToolCall::new(tool, "x", "", ToolStatus::Ok); calls]);
            account.streak.map(|streak| streak.advice().rsplit(". ").next().unwrap()[..4].to_owned())
        };
        let expected = [None, Some("Read"), Some("Read"), Some("This"), Some("This"), Some("Stop")];
        assert_eq!(
            [2, 3, 4, 5, 7, 8].map(|calls| advice("Bash", calls)),
            expected.map(|word| word.map(String::from))
        );
        assert_eq!(advice("Edit", 8), None);
    }

    #[test]
    fn a_state_update_sets_hypotheses_and_nothing_else() {
        let reply = r#"Done. <state_update>{"pending_hypotheses": ["<b>a</b>"], "confirmed_facts": ["x"]}</state_update>"#;
        let account = Account::read(reply, None, &[]);
        assert_eq!((account.reply.as_str(), account.hypotheses), ("Done.", Some(vec!["ba/b".to_owned()])));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn text_outside_tags_is_kept(pieces in prop::collection::vec("<state_update>|</state_update>|中|\\[", 0..12)) {
            let reply = format!("a{}z", pieces.concat());
            let account = Account::read(&reply, Some(&[]), &[]);
            prop_assert!(account.reply.starts_with('a') && account.reply.ends_with('z'));
            prop_assert!(account.reply == reply || reply.contains("</state_update>"));
        }
    }
}
