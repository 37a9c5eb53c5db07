//! What was spent, with what was measured, what was estimated and what is unknown kept apart.

use std::collections::{BTreeMap, HashMap};

use ddc_core::Result;
use ddc_core::call::ModelCall;
use ddc_core::goal::{Input, InputKind};
use ddc_core::model::ModelRef;
use ddc_core::usage::Usage;
use ddc_event::{Entry, Event, EventKind};
use ddc_store::{Filter, StoreReader};
use jiff::Timestamp;
use serde::Serialize;
use serde_with::skip_serializing_none;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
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
    /// The calls whose cost is neither known nor estimated.
    pub unknown_calls: u64,
    /// The tokens of the calls that were not estimated.
    #[serde(flatten)]
    pub tokens: Usage,
}

/// The value of each thing that is grouped by, or `None` for a call outside any goal or agent.
pub type CostGroup = Vec<Option<String>>;

/// A model call or an eval's run, as far as costs go.
struct BilledCall {
    role: String,
    model: String,
    usage: Usage,
    estimated: bool,
}

pub fn tally(
    store: &StoreReader,
    by: &[Grouping],
    goal_id: Option<&str>,
    since: Option<Timestamp>,
) -> Result<BTreeMap<CostGroup, Cost>> {
    let (mut costs, mut agents) = (BTreeMap::<CostGroup, Cost>::new(), HashMap::new());
    let kinds = &[
        EventKind::GoalCreated.into_str(),
        EventKind::EvalRun.into_str(),
        InputKind::ModelCall.into_str(),
        InputKind::Interrupted.into_str(),
    ];
    store.each_entry(Filter { goal_id, kinds, ..Filter::default() }, |entry| {
        let event = &entry.stored;
        if let Event::GoalCreated(created) = &entry.event {
            agents.extend(created.setup.agent.clone().map(|agent| (event.goal_id.clone(), agent)));
        }
        for call in billed_calls(&entry).into_iter().filter(|_| since.is_none_or(|since| event.time >= since))
        {
            let value = |by: &Grouping| match by {
                Grouping::Role => Some(call.role.clone()),
                Grouping::Model => Some(call.model.clone()),
                Grouping::Goal => event.goal_id.clone(),
                Grouping::Agent => agents.get(&event.goal_id).cloned(),
                Grouping::Day => Some(event.time.strftime("%F").to_string()),
            };
            costs.entry(by.iter().map(value).collect()).or_default().charge(&call);
        }
    })?;
    Ok(costs)
}

fn billed_calls(entry: &Entry) -> Vec<BilledCall> {
    let billed = |call: &ModelCall| {
        let model = ModelRef {
            model: call.answered_by.clone().or(call.requested.model.clone()),
            ..call.requested.clone()
        };
        BilledCall {
            role: call.role.to_string(),
            model: model.to_string(),
            usage: call.usage,
            estimated: call.estimated,
        }
    };
    match &entry.event {
        Event::Input(Input::ModelCall(call)) => vec![billed(call)],
        Event::EvalRun(run) => vec![BilledCall {
            role: run.role.clone(),
            model: run.requested.clone(),
            usage: run.usage,
            estimated: run.estimated,
        }],
        // A call whose driver died has no event of its own, and is charged when the death is found.
        _ => entry.state.iter().flat_map(|state| &state.lost_calls).map(billed).collect(),
    }
}

impl Cost {
    fn charge(&mut self, call: &BilledCall) {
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
