//! The shells that get completions, and the values that they offer.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use clap::{Arg, Command};
use clap_complete::env::{Bash, EnvCompleter, Fish, Powershell, Shells, Zsh};
use clap_complete::{ArgValueCandidates, CompletionCandidate};
use ddc_agent::BUILT_IN;
use ddc_core::goal::Status;
use ddc_core::model::Effort;
use strum::VariantNames;

use crate::goal_ids::goal_ids;

/// A shell's completion script sets this, and runs the command for its candidates.
pub const COMPLETION_VARIABLE: &str = "DDC_COMPLETE";

pub const SHELLS: Shells<'static> = Shells(&[&Bash, &Zsh, &Fish, &LiteralPowershell]);

/// Adds the values to complete. They are parsed leniently, so clap has no list of them.
pub fn with_values(command: Command) -> Command {
    let offer = |argument: Arg| {
        let is_a_model = argument.get_value_names().is_some_and(|names| names == ["MODEL"]);
        let values = match argument.get_id().as_str() {
            "after" => return argument.add(goal_ids()),
            "effort" | "team_effort" => Effort::VARIANTS.to_vec(),
            "status" => Status::VARIANTS.to_vec(),
            "model" => return argument,
            id if is_a_model || id == "runtime" => BUILT_IN.iter().map(|cli| cli.name).collect(),
            _ => return argument,
        };
        argument.add(ArgValueCandidates::new(move || values.iter().map(CompletionCandidate::new).collect()))
    };
    command.mut_args(offer).mut_subcommands(with_values)
}

/// The library's own script evaluates the line at each Tab, and so runs any `$(...)` or redirection in it.
struct LiteralPowershell;

impl EnvCompleter for LiteralPowershell {
    fn name(&self) -> &'static str {
        Powershell.name()
    }

    fn is(&self, name: &str) -> bool {
        Powershell.is(name)
    }

    fn write_registration(
        &self,
        variable: &str,
        name: &str,
        _: &str,
        _: &str,
        script: &mut dyn Write,
    ) -> io::Result<()> {
        let text = include_str!("completion.ps1").replace("{variable}", variable).replace("{name}", name);
        script.write_all(text.as_bytes())
    }

    fn write_complete(
        &self,
        command: &mut Command,
        words: Vec<OsString>,
        dir: Option<&Path>,
        candidates: &mut dyn Write,
    ) -> io::Result<()> {
        Powershell.write_complete(command, words, dir, candidates)
    }
}
