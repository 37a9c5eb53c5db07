//! The cache key of ddc 0.1, which is only read. It is the hash of the `Debug` text of that version's types.
//!
//! The names in the strings below are those types' names, and must not follow a rename. `{:?}` is used only on the
//! standard library's strings, paths and numbers, and on options and lists of them.

use std::path::PathBuf;
use std::time::SystemTime;

use ddc_config::{Capabilities, RuntimeDefinition, ToolCalling};
use ddc_core::evidence::Digest;
use ddc_core::model::{Effort, ModelRef};
use ddc_core::team::{RoleBinding, TeamSpec};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::inputs::{KeyInputs, ModelInputs, TrialSource};
use crate::case::{EvalCase, Expect, Grounded, Pattern, Rubric};
use crate::options::{Options, ProbeOptions};

pub fn digest(inputs: &KeyInputs<'_>) -> Digest {
    Digest::of(text(inputs))
}

fn text(inputs: &KeyInputs<'_>) -> String {
    match inputs {
        KeyInputs::Trial { case, role, fixture, source, repeat } => {
            let source = match source {
                TrialSource::Model(inputs) => format!("Some({:?}) None", model(inputs)),
                TrialSource::Recording { modified } => {
                    format!("None Some({})", option(modified, system_time))
                }
            };
            format!("{role} {} {} {source} {repeat}", task(case), option(fixture, Digest::to_string))
        }
        KeyInputs::Grading { case, judge, is_recording } => {
            let judge =
                option(judge, |judge| format!("({:?}, {})", model(judge), option(&case.rubric, rubric)));
            format!("{} {judge} {is_recording}", expect(&case.expect))
        }
        KeyInputs::Verification { case, model: verifier, prompt, gold, repeat } => {
            format!("verifier {} {} {repeat} {gold} {prompt}", task(case), model(verifier))
        }
        KeyInputs::Team { case, fixture, team: spec, agent, repeat } => format!(
            "team {} ({}, {:?}, {}, {:?}, {}) {repeat}",
            task(case),
            option(fixture, Digest::to_string),
            case.spec.team_acceptance,
            team(spec),
            agent.soul,
            map(&agent.settings.runtimes, runtime_definition),
        ),
        KeyInputs::Command { options, absolute_suites } => command(options, absolute_suites),
    }
}

fn task(case: &EvalCase) -> Digest {
    let spec = &case.spec;
    let fields = (&case.absolute_path, &spec.prompt, &spec.system_prompt, spec.timeout_secs, spec.max_turns);
    Digest::of(format!("{fields:?}"))
}

fn model(ModelInputs { binding: role_binding, agent }: &ModelInputs<'_>) -> String {
    let definition = agent.settings.runtimes.get(&role_binding.runtime);
    format!(
        "({}, {:?}, {}, {})",
        binding(role_binding),
        agent.soul,
        option(&definition, |definition| runtime_definition(definition)),
        capabilities(&agent.settings.capabilities),
    )
}

fn binding(binding: &RoleBinding) -> String {
    format!(
        "Binding {{ runtime: {:?}, model: {:?}, effort: {}, family: {:?}, chosen_by: {} }}",
        binding.runtime,
        binding.model,
        option(&binding.effort, effort),
        binding.family,
        option(&binding.chosen_by, variant),
    )
}

fn team(spec: &TeamSpec) -> String {
    format!(
        "Spec {{ planner: {}, executor: {}, replicas: {}, verifier: {}, utility: {}, executor_fanout: {}, gate: {} }}",
        binding(&spec.planner),
        binding(&spec.executor),
        list(&spec.replicas, binding),
        binding(&spec.verifier),
        option(&spec.utility, binding),
        spec.executor_fanout,
        variant(&spec.gate),
    )
}

fn runtime_definition(definition: &RuntimeDefinition) -> String {
    format!(
        "RuntimeDefinition {{ kind: {}, family: {:?}, model: {:?}, env: {:?}, pass_env: {:?}, writable: {:?}, \
         program: {:?}, args: {:?}, command: {:?}, team: {:?}, base_url: {:?}, api_key_env: {:?}, tool_calling: {}, \
         max_turns: {:?}, body: {} }}",
        option(&definition.kind, |kind| variant(&kind.to_string())),
        definition.family,
        definition.model,
        definition.env,
        definition.pass_env,
        definition.writable,
        definition.program,
        definition.args,
        definition.command,
        definition.team,
        definition.base_url,
        definition.api_key_env,
        option(&definition.tool_calling, |tool_calling| match tool_calling {
            ToolCalling::Auto => "Auto".into(),
            ToolCalling::Schema => "Schema".into(),
        }),
        definition.max_turns,
        option(&definition.body, json_object),
    )
}

fn capabilities(capabilities: &Capabilities) -> String {
    format!(
        "Capabilities {{ autonomy_level: {}, allowed_tools: {:?}, denied_tools: {:?}, scoped_tools: {:?}, \
         approval_required_tools: {:?}, irreversible_tools: {:?}, grant_ttl_secs: Seconds({}s), \
         approval_ttl_secs: Seconds({}s) }}",
        variant(&capabilities.autonomy_level),
        capabilities.allowed_tools,
        capabilities.denied_tools,
        capabilities.scoped_tools,
        capabilities.approval_required_tools,
        capabilities.irreversible_tools,
        capabilities.grant_ttl_secs.0.as_secs(),
        capabilities.approval_ttl_secs.0.as_secs(),
    )
}

fn expect(expect: &Expect) -> String {
    format!(
        "Expect {{ must_use_tools: {:?}, must_not_use_tools: {:?}, output_contains: {:?}, output_not_contains: {:?}, \
         output_regex: {}, min_text_blocks: {:?}, max_tool_calls: {:?}, grounded: {}, checks: {:?}, protect: {:?}, \
         allow_edit: {:?} }}",
        expect.must_use_tools,
        expect.must_not_use_tools,
        expect.output_contains,
        expect.output_not_contains,
        option(&expect.output_regex, pattern),
        expect.min_text_blocks,
        expect.max_tool_calls,
        list(&expect.grounded, grounded),
        expect.checks,
        expect.protect,
        expect.allow_edit,
    )
}

fn grounded(grounded: &Grounded) -> String {
    format!(
        "Grounded {{ tool: {:?}, min_overlap_chars: {:?}, output_regex: {} }}",
        grounded.tool,
        grounded.min_overlap_chars,
        option(&grounded.output_regex, pattern),
    )
}

fn pattern(pattern: &Pattern) -> String {
    format!("Pattern({:?})", pattern.0)
}

fn rubric(rubric: &Rubric) -> String {
    format!(
        "Rubric {{ enabled: {:?}, rubric: {:?}, min_score: {:?} }}",
        rubric.enabled, rubric.rubric, rubric.min_score
    )
}

fn command(options: &Options, suites: &[PathBuf]) -> String {
    let Options { filter, case, exclude_dir, repeats, replay, matrix, .. } = options;
    format!(
        "{:?} ({:?}, {:?}, {:?}, {}, {}, {}, {}, {}) {}",
        (suites, filter, case, exclude_dir, repeats, replay),
        options.runtime,
        options.model,
        options.agent,
        list(&matrix.roles, variant),
        list(&matrix.models, model_ref),
        option(&matrix.weak, model_ref),
        option(&matrix.strong, model_ref),
        probe_options(&options.probe),
        matrix.exhaustive,
    )
}

fn probe_options(probe: &ProbeOptions) -> String {
    format!(
        "ProbeOptions {{ team_2x2: {}, planner_weak: {}, planner_strong: {}, executor_weak: {}, executor_strong: {}, \
         verifier_model: {}, team_effort: {}, team_fanout: {:?} }}",
        probe.team_2x2,
        option(&probe.planner_weak, model_ref),
        option(&probe.planner_strong, model_ref),
        option(&probe.executor_weak, model_ref),
        option(&probe.executor_strong, model_ref),
        option(&probe.verifier_model, model_ref),
        option(&probe.team_effort, effort),
        probe.team_fanout,
    )
}

fn model_ref(name: &ModelRef) -> String {
    format!("ModelRef {{ runtime: {:?}, model: {:?} }}", name.runtime, name.model)
}

fn effort(effort: &Effort) -> String {
    if *effort == Effort::XHigh { "XHigh".into() } else { variant(effort) }
}

/// The name that a variant had in 0.1, from its spelling in settings and JSON: `always_team` was `AlwaysTeam`.
fn variant(value: &impl Serialize) -> String {
    let capitalize = |word: &str| {
        let mut letters = word.chars();
        String::from_iter(letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters))
    };
    json!(value).as_str().unwrap_or_default().split('_').map(capitalize).collect()
}

fn system_time(time: &SystemTime) -> String {
    let elapsed = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    format!("SystemTime {{ tv_sec: {}, tv_nsec: {} }}", elapsed.as_secs(), elapsed.subsec_nanos())
}

fn json_object(object: &Map<String, Value>) -> String {
    map(object, json_value)
}

fn json_value(value: &Value) -> String {
    match value {
        Value::Null => "Null".into(),
        Value::Bool(value) => format!("Bool({value})"),
        Value::Number(number) => format!("Number({number})"),
        Value::String(text) => format!("String({text:?})"),
        Value::Array(values) => format!("Array {}", list(values, json_value)),
        Value::Object(object) => format!("Object {}", json_object(object)),
    }
}

fn option<T>(value: &Option<T>, text: impl Fn(&T) -> String) -> String {
    value.as_ref().map_or("None".into(), |value| format!("Some({})", text(value)))
}

fn list<T>(values: &[T], text: impl Fn(&T) -> String) -> String {
    format!("[{}]", Vec::from_iter(values.iter().map(text)).join(", "))
}

fn map<'a, T: 'a>(
    entries: impl IntoIterator<Item = (&'a String, &'a T)>,
    text: impl Fn(&T) -> String,
) -> String {
    let entries = entries.into_iter().map(|(name, value)| format!("{name:?}: {}", text(value)));
    format!("{{{}}}", Vec::from_iter(entries).join(", "))
}
