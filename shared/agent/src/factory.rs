//! Building the runtime that a definition describes.

use ddc_config::{RuntimeDefinition, RuntimeKind};
use ddc_core::Result;
use ddc_core::team::RoleBinding;
use ddc_process::Environment;

use crate::catalog::spec::CliSpec;
use crate::catalog::{self, BUILT_IN};
use crate::cli::Cli;
use crate::runtime::Runtime;
use crate::{acp, api, claude, codex, command, gemini, grok, opencode, print_mode, qwen};

pub fn runtime(
    definition: &RuntimeDefinition,
    kind: RuntimeKind,
    built_in: Option<&'static CliSpec>,
    binding: &RoleBinding,
) -> Result<Box<dyn Runtime>> {
    let (name, environment) = (&binding.runtime, environment(definition, built_in, &binding.family));
    Ok(match (built_in, kind) {
        (Some(built_in), _) => cli_runtime(Cli::new(name, built_in, definition, environment)?, binding)?,
        (None, RuntimeKind::Command) => {
            Box::new(command::CommandRuntime::new(name, definition, environment)?)
        }
        (None, RuntimeKind::Acp) => Box::new(acp::Acp::new(name, definition, environment)?),
        (None, RuntimeKind::OpenaiCompat) => Box::new(api::ChatRuntime::new(name, definition, environment)?),
        (None, kind) => unreachable!("the catalog has no entry for {kind}"),
    })
}

fn cli_runtime(cli: Cli, binding: &RoleBinding) -> Result<Box<dyn Runtime>> {
    Ok(match (cli.built_in.kind, &cli.built_in.print_mode) {
        (_, Some(mode)) => Box::new(print_mode::PrintModeRuntime::new(cli, mode)),
        (RuntimeKind::Claude, _) => Box::new(claude::Claude::new(cli)),
        (RuntimeKind::Codex, _) => Box::new(codex::Codex::new(cli)?),
        (RuntimeKind::Gemini, _) => Box::new(gemini::Gemini::new(cli)),
        (RuntimeKind::Grok, _) => Box::new(grok::Grok::new(cli)?),
        (RuntimeKind::Qwen, _) => Box::new(qwen::Qwen::new(cli)),
        (RuntimeKind::Opencode, _) => Box::new(opencode::Opencode::new(cli, binding)?),
        (kind, None) => unreachable!("the catalog gives {kind} no print mode"),
    })
}

/// The variables for a runtime's program, which gets its own vendor's secrets and no other vendor's.
pub fn environment(definition: &RuntimeDefinition, built_in: Option<&CliSpec>, family: &str) -> Environment {
    let vendor = built_in.map_or(catalog::family_named(family), |cli| cli.family);
    let vendor = vendor.filter(|_| definition.kind != Some(RuntimeKind::OpenaiCompat));
    let mut kept: Vec<&str> = definition.pass_env.iter().map(String::as_str).collect();
    kept.extend(vendor.iter().flat_map(|family| family.secrets));
    kept.extend(built_in.iter().flat_map(|cli| cli.secrets));
    let is_set = |name: &str| definition.env.contains_key(name) || std::env::var_os(name).is_some();
    kept.extend(
        built_in
            .iter()
            .flat_map(|cli| cli.conditional_secrets)
            .filter(|(switch, _)| is_set(switch))
            .map(|cloud| cloud.1),
    );

    let removed_variables = BUILT_IN.iter().flat_map(|cli| cli.removed_variables);
    let inherited = removed_variables
        .fold(Environment::inherit(&kept), |environment, marker| environment.without(marker));
    definition.env.iter().fold(inherited, |environment, (name, value)| environment.with(name, value))
}
