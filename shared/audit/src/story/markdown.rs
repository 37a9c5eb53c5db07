//! A story for a pull request or a job's summary.

use ddc_core::{secrets, text};

use super::Story;

/// GitHub takes 65,536 characters for the body of a pull request.
const ROOM: usize = 60_000;
const MOST_ROWS: usize = 30;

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
                    inline(&verdict.feedback, 150),
                ])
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

fn mark(pass: Option<bool>) -> String {
    pass.map_or("not ruled on", |pass| if pass { "pass" } else { "**FAIL**" }).into()
}

fn table<const COLUMNS: usize>(
    header: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> Option<String> {
    let rows = text::some_of(rows.map(|cells| format!("| {} |", cells.join(" | "))), MOST_ROWS, "\n");
    (!rows.is_empty()).then(|| format!("| {} |\n|{}\n{rows}", header.join(" | "), "---|".repeat(COLUMNS)))
}

fn folded(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{body}\n\n</details>")
}

/// One line in which nothing is markup, a link, a mention or a reference to an issue.
fn inline(text: &str, limit: usize) -> String {
    let escape = |character: char| match character {
        '<' => "&lt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '!' => format!("\\{character}"),
        // No escape keeps GitHub from acting on these, but an invisible joiner does.
        '@' | '#' => format!("{character}&#x2060;"),
        other => other.to_string(),
    };
    let escaped: String = text::visible(&text::one_line(text, limit)).chars().map(escape).collect();
    escaped.replace("://", ":&#x2060;//").replace("www.", "www&#x2060;.")
}

/// In a fence that is longer than any that the text holds.
fn block(language: &str, text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text::visible(&secrets::mask(text)).trim_end())
}
