//! The subcommands that sum up.

use ddc_core::Result;
use ddc_report::calibration::{self, BrierScore, Rate};
use ddc_report::cost::{self, Grouping};
use ddc_term::{Common, Page, Tone};
use serde_json::{Map, json};

use crate::cli::RangeArgs;
use crate::opening::open;

pub fn cost(common: &Common, by: &[Grouping], range: &RangeArgs) -> Result<()> {
    let ((store, id), since) = (open(common, range.of.goal.as_deref())?, range.since.map(|since| since.0));
    let costs = cost::tally(&store, by, id.as_deref(), since)?;
    let names = Vec::from_iter(by.iter().map(|by| json!(by).as_str().unwrap_or_default().to_owned()));
    if common.json {
        for (group, cost) in costs {
            let mut row = Map::from_iter(
                names.iter().zip(group).filter_map(|(name, value)| Some((name.clone(), value?.into()))),
            );
            row.extend(json!(cost).as_object().cloned().unwrap_or_default());
            ddc_term::print_json(&row);
        }
    } else if costs.is_empty() {
        ddc_term::note("No model call is on record.");
    } else {
        let total = cost::tally(&store, &[], id.as_deref(), since)?
            .into_values()
            .filter(|_| costs.len() > 1)
            .map(|cost| ("total".to_owned(), cost));
        let label = |group: &cost::CostGroup| {
            Vec::from_iter(group.iter().map(|value| value.as_deref().unwrap_or("(none)"))).join(", ")
        };
        let rows =
            costs.iter().map(|(group, cost)| (label(group), *cost)).chain(total).map(|(label, cost)| {
                let [calls, tokens, measured, estimated, unknown] = cost.cells();
                [label, calls, tokens, measured, estimated, unknown]
            });
        ddc_term::print_table(
            [&names.join(", ").to_uppercase(), "CALLS", "TOKENS", "MEASURED", "ESTIMATED", "UNKNOWN"],
            rows,
        );
    }
    Ok(())
}

pub fn calibration(common: &Common) -> Result<()> {
    let found = calibration::calibrate(&open(common, None)?.0)?;
    if common.json {
        ddc_term::print_json(&found);
        return Ok(());
    }
    let mut page = Page::default();
    page.line(Tone::Heading, "Gate:", &score(&found.gate));
    found.gate_reasons.iter().for_each(|(reason, accepted)| {
        page.line(Tone::Plain, " ", &format!("{reason}: accepted in {}", rate(accepted)))
    });
    page.line(Tone::Heading, "Forecasts:", &score(&found.forecasts));
    page.line(Tone::Heading, "Rejections that a person overruled:", &rate(&found.overruled));
    page.line(
        Tone::Heading,
        "Strict parsing:",
        "`enforce` is advised after 50 replies or 7 days with under 2% rejected",
    );
    for strict in &found.strict_parsing {
        let advice = if strict.ready_to_enforce { "ready" } else { "not ready" };
        page.line(
            Tone::Plain,
            " ",
            &format!(
                "{}: {advice}; it would reject {} over {:.1} days",
                strict.parser,
                rate(&strict.strict_rejects),
                strict.days
            ),
        );
    }
    page.print();
    Ok(())
}

fn score(score: &BrierScore) -> String {
    let Some((brier, baseline)) = score.brier.zip(score.baseline_brier) else {
        return format!("{}; no round to score yet", score.label);
    };
    let interval = score.ci95.map(|(low, high)| format!(" ({low:.3} to {high:.3})")).unwrap_or_default();
    format!(
        "{}; Brier {brier:.3}{interval} over {}, where the base rate scores {baseline:.3}",
        score.label,
        ddc_text::count(score.n, "round")
    )
}

fn rate(rate: &Rate) -> String {
    let interval = rate.ci95.map(|(low, high)| format!(" ({:.0}% to {:.0}%)", low * 100.0, high * 100.0));
    format!("{} of {}{}", rate.count, rate.of, interval.unwrap_or_default())
}
