//! What was spent, with what was measured, what was estimated and what is unknown kept apart.

use std::collections::{BTreeMap, HashMap};

use ddc_core::Result;
use ddc_core::model::ModelRef;
use ddc_core::usage::Usage;
use ddc_event::StoredEvent;
use ddc_store::{Filter, Store};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum By {
    Role,
    Model,
    Goal,
    Agent,
    /// In UTC
    Day,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Cost {
    pub calls: u64,
    pub measured_usd: Option<f64>,
    pub estimated_usd: Option<f64>,
    pub estimated_calls: u64,
    pub estimated_tokens: Option<u64>,
    /// Those that have no cost at all.
    pub unknown_calls: u64,
    /// Of the calls that were not estimated.
    #[serde(flatten)]
    pub tokens: Usage,
}

/// The value of each thing that is grouped by, or `None` for a call outside any goal or agent.
pub type Group = Vec<Option<String>>;

#[derive(Deserialize)]
struct Call {
    role: String,
    requested: String,
    answered_by: Option<String>,
    #[serde(default)]
    usage: Usage,
    #[serde(default)]
    estimated: bool,
}

pub fn tally(
    store: &Store,
    by: &[By],
    goal_id: Option<&str>,
    since: Option<Timestamp>,
) -> Result<BTreeMap<Group, Cost>> {
    let (mut costs, mut agents) = (BTreeMap::<Group, Cost>::new(), HashMap::new());
    let kinds = &["goal_created", "model_call", "eval_run", "interrupted"];
    store.each_event(Filter { goal_id, kinds, ..Filter::default() }, |event| {
        agents.extend(
            event.data["setup"]["agent"].as_str().map(|agent| (event.goal_id.clone(), agent.to_owned())),
        );
        for call in calls(&event).into_iter().filter(|_| since.is_none_or(|since| event.time >= since)) {
            let value = |by: &By| match by {
                By::Role => Some(call.role.clone()),
                By::Model => Some(call.model()),
                By::Goal => event.goal_id.clone(),
                By::Agent => agents.get(&event.goal_id).cloned(),
                By::Day => Some(event.time.strftime("%F").to_string()),
            };
            costs.entry(by.iter().map(value).collect()).or_default().charge(&call);
        }
    })?;
    Ok(costs)
}

/// A call whose driver died has no event of its own, and is charged when the death is found.
fn calls(event: &StoredEvent) -> Vec<Call> {
    match event.kind.as_str() {
        "interrupted" => Vec::deserialize(&event.data["lost_calls"]).unwrap_or_default(),
        _ => Vec::from_iter(Call::deserialize(&event.data)),
    }
}

impl Call {
    fn model(&self) -> String {
        let answered = self.answered_by.clone().zip(self.requested.parse::<ModelRef>().ok());
        answered.map_or(self.requested.clone(), |(model, asked)| {
            ModelRef { model: Some(model), ..asked }.to_string()
        })
    }
}

impl Cost {
    fn charge(&mut self, call: &Call) {
        self.calls += 1;
        self.estimated_calls += u64::from(call.estimated);
        let sum = if call.estimated { &mut self.estimated_usd } else { &mut self.measured_usd };
        match call.usage.cost_usd {
            // Rounded, so that ten calls at ten cents come to a dollar.
            Some(cost) => *sum = Some(((sum.unwrap_or(0.0) + cost) * 1e9).round() / 1e9),
            None => self.unknown_calls += 1,
        }
        if !call.estimated {
            self.tokens = self.tokens + Usage { cost_usd: None, ..call.usage };
        } else if let Some(tokens) = call.usage.total_tokens() {
            self.estimated_tokens = Some(self.estimated_tokens.unwrap_or(0).saturating_add(tokens));
        }
    }

    /// Calls, tokens, measured, estimated and unknown, as a table shows them.
    pub fn cells(&self) -> [String; 5] {
        let dollars = |cost: Option<f64>| cost.map(|cost| format!("${cost:.4}")).unwrap_or_default();
        let unknown = Some(self.unknown_calls as usize)
            .filter(|calls| *calls > 0)
            .map(|calls| ddc_text::count(calls, "call"));
        let measured = self.tokens.total_tokens().map(|tokens| tokens.to_string());
        let estimated = self.estimated_tokens.map(|tokens| format!("{tokens} estimated"));
        [
            self.calls.to_string(),
            Vec::from_iter(measured.into_iter().chain(estimated)).join(" + "),
            dollars(self.measured_usd),
            dollars(self.estimated_usd),
            unknown.unwrap_or_default(),
        ]
    }
}
