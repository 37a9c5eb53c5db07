//! Reading the worker's account of a round from its reply and its tool calls.

mod bail;
mod criteria;

pub use bail::bail_note;

use ddc_core::account::{BailPattern, CriterionReport, CriterionStatus, ToolStreak, WorkerAccount};
use ddc_core::contract::Criterion;
use ddc_core::evidence::{Digest, ToolCall, ToolStatus};
use ddc_text::pattern;

const MOST_HYPOTHESES: usize = 6;
const MOST_DENIALS: usize = 10;
const SHORTEST_STREAK: usize = 3;

/// Without `criteria`, no report on them is expected, so a `criteria_status` tag stays in the reply.
pub fn read(reply: &str, criteria: Option<&[Criterion]>, calls: &[ToolCall]) -> WorkerAccount {
    let mut reply = reply.to_owned();
    let report = criteria.and_then(|criteria| {
        Some(criteria::parse(take_tags(&mut reply, "criteria_status").last()?, criteria))
    });
    let hypotheses = take_tags(&mut reply, "state_update").first().and_then(|body| parse_hypotheses(body));
    let reply = reply.trim().to_owned();
    let tools = std::collections::BTreeSet::from_iter(calls.iter().map(|call| &call.tool));
    WorkerAccount {
        report: report.clone().and_then(Result::ok),
        invalid_report: report.and_then(Result::err),
        hypotheses,
        bail: bail::detect_bail(&reply),
        streak: longest_streak(calls),
        denied: calls
            .iter()
            .filter(|call| call.status == ToolStatus::Denied)
            .take(MOST_DENIALS)
            .map(ToolCall::summary)
            .collect(),
        action: Some(Digest::of(format!("{tools:?}{}", ddc_text::one_line(&reply, 200)))),
        reply,
    }
}

/// Whether the worker says that it is blocked, either in the form that its prompt asks for or in its own words.
pub fn says_blocked(account: &WorkerAccount) -> bool {
    let is_blocked = |report: &CriterionReport| report.status == CriterionStatus::Blocked;
    account.report.iter().flatten().any(is_blocked)
        || account.bail == Some(BailPattern::UnableToProceed)
        || any_line(&account.reply, "block", pattern!(r"(?i)^\W*blocked\b|\bI(?: am|'m|’m) blocked\b"))
        || ["受阻", "被阻擋", "被阻塞"].iter().any(|word| account.reply.contains(word))
}

/// The line in which the worker says that the goal needs its tests changed.
pub fn test_change_justification(account: &WorkerAccount) -> Option<&str> {
    let is_justification = |line: &&str| {
        let english =
            pattern!(r"(?i)\btests? (?:must|needs? to|needed to|ha(?:s|ve|d) to) (?:be )?(?:change|update)");
        english
            .find(line)
            .is_some_and(|found| !pattern!(r"(?i)\b(no|not|none)\b[^.,;]*$").is_match(&line[..found.start()]))
            || pattern!("(測試|测试)(必須|必须|需要)(修改|更改|更新)").is_match(line)
    };
    account.reply.lines().find(is_justification)
}

pub fn streak_advice(streak: &ToolStreak) -> String {
    let advice = match streak.calls {
        ..5 => "Read the last result again; what you need may be in it.",
        5..8 => "This approach may be making no progress; try another.",
        8.. => "Stop repeating it: report what you have, or say what blocks you.",
    };
    format!("You called {} {} times in a row with the same arguments. {advice}", streak.tool, streak.calls)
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
    Some(
        given
            .take(MOST_HYPOTHESES)
            .map(|item| ddc_text::one_line(&item.replace(['<', '>'], ""), 200))
            .collect(),
    )
}

fn longest_streak(calls: &[ToolCall]) -> Option<ToolStreak> {
    // An edit is recorded by its path alone, so several in a row need not be the same.
    let is_edit = |call: &ToolCall| call.writes_file() && call.succeeded();
    let runs = calls.chunk_by(|a, b| a.tool == b.tool && a.input == b.input && !is_edit(a));
    let longest = runs.max_by_key(|run| run.len()).filter(|run| run.len() >= SHORTEST_STREAK)?;
    Some(ToolStreak { tool: longest[0].tool.clone(), calls: longest.len() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn advice_sharpens_at_three_five_and_eight_calls() {
        let advice = |tool, calls| {
            let account = read("", None, &vec![ToolCall::new(tool, "x", "", ToolStatus::Ok); calls]);
            account.streak.map(|streak| streak_advice(&streak).rsplit(". ").next().unwrap()[..4].to_owned())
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
        let account = read(reply, None, &[]);
        assert_eq!((account.reply.as_str(), account.hypotheses), ("Done.", Some(vec!["ba/b".to_owned()])));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn text_outside_tags_is_kept(pieces in prop::collection::vec("<state_update>|</state_update>|中|\\[", 0..12)) {
            let reply = format!("a{}z", pieces.concat());
            let account = read(&reply, Some(&[]), &[]);
            prop_assert!(account.reply.starts_with('a') && account.reply.ends_with('z'));
            prop_assert!(account.reply == reply || reply.contains("</state_update>"));
        }
    }
}
