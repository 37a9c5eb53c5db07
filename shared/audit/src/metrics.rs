//! The record as counters, in Prometheus's text format.

use std::collections::BTreeMap;

use ddc_core::Result;
use ddc_store::{Filter, Store};

use crate::cost::{self, By};

/// Name, the kind of event that it counts, each label with its place in the event, and help.
type Counted = (&'static str, &'static str, &'static [(&'static str, &'static str)], &'static str);

const COUNTED: [Counted; 7] = [
    (
        "judge_parse_shadow_total",
        "judge_parse_shadow",
        &[("parser", "/parser"), ("outcome", "/outcome")],
        "Judges' replies, by how the strict reading compared with the lenient one.",
    ),
    (
        "goal_loop_bail_pattern_total",
        "premature_stop_suspected",
        &[("pattern", "/pattern")],
        "Replies that read like giving up early.",
    ),
    (
        "ddc_verdicts_total",
        "verdict",
        &[("stage", "/verdict/stage"), ("pass", "/verdict/pass")],
        "Verdicts, by the stage that decided.",
    ),
    ("ddc_judge_fallbacks_total", "judge_seam_degraded", &[("reason", "/reason")], "Failures of a judge."),
    (
        "ddc_operator_decisions_total",
        "operator_decision",
        &[("decision", "/decision")],
        "People's decisions.",
    ),
    (
        "ddc_team_gate_total",
        "team_gate",
        &[("decision", "/decision"), ("reason", "/reason")],
        "Decisions of the team gate.",
    ),
    (
        "ddc_role_turns_total",
        "role_turn",
        &[("role", "/role"), ("outcome", "/outcome")],
        "Turns of team members.",
    ),
];

struct Family {
    name: &'static str,
    help: &'static str,
    samples: BTreeMap<String, f64>,
}

impl Family {
    fn new(name: &'static str, help: &'static str) -> Self {
        Self { name, help, samples: BTreeMap::new() }
    }

    fn add<'a>(&mut self, labels: impl IntoIterator<Item = (&'a str, &'a str)>, amount: f64) {
        let label = |(name, value)| {
            format!(
                "{name}=\"{}\"",
                ddc_redact::mask(value).replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")
            )
        };
        *self.samples.entry(Vec::from_iter(labels.into_iter().map(label)).join(",")).or_default() += amount;
    }

    fn text(&self) -> String {
        let (Self { name, help, .. }, kind) =
            (self, if self.name.ends_with("_total") { "counter" } else { "gauge" });
        let samples: String =
            self.samples.iter().map(|(labels, value)| format!("{name}{{{labels}}} {value}\n")).collect();
        format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{samples}")
    }
}

pub fn metrics(store: &Store) -> Result<String> {
    let mut counted = COUNTED.map(|(name, _, _, help)| Family::new(name, help));
    store.each_event(Filter { kinds: &COUNTED.map(|(_, kind, ..)| kind), ..Filter::default() }, |event| {
        for (family, (_, _, labels, _)) in
            counted.iter_mut().zip(COUNTED).filter(|(_, (_, kind, ..))| *kind == event.kind)
        {
            let values = Vec::from_iter(labels.iter().map(|(_, path)| {
                event.data.pointer(path).map(|value| value.to_string().replace('"', "")).unwrap_or_default()
            }));
            family.add(labels.iter().map(|(name, _)| *name).zip(values.iter().map(String::as_str)), 1.0);
        }
    })?;

    let mut goals = Family::new("ddc_goals", "Goals, by status.");
    store.each_goal_row(|row| goals.add([("status", &*row.status)], 1.0))?;
    let mut events = Family::new("ddc_events_total", "Events on the record.");
    store.count_kinds()?.iter().for_each(|(kind, count)| events.add([("kind", &**kind)], *count as f64));

    let mut calls = Family::new("ddc_model_calls_total", "Model calls, by what is known of their cost.");
    let mut dollars = Family::new("ddc_cost_usd_total", "Dollars spent.");
    let mut tokens = Family::new("ddc_tokens_total", "Tokens that runtimes reported.");
    for (group, cost) in cost::tally(store, &[By::Role, By::Model], None, None)? {
        let labels = |more| {
            ["role", "model"].into_iter().zip(group.iter().flatten().map(String::as_str)).chain([more])
        };
        let measured = cost.calls.saturating_sub(cost.estimated_calls + cost.unknown_calls);
        for (source, count, amount) in [
            ("measured", measured, cost.measured_usd),
            ("estimated", cost.estimated_calls, cost.estimated_usd),
            ("unknown", cost.unknown_calls, None),
        ] {
            Some(count)
                .filter(|count| *count > 0)
                .into_iter()
                .for_each(|count| calls.add(labels(("cost", source)), count as f64));
            amount.into_iter().for_each(|amount| dollars.add(labels(("cost", source)), amount));
        }
        let used = cost.tokens;
        for (kind, count) in [
            ("input", used.input_tokens),
            ("output", used.output_tokens),
            ("cache_read", used.cache_read_tokens),
            ("cache_write", used.cache_write_tokens),
        ] {
            count.into_iter().for_each(|count| tokens.add(labels(("kind", kind)), count as f64));
        }
    }
    Ok(counted.iter().chain(&[goals, events, calls, dollars, tokens]).map(Family::text).collect())
}
