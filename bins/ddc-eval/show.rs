//! Prints a report as sentences and tables.

use ddc_config::matrix::Experience;
use ddc_core::Result;
use ddc_eval::RunOutcome;
use ddc_eval::report::{self, CaseReport, EvalReport, ReportCell};
use ddc_term::{Common, Exit, Page, Tone};

/// Past this many cases, those that passed are not listed.
const MOST_LISTED: usize = 100;

pub fn report(report: &EvalReport) {
    let mut page = Page::default();
    report
        .cases
        .iter()
        .filter(|case| !case.passed || report.cases.len() <= MOST_LISTED)
        .for_each(|case| list(&mut page, case));
    page.print();
    if !report.cells.is_empty() {
        let has_domains = report.cells.iter().any(|cell| cell.domain != report.cells[0].domain);
        ddc_term::print_table(
            ["ROLE", "MODEL", "CASES", "SCORE (95%)", "$ A RUN", "NOTES"],
            report.cells.iter().map(|cell| row(cell, has_domains)),
        );
    }
    let mut page = Page::default();
    page.section(&report::totals(report));
    if let Some(row) = report.results.iter().find(|row| row.run.outcome == RunOutcome::Errored) {
        let error = ddc_text::one_line(row.run.error.as_deref().unwrap_or_default(), 300);
        page.line(Tone::Waiting, "First error:", &format!("{}: {error}", row.case));
    }
    page.print();
    report::conclusions(report).iter().for_each(|line| ddc_term::print(line));
}

fn list(page: &mut Page, case: &CaseReport) {
    let (tone, mark) = match case.status {
        RunOutcome::Passed => (Tone::Good, "pass "),
        RunOutcome::Failed if case.flaky => (Tone::Waiting, "FLAKY"),
        RunOutcome::Failed => (Tone::Bad, "FAIL "),
        _ => (Tone::Waiting, "ERROR"),
    };
    let passes = case.repeats.iter().filter(|run| run.outcome == RunOutcome::Passed).count();
    let share = if case.repeats.is_empty() {
        String::new()
    } else {
        format!(" ({passes} of {})", case.repeats.len())
    };
    let failure_text =
        case.run.failure_text().map(|failure_text| format!("\n{}", ddc_text::excerpt(&failure_text, 600)));
    page.line(
        tone,
        mark,
        &format!("{}{share}{}", case.id, failure_text.unwrap_or_default().replace('\n', "\n  ")),
    );
}

fn row(cell: &ReportCell, has_domains: bool) -> [String; 6] {
    let mut notes = Vec::new();
    if let Some(rates) = &cell.verifier {
        let mistakes =
            [(rates.false_accept_rate, "false accepts"), (rates.false_reject_rate, "false rejects")];
        notes.extend(
            mistakes.iter().filter_map(|(rate, name)| Some(format!("{:.0}% {name}", (*rate)? * 100.0))),
        );
        notes.extend((rates.unparseable > 0).then(|| format!("{} unparseable", rates.unparseable)));
        notes.extend(rates.degenerate_gold.then(|| "degenerate_gold".to_owned()));
    }
    let counts = [(cell.errored, "errored"), (cell.substituted, "substituted")];
    notes
        .extend(counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")));
    notes.extend(
        cell.stopped_early
            .then(|| "stopped early".to_owned())
            .into_iter()
            .chain(cell.conditioned_on.as_ref().map(ToString::to_string)),
    );
    [
        cell.domain
            .iter()
            .filter(|_| has_domains)
            .fold(cell.role.to_string(), |role, domain| format!("{role} in {domain}")),
        cell.candidate.to_string(),
        cell.estimate.n.to_string(),
        report::in_percent(&cell.estimate),
        cell.cost_per_run_usd.map(|cost| format!("{cost:.4}")).unwrap_or_default(),
        notes.join(", "),
    ]
}

pub fn experience(all: &[Experience], common: &Common) -> Result<Exit> {
    let row = |it: &Experience| {
        [
            it.role.to_string(),
            format!("{}:{}", it.runtime, it.model),
            it.rounds.to_string(),
            it.successes.to_string(),
        ]
    };
    if common.json {
        all.iter().for_each(ddc_term::print_json);
    } else if all.is_empty() {
        ddc_term::note("No team's round has been judged yet.");
    } else {
        ddc_term::print_table(["ROLE", "MODEL", "ROUNDS", "SUCCESSES"], all.iter().map(row));
    }
    Ok(Exit::Yes)
}
