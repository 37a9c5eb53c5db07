//! The record as counters, in Prometheus's text format.

use std::collections::BTreeMap;

use ddc_core::goal::{Input, InputKind, Review};
use ddc_core::team::{TeamInput, TeamInputKind};
use ddc_core::{Context, Result};
use ddc_event::{Event, EventKind};
use ddc_store::{Filter, StoreReader};
use prometheus::TextEncoder;
use prometheus::proto::{self, LabelPair, Metric, MetricFamily, MetricType};

use crate::cost::{self, Cost, Grouping};

/// A metric's name and its help. A name that ends in `_total` is a counter's.
type MetricName = (&'static str, &'static str);
type MetricLabels = Vec<(&'static str, String)>;

const REPLIES: MetricName =
    ("judge_parse_shadow_total", "Judges' replies, by how the strict reading compared with the lenient one.");
const EARLY_STOPS: MetricName = ("goal_loop_bail_pattern_total", "Replies that read like giving up early.");
const VERDICTS: MetricName = ("ddc_verdicts_total", "Verdicts, by the stage that decided.");
const JUDGE_FAILURES: MetricName = ("ddc_judge_fallbacks_total", "Failures of a judge.");
const DECISIONS: MetricName = ("ddc_operator_decisions_total", "People's decisions.");
const GATE: MetricName = ("ddc_team_gate_total", "Decisions of the team gate.");
const TURNS: MetricName = ("ddc_role_turns_total", "Turns of team members.");
const GOALS: MetricName = ("ddc_goals", "Goals, by status.");
const EVENTS: MetricName = ("ddc_events_total", "Events on the record.");
const CALLS: MetricName = ("ddc_model_calls_total", "Model calls, by what is known of their cost.");
const DOLLARS: MetricName = ("ddc_cost_usd_total", "Dollars spent.");
const TOKENS: MetricName = ("ddc_tokens_total", "Tokens that runtimes reported.");

const COUNTED_KINDS: &[&str] = &[
    EventKind::JudgeParseShadow.into_str(),
    EventKind::PrematureStopSuspected.into_str(),
    EventKind::JudgeFailed.into_str(),
    InputKind::Verdict.into_str(),
    InputKind::OperatorDecision.into_str(),
    TeamInputKind::TeamGate.into_str(),
    TeamInputKind::RoleTurn.into_str(),
];

pub fn metrics(store: &StoreReader) -> Result<String> {
    let mut samples = Samples::default();
    store.each_entry(Filter { kinds: COUNTED_KINDS, ..Filter::default() }, |entry| {
        if let Some((name, labels)) = counter_of(entry.event) {
            samples.add(name, labels, 1.0);
        }
    })?;
    store.each_goal_row(|row| samples.add(GOALS, vec![("status", row.status)], 1.0))?;
    for (kind, count) in store.count_kinds()? {
        samples.add(EVENTS, vec![("kind", kind)], count as f64);
    }
    for (group, cost) in cost::tally(store, &[Grouping::Role, Grouping::Model], None, None)? {
        let who = ["role", "model"]
            .into_iter()
            .zip(group.iter().flatten().map(|value| ddc_redact::mask(value).into_owned()));
        samples.add_cost(&Vec::from_iter(who), &cost);
    }
    let families = Vec::from_iter(samples.0.into_iter().map(family));
    TextEncoder::new().encode_to_string(&families).context("cannot write the metrics")
}

/// The counter that an event adds one to.
fn counter_of(event: Event) -> Option<(MetricName, MetricLabels)> {
    let (name, labels): (_, &[(_, &dyn ToString)]) = match &event {
        Event::JudgeParseShadow { parser, outcome } => (REPLIES, &[("parser", parser), ("outcome", outcome)]),
        Event::PrematureStopSuspected { pattern } => (EARLY_STOPS, &[("pattern", pattern)]),
        Event::JudgeFailed { reason, .. } => (JUDGE_FAILURES, &[("reason", reason)]),
        Event::Input(Input::Verdict(Review { verdict, .. })) => {
            (VERDICTS, &[("stage", &verdict.stage), ("pass", &verdict.pass)])
        }
        Event::Input(Input::OperatorDecision(decision)) => (DECISIONS, &[("decision", decision)]),
        Event::Input(Input::Team(TeamInput::TeamGate(ruling))) => {
            (GATE, &[("decision", &ruling.decision), ("reason", &ruling.reason)])
        }
        Event::Input(Input::Team(TeamInput::RoleTurn(turn))) => {
            (TURNS, &[("role", &turn.role), ("outcome", &turn.outcome)])
        }
        _ => return None,
    };
    Some((name, labels.iter().map(|(label, value)| (*label, value.to_string())).collect()))
}

#[derive(Default)]
struct Samples(BTreeMap<MetricName, BTreeMap<MetricLabels, f64>>);

impl Samples {
    fn add(&mut self, name: MetricName, labels: MetricLabels, amount: f64) {
        *self.0.entry(name).or_default().entry(labels).or_default() += amount;
    }

    fn add_cost(&mut self, who: &MetricLabels, cost: &Cost) {
        let mut add = |name, (label, value): (_, &str), amount: Option<f64>| {
            if let Some(amount) = amount {
                self.add(name, [&who[..], &[(label, value.to_owned())]].concat(), amount);
            }
        };
        let measured_calls = cost.calls.saturating_sub(cost.estimated_calls + cost.unknown_calls);
        for (source, calls, dollars) in [
            ("measured", measured_calls, cost.measured_usd),
            ("estimated", cost.estimated_calls, cost.estimated_usd),
            ("unknown", cost.unknown_calls, None),
        ] {
            add(CALLS, ("cost", source), (calls > 0).then_some(calls as f64));
            add(DOLLARS, ("cost", source), dollars);
        }
        for (kind, tokens) in [
            ("input", cost.tokens.input_tokens),
            ("output", cost.tokens.output_tokens),
            ("cache_read", cost.tokens.cache_read_tokens),
            ("cache_write", cost.tokens.cache_write_tokens),
        ] {
            add(TOKENS, ("kind", kind), tokens.map(|tokens| tokens as f64));
        }
    }
}

fn family(((name, help), samples): (MetricName, BTreeMap<MetricLabels, f64>)) -> MetricFamily {
    let is_counter = name.ends_with("_total");
    let label = |(name, value): (&str, String)| {
        let mut pair = LabelPair::default();
        pair.set_name(name.to_owned());
        pair.set_value(value);
        pair
    };
    let metric = |(labels, value): (MetricLabels, f64)| {
        let mut metric = Metric::from_label(labels.into_iter().map(label).collect());
        if is_counter {
            let mut counter = proto::Counter::default();
            counter.set_value(value);
            metric.set_counter(counter);
        } else {
            let mut gauge = proto::Gauge::default();
            gauge.set_value(value);
            metric.set_gauge(gauge);
        }
        metric
    };
    let mut family = MetricFamily::default();
    family.set_name(name.to_owned());
    family.set_help(help.to_owned());
    family.set_field_type(if is_counter { MetricType::COUNTER } else { MetricType::GAUGE });
    family.set_metric(samples.into_iter().map(metric).collect());
    family
}
