//! Markdown in which the text of users and agents stays text.

use ddc_core::proof::Proof;
use ddc_core::verdict::Verdict;

const MOST_ROWS: usize = 30;

/// For a job's summary. `pass` is `None` if a person must decide.
pub fn verdict_as_markdown(verdict: &Verdict, pass: Option<bool>) -> String {
    let word = pass.map_or("Left to a person", |pass| if pass { "Accepted" } else { "Rejected" });
    let heading = format!("## {word} by {} at the {} stage", inline(&verdict.judge, 100), verdict.stage);
    let rows = verdict
        .rulings()
        .map(|(name, pass, reason)| [mark(Some(pass)), inline(name, 40), inline(reason, 400)]);
    let body = table(["", "Ruling", "Reason"], rows).unwrap_or_else(|| block("text", &verdict.feedback));
    let parts = [heading, body].into_iter().chain(verdict.proof.as_deref().map(proof_as_markdown));
    parts.map(|part| part + "\n\n").collect()
}

pub fn proof_as_markdown(proof: &Proof) -> String {
    let lists = proof.lists().into_iter().filter(|(_, names)| !names.is_empty());
    let rows =
        lists.map(|(kind, names)| [kind.replace('_', " "), inline(&ddc_text::some_of(names, 10, ", "), 600)]);
    let table = table(["", "Tests or files"], rows).map(|table| format!("\n\n{table}")).unwrap_or_default();
    format!("**Proof ({}):** {}.{table}", proof.level, inline(&proof.summary, 500))
}

pub fn mark(pass: Option<bool>) -> String {
    pass.map_or("not ruled on", |pass| if pass { "pass" } else { "**FAIL**" }).into()
}

pub fn table<const COLUMNS: usize>(
    header: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> Option<String> {
    let rows = ddc_text::some_of(rows.map(|cells| format!("| {} |", cells.join(" | "))), MOST_ROWS, "\n");
    (!rows.is_empty()).then(|| format!("| {} |\n|{}\n{rows}", header.join(" | "), "---|".repeat(COLUMNS)))
}

pub fn folded(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{body}\n\n</details>")
}

/// One line in which nothing is markup, a link, a mention or a reference to an issue.
pub fn inline(text: &str, limit: usize) -> String {
    let escape = |character: char| match character {
        '<' => "&lt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '!' => format!("\\{character}"),
        // No escape keeps GitHub from acting on these, but an invisible joiner does.
        '@' | '#' | ':' => format!("{character}&#x2060;"),
        other => other.to_string(),
    };
    let escaped: String = ddc_text::visible(&ddc_text::one_line(text, limit)).chars().map(escape).collect();
    escaped.replace(":&#x2060; ", ": ").replace("www.", "www&#x2060;.").replace("GH-", "GH&#x2060;-")
}

/// In a fence that is longer than any that the text holds.
pub fn block(language: &str, text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", ddc_text::visible(&ddc_redact::mask(text)).trim_end())
}
