//! Version 1 of the cache key: the hash of a JSON document whose fields are all named here.
//!
//! Users pay again for every run whose key changes. So a field that is null is left out, which lets a new optional
//! setting join the key without changing any existing one. For any other change, add a version and keep reading this one.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ddc_config::{Capabilities, RuntimeDefinition, Settings, ToolCalling};
use ddc_core::evidence::Digest;
use ddc_core::team::{RoleBinding, TeamSpec};
use serde_json::{Value, json};

use super::inputs::{KeyInputs, ModelInputs, TrialSource};
use crate::case::{EvalCase, Expect, Grounded, Pattern};
use crate::options::Options;

pub fn digest(inputs: &KeyInputs<'_>) -> Digest {
    Digest::of(text(inputs))
}

fn text(inputs: &KeyInputs<'_>) -> String {
    let mut document = without_nulls(match inputs {
        KeyInputs::Trial { case, role, fixture, source, repeat } => {
            let (model, recorded_at) = match source {
                TrialSource::Model(inputs) => (Some(model(inputs)), None),
                TrialSource::Recording { modified } => (None, modified.and_then(nanoseconds)),
            };
            json!({
                "kind": "trial",
                "task": task(case),
                "role": role,
                "fixture": fixture,
                "model": model,
                "recorded_at": recorded_at,
                "repeat": repeat,
            })
        }
        KeyInputs::Grading { case, judge, is_recording } => {
            let rubric = case.rubric.as_ref().filter(|_| judge.is_some());
            json!({
                "kind": "grading",
                "expect": expect(&case.expect),
                "judge": judge.as_ref().map(model),
                "rubric": rubric.map(|rubric| &rubric.rubric),
                "min_score": rubric.map(|rubric| rubric.min_score().to_string()),
                "record": is_recording,
            })
        }
        KeyInputs::Verification { case, model: verifier, prompt, gold, repeat } => json!({
            "kind": "verification",
            "task": task(case),
            "model": model(verifier),
            "prompt": prompt,
            "gold": gold,
            "repeat": repeat,
        }),
        KeyInputs::Team { case, fixture, team: spec, agent, repeat } => json!({
            "kind": "team",
            "task": task(case),
            "acceptance": case.spec.team_acceptance,
            "fixture": fixture,
            "team": team(spec, agent.settings),
            "soul": agent.soul,
            "capabilities": capabilities(&agent.settings.capabilities),
            "repeat": repeat,
        }),
        KeyInputs::Command { options, absolute_suites } => command(options, absolute_suites),
    });
    document["version"] = json!(1);
    document.sort_all_objects();
    document.to_string()
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

fn nanoseconds(time: SystemTime) -> Option<String> {
    Some(time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos().to_string())
}

/// Serializing a path would fail if it is not UTF-8.
fn path(path: impl AsRef<Path>) -> Value {
    json!(path.as_ref().to_string_lossy())
}

fn task(case: &EvalCase) -> Value {
    without_nulls(json!({
        "path": path(&case.absolute_path),
        "prompt": case.spec.prompt,
        "system_prompt": case.spec.system_prompt,
        "timeout_secs": case.spec.timeout_secs,
        "max_turns": case.spec.max_turns,
    }))
}

// The functions below take their arguments apart field by field, so that the compiler points here when one is added.

fn expect(expect: &Expect) -> Value {
    let Expect {
        must_use_tools,
        must_not_use_tools,
        output_contains,
        output_not_contains,
        output_regex,
        min_text_blocks,
        max_tool_calls,
        grounded,
        checks,
        protect,
        allow_edit,
    } = expect;
    let pattern = |pattern: &Option<Pattern>| json!(pattern.as_ref().map(|pattern| &pattern.0));
    let grounded = grounded.iter().map(|Grounded { tool, min_overlap_chars, output_regex }| {
        without_nulls(
            json!({"tool": tool, "min_overlap_chars": min_overlap_chars, "output_regex": pattern(output_regex)}),
        )
    });
    without_nulls(json!({
        "must_use_tools": must_use_tools,
        "must_not_use_tools": must_not_use_tools,
        "output_contains": output_contains,
        "output_not_contains": output_not_contains,
        "output_regex": pattern(output_regex),
        "min_text_blocks": min_text_blocks,
        "max_tool_calls": max_tool_calls,
        "grounded": Value::from_iter(grounded),
        "checks": checks,
        "protect": protect,
        "allow_edit": allow_edit,
    }))
}

fn model(ModelInputs { binding: role_binding, agent }: &ModelInputs<'_>) -> Value {
    without_nulls(json!({
        "binding": binding(role_binding, agent.settings),
        "soul": agent.soul,
        "capabilities": capabilities(&agent.settings.capabilities),
    }))
}

fn binding(binding: &RoleBinding, settings: &Settings) -> Value {
    let RoleBinding { runtime, model, effort, family, chosen_by: _ } = binding;
    without_nulls(json!({
        "runtime": runtime,
        "definition": settings.runtimes.get(runtime).map(runtime_definition),
        "model": model,
        "effort": effort,
        "family": family,
    }))
}

fn team(spec: &TeamSpec, settings: &Settings) -> Value {
    let TeamSpec { planner, executor, replicas, verifier, utility, executor_fanout, gate: _ } = spec;
    let member = |member| binding(member, settings);
    without_nulls(json!({
        "planner": member(planner),
        "executor": member(executor),
        "replicas": Value::from_iter(replicas.iter().map(member)),
        "verifier": member(verifier),
        "utility": utility.as_ref().map(member),
        "executor_fanout": executor_fanout,
    }))
}

fn runtime_definition(definition: &RuntimeDefinition) -> Value {
    let RuntimeDefinition {
        kind,
        family,
        model,
        env,
        pass_env,
        writable,
        program,
        args,
        command,
        team,
        base_url,
        api_key_env,
        tool_calling,
        max_turns,
        body,
    } = definition;
    let tool_calling = tool_calling.map(|tool_calling| match tool_calling {
        ToolCalling::Auto => "auto",
        ToolCalling::Schema => "schema",
    });
    without_nulls(json!({
        "kind": kind.map(|kind| kind.to_string()),
        "family": family,
        "model": model,
        "env": env,
        "pass_env": pass_env,
        "writable": Value::from_iter(writable.iter().map(path)),
        "program": program.as_ref().map(path),
        "args": args,
        "command": command,
        "team": team,
        "base_url": base_url,
        "api_key_env": api_key_env,
        "tool_calling": tool_calling,
        "max_turns": max_turns,
        "body": body,
    }))
}

fn capabilities(capabilities: &Capabilities) -> Value {
    // An eval refuses every request for a person at once, so the time limits of grants and approvals change nothing.
    let Capabilities {
        autonomy_level,
        allowed_tools,
        denied_tools,
        scoped_tools,
        approval_required_tools,
        irreversible_tools,
        grant_ttl_secs: _,
        approval_ttl_secs: _,
    } = capabilities;
    without_nulls(json!({
        "autonomy_level": autonomy_level,
        "allowed_tools": allowed_tools,
        "denied_tools": denied_tools,
        "scoped_tools": scoped_tools,
        "approval_required_tools": approval_required_tools,
        "irreversible_tools": irreversible_tools,
    }))
}

fn command(options: &Options, suites: &[PathBuf]) -> Value {
    let (matrix, probe) = (&options.matrix, &options.probe);
    json!({
        "kind": "command",
        "suites": Value::from_iter(suites.iter().map(path)),
        "filter": options.filter,
        "case": options.case,
        "exclude_dir": options.exclude_dir,
        "repeats": options.repeats,
        "replay": options.replay,
        "runtime": options.runtime,
        "model": options.model,
        "agent": options.agent,
        "roles": matrix.roles,
        "models": matrix.models,
        "weak": matrix.weak,
        "strong": matrix.strong,
        "exhaustive": matrix.exhaustive,
        "planner_weak": probe.planner_weak,
        "planner_strong": probe.planner_strong,
        "executor_weak": probe.executor_weak,
        "executor_strong": probe.executor_strong,
        "verifier_model": probe.verifier_model,
        "team_effort": probe.team_effort,
        "team_fanout": probe.team_fanout,
    })
}
