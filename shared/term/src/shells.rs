//! The shells that get completions.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use clap::Command;
use clap_complete::env::{Bash, EnvCompleter, Fish, Powershell, Shells, Zsh};

/// A shell's completion script sets this, and runs the command for its candidates.
pub const COMPLETION_VARIABLE: &str = "DDC_COMPLETE";

pub const SHELLS: Shells<'static> = Shells(&[&Bash, &Zsh, &Fish, &LiteralPowershell]);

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
