//! A story for a pull request or a job's summary.

use ddc_core::text;

use super::{Moment, Story};
use crate::markdown::{block, folded, inline, mark, table};

/// GitHub takes 65,536 characters for the body of a pull request.
const ROOM: usize = 60_000;

impl Story<'_> {
    pub fn to_markdown(&self) -> String {
        let (record, last) = (&self.record, self.rounds.iter().rfind(|round| round.verdict.is_some()));
        let judge = record.verdict.map(|verdict| format!("judged by {}", inline(&verdict.judge, 100)));
        let facts = [
            Some(format!("Goal `{}`", record.id)),
            Some(text::count(record.rounds, "round")),
            judge,
            Some(record.usage.to_string()),
        ];
        let mut parts = vec![
            format!("## {}: {}", self.headline, inline(&self.title(), 200)),
            Vec::from_iter(facts.into_iter().flatten().filter(|fact| !fact.is_empty())).join(" · "),
        ];
        parts.extend(
            (record.goal != self.title())
                .then(|| folded("The goal in full", &block("text", &text::excerpt(record.goal, 4_000)))),
        );

        let criteria = self.criteria.iter().map(|ruling| {
            [
                mark(ruling.pass),
                inline(&ruling.text, 200),
                inline(ruling.reason.as_deref().unwrap_or_default(), 200),
            ]
        });
        parts.extend(table(["", "Criterion", "The judge's reason"], criteria));
        let commands = record
            .checks
            .iter()
            .map(String::as_str)
            .chain(std::iter::repeat_n("(hidden)", record.hidden_checks));
        let check = |(position, command)| {
            [
                mark(
                    last.and_then(|round| round.checks.get(position))
                        .map(|check: &ddc_core::evidence::CheckResult| check.passed()),
                ),
                inline(command, 200),
            ]
        };
        parts.extend(table(["", "Check, as ddc ran it"], commands.enumerate().map(check)));
        parts.extend(table(
            ["Round", "Verdict", "Stage", "Feedback"],
            self.rounds.iter().filter_map(|round| {
                let verdict = round.verdict?;
                Some([
                    round.number.to_string(),
                    mark(Some(verdict.pass)),
                    verdict.stage.to_string(),
                    inline(&text::both_ends(&verdict.feedback, 150), 150),
                ])
            }),
        ));
        let is_a_say = |moment: &&Moment| {
            ["operator_decision", "operator_note", "second_opinion"].contains(&&*moment.kind)
        };
        parts.extend(table(
            ["When", "Who else had a say", ""],
            self.timeline.iter().filter(is_a_say).map(|moment| {
                [moment.time.clone(), moment.kind.replace('_', " "), inline(&moment.gist, 200)]
            }),
        ));
        parts.extend(table(
            ["File", "Change"],
            self.diff.iter().map(|file| [inline(&file.change.path, 150), file.change.change.to_string()]),
        ));
        parts.extend(table(
            ["Member", "Model", "Outcome"],
            self.turns.iter().map(|told| {
                let turn = &told.turn.turn;
                let model =
                    turn.response_model.iter().chain(&turn.request_model).next().unwrap_or(&turn.runtime);
                [turn.member_id.clone(), inline(model, 80), inline(&told.summary, 100)]
            }),
        ));
        parts.extend(table(
            ["Who", "Calls", "Tokens", "Measured", "Estimated", "Cost unknown"],
            self.costs.iter().map(|(who, cells)| {
                let [calls, tokens, measured, estimated, unknown] =
                    cells.clone().map(|cell| inline(&cell, 30));
                [inline(who, 100), calls, tokens, measured, estimated, unknown]
            }),
        ));

        let (diff, room) = (
            String::from_iter(self.diff.iter().map(|file| file.patch.as_str())),
            ROOM.saturating_sub(parts.concat().len()),
        );
        let diff = (1..)
            .map(|share| block("diff", &text::excerpt(&diff, room / share)))
            .take(9)
            .find(|block| block.len() <= room + 100)
            .filter(|_| !diff.is_empty());
        parts.extend(diff.map(|diff| folded("Diff", &diff)));
        parts.push(format!("The record of this goal ends with `{}`. `ddc-audit verify BUNDLE --head` checks an export against that.", self.head));
        parts.join("\n\n") + "\n"
    }
}
