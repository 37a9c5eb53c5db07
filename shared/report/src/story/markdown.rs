//! A story for a pull request or a job's summary.

use crate::markdown::{block, folded, inline, mark, table};
use crate::story::full::FullStory;
use crate::story::model::{CriterionFinding, Findings};

/// GitHub takes 65,536 characters for the body of a pull request.
const ROOM: usize = 60_000;

impl FullStory<'_> {
    pub fn to_markdown(&self) -> String {
        let mut parts = self.opening();
        parts.extend(
            self.findings()
                .into_iter()
                .chain(self.rounds_and_files())
                .chain(self.members_and_costs())
                .flatten(),
        );
        parts.extend(self.diff_within(ROOM.saturating_sub(parts.concat().len())));
        parts.push(format!(
            "To check an export of this goal's record against this report: `ddc-audit verify BUNDLE --head {}`",
            self.head
        ));
        parts.join("\n\n") + "\n"
    }

    fn opening(&self) -> Vec<String> {
        let record = &self.story.record;
        let facts = [
            Some(format!("Goal `{}`", record.id)),
            Some(ddc_text::count(record.rounds, "round")),
            record.verdict.map(|verdict| format!("judged by {}", inline(&verdict.judge, 100))),
            Some(record.usage.to_string()),
        ];
        let mut parts = vec![
            format!("## {}: {}", self.headline, inline(&self.story.title(), 200)),
            Vec::from_iter(facts.into_iter().flatten().filter(|fact| !fact.is_empty())).join(" · "),
        ];
        parts.extend(self.story.proof.map(crate::markdown::proof_as_markdown));
        parts.extend(self.story.delivery_problems.iter().map(|problem| inline(problem, 300)));
        if record.goal != self.story.title() {
            parts.push(folded("The goal in full", &block("text", &ddc_text::excerpt(record.goal, 4_000))));
        }
        parts
    }

    fn findings(&self) -> [Option<String>; 2] {
        let Findings { criteria, checks, .. } = &self.story.findings;
        let criteria = criteria.iter().map(|CriterionFinding { criterion, ruling }| {
            let reason = ruling.map_or("", |ruling| &ruling.reason);
            [mark(ruling.map(|ruling| ruling.pass)), inline(&criterion.text, 200), inline(reason, 200)]
        });
        let checks =
            checks.iter().map(|check| [mark(check.pass), inline(check.command.unwrap_or("(hidden)"), 200)]);
        [
            table(["", "Criterion", "The judge's reason"], criteria),
            table(["", "Check, as ddc ran it"], checks),
        ]
    }

    fn rounds_and_files(&self) -> [Option<String>; 3] {
        let rounds = self.story.rounds.iter().map(|round| {
            let stage = round.verdict.map(|verdict| verdict.stage.to_string()).unwrap_or_default();
            [
                round.number.to_string(),
                mark(round.verdict.map(|verdict| verdict.pass)),
                stage,
                inline(&round.review.map(|review| review.gist(150)).unwrap_or_default(), 150),
            ]
        });
        let interventions = self.timeline.iter().filter(|row| row.is_intervention);
        let interventions =
            interventions.map(|row| [row.time.clone(), row.kind.clone(), inline(&row.gist, 200)]);
        let files =
            self.diff.iter().map(|file| [inline(&file.change.path, 150), file.change.change.to_string()]);
        [
            table(["Round", "Verdict", "Stage", "Feedback"], rounds),
            table(["When", "Who else had a say", ""], interventions),
            table(["File", "Change"], files),
        ]
    }

    fn members_and_costs(&self) -> [Option<String>; 2] {
        let members = self.turns.iter().map(|member| {
            let turn = &member.turn.turn;
            let model = turn.response_model.iter().chain(&turn.request_model).next().unwrap_or(&turn.runtime);
            [turn.member_id.clone(), inline(model, 80), inline(&member.summary, 100)]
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
