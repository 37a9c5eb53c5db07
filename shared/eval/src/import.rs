//! `ddc-eval stats`: reads another harness's results, from CSV or JSON lines as people save them.

use std::collections::BTreeMap;
use std::path::Path;

use ddc_core::model::Role;
use ddc_core::usage::Usage;
use ddc_core::{Error, Result};
use serde_json::Value;

use crate::options::Analysis;
use crate::report;
use crate::report::codes::EvalMode;
use crate::report::fields::EvalReport;
use crate::run::{RunOutcome, RunResult};
use crate::scoreboard::{Candidate, CaseInfo, CaseRuns, Scoreboard};
use crate::stats::{mean, shuffle};

const LARGEST_FILE: u64 = 256 << 20;
/// The race keeps bets on each pair of models, so its memory grows with the square of this.
const MOST_MODELS: usize = 200;
const SEPARATORS: [u8; 4] = *b",;\t|";
/// The names that each column may go by, best first. The first three are required.
const COLUMNS: [&[&str]; 5] = [
    &["case", "caseid", "instanceid", "taskid", "task", "id"],
    &["model", "modelname", "system"],
    &["pass", "passed", "resolved", "success", "score", "result"],
    &["cluster"],
    &["costusd", "cost"],
];

/// A value for each of the columns, empty where there is none, and the line that it is on.
struct ImportedRow {
    line: u64,
    cells: [String; COLUMNS.len()],
}

pub fn analyse(file: &Path, analysis: &Analysis) -> Result<EvalReport> {
    let source = ddc_document::read_file(file, LARGEST_FILE)?;
    let rows = if source.trim_start().starts_with(['{', '[']) {
        json_rows(&without_nan(&source))
    } else {
        csv_rows(&source)
    };
    let scoreboard =
        rows.and_then(|rows| scoreboard(rows, analysis)).map_err(|error| error.within(file.display()))?;
    Ok(EvalReport {
        suite: file.display().to_string(),
        mode: EvalMode::Stats,
        results: vec![],
        ..report::matrix::of_comparison(&[scoreboard], None, analysis.mde)
    })
}

/// Finds the position of each column among these headings, if the required ones are all there.
fn positions<'a>(headings: impl Iterator<Item = &'a str>) -> Option<[Option<usize>; COLUMNS.len()]> {
    let plain =
        Vec::from_iter(headings.map(|heading| {
            heading.to_lowercase().replace(|character: char| !character.is_alphanumeric(), "")
        }));
    let found =
        COLUMNS.map(|names| names.iter().find_map(|name| plain.iter().position(|heading| heading == name)));
    found[..3].iter().all(Option::is_some).then_some(found)
}

fn no_columns(place: &str) -> Error {
    Error::input(format!("{place} the columns case, model and pass"))
        .hint("those three are required; cluster and cost_usd are optional")
}

fn csv_rows(source: &str) -> Result<Vec<ImportedRow>> {
    const LONGEST_PREAMBLE: usize = 50;
    let records = |separator| {
        csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(source.as_bytes())
            .into_records()
    };
    let header = |separator| {
        let found = records(separator).take(LONGEST_PREAMBLE).enumerate().find_map(|(index, record)| {
            Some((index, positions(record.as_ref().ok()?.iter())?, record.ok()?.len()))
        });
        found.map(|(index, positions, width)| (separator, index, positions, width))
    };
    let (separator, index, columns, width) =
        SEPARATORS.into_iter().find_map(header).ok_or_else(|| no_columns("no line names"))?;
    let mut rows = Vec::new();
    for record in records(separator).skip(index + 1) {
        let record = record.map_err(Error::input)?;
        let line = record.position().map_or(0, csv::Position::line);
        let cells = columns.map(|position| {
            position.and_then(|position| record.get(position)).unwrap_or_default().trim().to_owned()
        });
        if record.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
            return Err(Error::input(format!("line {line} has more values than the header"))
                .hint("quote any value that holds the separator"));
        }
        // Files that were joined repeat their header.
        let is_header = COLUMNS[2].iter().any(|name| cells[2].eq_ignore_ascii_case(name))
            && positions(record.iter()).is_some();
        if !is_header && cells.iter().any(|cell| !cell.is_empty()) {
            rows.push(ImportedRow { line, cells });
        }
    }
    Ok(rows)
}

/// Python writes `NaN` for a missing value, which is not valid JSON.
fn without_nan(json: &str) -> String {
    json.replace("\": NaN", "\": null").replace("\":NaN", "\":null")
}

fn json_rows(source: &str) -> Result<Vec<ImportedRow>> {
    let (mut documents, mut rows) =
        (serde_json::Deserializer::from_str(source).into_iter::<Value>(), Vec::new());
    let (mut line, mut counted) = (1, 0);
    while let Some(document) = documents.next() {
        let document = document.map_err(|error| Error::input(format!("it is not valid JSON: {error}")))?;
        line += source[counted..documents.byte_offset()].matches('\n').count() as u64;
        counted = documents.byte_offset();
        for object in document.as_array().map_or(std::slice::from_ref(&document), Vec::as_slice) {
            let fields = Vec::from_iter(object.as_object().into_iter().flatten());
            let columns = positions(fields.iter().map(|(name, _)| name.as_str()))
                .ok_or_else(|| no_columns(&format!("line {line} lacks one of")))?;
            let cell = |position: usize| match fields[position].1 {
                Value::String(text) => text.trim().to_owned(),
                Value::Null => String::new(),
                other => other.to_string(),
            };
            rows.push(ImportedRow {
                line,
                cells: columns.map(|position| position.map(cell).unwrap_or_default()),
            });
        }
    }
    Ok(rows)
}

/// Reads a comma as a decimal point, and refuses a number in which it could also separate thousands.
fn number(cell: &str) -> Option<f64> {
    let bare = cell.trim_matches(|character: char| character.is_whitespace() || "$'%".contains(character));
    let could_be_thousands = bare
        .split_once(',')
        .is_some_and(|(whole, rest)| rest.len() == 3 && (1..=3).contains(&whole.len()) && whole != "0");
    let value = bare
        .replace(',', ".")
        .parse::<f64>()
        .ok()
        .filter(|value| value.is_finite() && *value >= 0.0 && !could_be_thousands)?;
    Some(if cell.ends_with('%') { value / 100.0 } else { value })
}

fn is_absent(cell: &str) -> bool {
    ["", "-", "na", "n/a", "#n/a", "nan", "null", "none"].contains(&cell.to_lowercase().as_str())
}

impl ImportedRow {
    fn run(&self) -> Result<(RunResult, Option<f64>)> {
        let ([case, model, pass, _, cost], line) = (&self.cells, self.line);
        if case.is_empty() || model.is_empty() {
            return Err(Error::input(format!(
                "line {line} has no {}",
                if case.is_empty() { "case" } else { "model" }
            ))
            .hint("fill it in, or remove the line"));
        }
        let score = match pass.to_lowercase().as_str() {
            "true" | "t" | "pass" | "passed" | "yes" | "y" | "success" | "ok" => Some(1.0),
            "false" | "f" | "fail" | "failed" | "no" | "n" | "failure" => Some(0.0),
            word if is_absent(word) || word.starts_with("error") => None,
            other => Some(number(other).filter(|score| *score <= 1.0).ok_or_else(|| {
                Error::input(format!("line {line}: `{}` is not a result", ddc_text::one_line(pass, 60)))
                    .hint("write true or false, pass or fail, a score from 0 to 1, or error")
            })?),
        };
        let unreadable = || {
            Error::input(format!("line {line}: `{}` is not a plain cost", ddc_text::one_line(cost, 60)))
                .hint("write dollars with a point and no thousands, such as 1.25")
        };
        let cost_usd = (!is_absent(cost)).then(|| number(cost).ok_or_else(unreadable)).transpose()?;
        let outcome = score.map_or(RunOutcome::Errored, |score| RunOutcome::of(score == 1.0));
        Ok((
            RunResult {
                outcome,
                usage: cost_usd.map(|_| Usage { cost_usd, ..Usage::default() }),
                ..RunResult::default()
            },
            score,
        ))
    }
}

/// Rows for one case and model are repeats. Names that differ only in letter case are one name.
fn scoreboard(rows: Vec<ImportedRow>, analysis: &Analysis) -> Result<Scoreboard> {
    type Repeats = Vec<(RunResult, Option<f64>)>;
    let (mut models, mut cases) =
        (BTreeMap::<String, String>::new(), BTreeMap::<String, (String, BTreeMap<String, Repeats>)>::new());
    for row in rows {
        let run = row.run()?;
        let [case, model, _, cluster, _] = row.cells;
        let (known, by_model) = cases.entry(case.to_lowercase()).or_default();
        if known.is_empty() {
            *known = cluster.to_lowercase();
        } else if !cluster.is_empty() && *known != cluster.to_lowercase() {
            let message = format!(
                "line {}: the case `{case}` is in the cluster `{cluster}`, and earlier in `{known}`",
                row.line
            );
            return Err(Error::input(message).hint("give each case an id of its own"));
        }
        by_model.entry(model.to_lowercase()).or_default().push(run);
        models.entry(model.to_lowercase()).or_insert(model);
    }
    if !(1..=MOST_MODELS).contains(&models.len()) {
        return Err(Error::input(format!("it has results for {}", ddc_text::count(models.len(), "model")))
            .hint(format!("1 to {MOST_MODELS} can be compared")));
    }
    let mut cases = Vec::from_iter(cases);
    shuffle(&mut cases, analysis.seed, |(id, _)| id);
    let case = |(id, (cluster, _)): &(String, (String, _))| CaseInfo {
        id: id.clone(),
        domain: String::new(),
        cluster: if cluster.is_empty() { format!("\n{id}") } else { cluster.clone() },
    };
    let candidates =
        models.values().map(|model| Candidate { runtime: None, model: Some(model.clone()) }).collect();
    let mut scoreboard =
        Scoreboard::new(Role::Executor, candidates, cases.iter().map(case).collect(), analysis.mde);
    for (_, (_, mut by_model)) in cases {
        for (candidate, model) in models.keys().enumerate() {
            let (runs, scores): (Vec<_>, Vec<_>) =
                by_model.remove(model).unwrap_or_default().into_iter().unzip();
            scoreboard.push(candidate, CaseRuns { runs, score: mean(scores.into_iter().flatten()) });
        }
    }
    scoreboard.close();
    Ok(scoreboard)
}
