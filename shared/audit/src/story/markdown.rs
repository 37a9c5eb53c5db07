//! A story for a pull request or a job's summary.

use ddc_core::evidence::CheckResult;

use super::{Moment, Story};
use crate::markdown::{block, folded, inline, mark, table};

/// GitHub takes 65,536 characters for the body of a pull request.
const ROOM: usize = 60_000;

impl Story<'_> {
    pub fn to_markdown(&self) -> String {
        let mut parts = self.opening();
        parts.extend(self.findings().into_iter().chain(self.course()).chain(self.makers()).flatten());
        parts.extend(self.diff_within(ROOM.saturating_sub(parts.concat().len())));
        parts.push(format!(
            "To check an export of this goal's record against this report: `ddc-audit verify BUNDLE --head {}`",
            self.head
        ));
        parts.join("\n\n") + "\n"
    }

    fn opening(&self) -> Vec<String> {
        let record = &self.record;
        let facts = [
            Some(format!("Goal `{}`", record.id)),
            Some(ddc_text::count(record.rounds, "round")),
            record.verdict.map(|verdict| format!("judged by {}", inline(&verdict.judge, 100))),
            Some(record.usage.to_string()),
        ];
        let mut parts = vec![
            format!("## {}: {}", self.headline, inline(&self.title(), 200)),
            Vec::from_iter(facts.into_iter().flatten().filter(|fact| !fact.is_empty())).join(" · "),
        ];
        if record.goal != self.title() {
            parts.push(folded("The goal in full", &block("text", &ddc_text::excerpt(record.goal, 4_000))));
        }
        parts
    }

    fn findings(&self) -> [Option<String>; 2] {
        let criteria = self.criteria.iter().map(|ruling| {
            let reason = ruling.reason.as_deref().unwrap_or_default();
            [mark(ruling.pass), inline(&ruling.text, 200), inline(reason, 200)]
        });
        let last = self.rounds.last();
        let hidden = std::iter::repeat_n("(hidden)", self.record.hidden_checks);
        let commands = self.record.checks.iter().map(String::as_str).chain(hidden);
        let checks = commands.enumerate().map(|(position, command)| {
            [
                mark(last.and_then(|round| round.checks.get(position)).map(CheckResult::passed)),
                inline(command, 200),
            ]
        });
        [
            table(["", "Criterion", "The judge's reason"], criteria),
            table(["", "Check, as ddc ran it"], checks),
        ]
    }

    fn course(&self) -> [Option<String>; 3] {
        let rounds = self.rounds.iter().map(|round| {
            let stage = round.verdict.map(|verdict| verdict.stage.to_string()).unwrap_or_default();
            [
                round.number.to_string(),
                mark(round.verdict.map(|verdict| verdict.pass)),
                stage,
                inline(&round.gist, 150),
            ]
        });
        let is_a_say = |moment: &&Moment| {
            ["operator_decision", "operator_note", "second_opinion"].contains(&&*moment.kind)
        };
        let say =
            |moment: &Moment| [moment.time.clone(), moment.kind.replace('_', " "), inline(&moment.gist, 200)];
        let files =
            self.diff.iter().map(|file| [inline(&file.change.path, 150), file.change.change.to_string()]);
        [
            table(["Round", "Verdict", "Stage", "Feedback"], rounds),
            table(["When", "Who else had a say", ""], self.timeline.iter().filter(is_a_say).map(say)),
            table(["File", "Change"], files),
        ]
    }

    fn makers(&self) -> [Option<String>; 2] {
        let members = self.turns.iter().map(|told| {
            let turn = &told.turn.turn;
            let model = turn.response_model.iter().chain(&turn.request_model).next().unwrap_or(&turn.runtime);
            [turn.member_id.clone(), inline(model, 80), inline(&told.summary, 100)]
        });
        let costs = self.costs.iter().map(|(who, cells)| {
            let [calls, tokens, measured, estimated, unknown] = cells.clone().map(|cell| inline(&cell, 30));
            [inline(who, 100), calls, tokens, measured, estimated, unknown]
        });
        [
            table(["Member", "Model", "Outcome"], members),
            table(["Who", "Calls", "Tokens", "Measured", "Estimated", "Cost unknown"], costs),
        ]
    }

    /// Its fence grows with the backticks in it, so a shorter excerpt may be needed.
    fn diff_within(&self, room: usize) -> Option<String> {
        let diff = String::from_iter(self.diff.iter().map(|file| file.patch.as_str()));
        let mut blocks = (1..10).map(|share| block("diff", &ddc_text::excerpt(&diff, room / share)));
        let fitting = blocks.find(|block| block.len() <= room + 100).filter(|_| !diff.is_empty())?;
        Some(folded("Diff", &fitting))
    }
}
