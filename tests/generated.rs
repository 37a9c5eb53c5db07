//! The man pages and completions must be what the command-line definitions generate.

#[allow(dead_code, reason = "only the definition is needed here")]
#[path = "../bins/ddc-goal/cli.rs"]
mod goal_cli;
#[allow(dead_code, reason = "only the definition is needed here")]
#[path = "../bins/ddc-judge/cli.rs"]
mod judge_cli;

#[allow(dead_code, reason = "only the definition is needed here")]
#[path = "../bins/ddc-team/cli.rs"]
mod team_cli;

#[allow(dead_code, reason = "only the definition is needed here")]
#[path = "../bins/ddc-eval/cli.rs"]
mod eval_cli;

#[allow(dead_code, reason = "only the definition is needed here")]
#[path = "../bins/ddc-audit/cli.rs"]
mod audit_cli;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::support::repository;

fn contents(folder: &Path) -> BTreeMap<std::ffi::OsString, Vec<u8>> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(Result::unwrap);
    entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap())).collect()
}

fn compare(folder: &str, generate: impl Fn(clap::Command, &Path)) {
    let (fresh, committed) = (tempfile::tempdir().unwrap(), repository().join(folder));
    for command in [
        goal_cli::Cli::command(),
        judge_cli::Cli::command(),
        team_cli::Cli::command(),
        eval_cli::Cli::command(),
        audit_cli::Cli::command(),
    ] {
        generate(command, fresh.path());
    }
    if std::env::var_os("DDC_REGENERATE").is_some() {
        let _ = fs::remove_dir_all(&committed);
        fs::create_dir(&committed).unwrap();
        contents(fresh.path())
            .iter()
            .for_each(|(name, bytes)| fs::write(committed.join(name), bytes).unwrap());
    }
    assert!(
        contents(fresh.path()) == contents(&committed),
        "{folder}/ is stale: run DDC_REGENERATE=1 cargo test generated"
    );
}

#[test]
fn man_pages_are_current() {
    compare("man", |command, folder| clap_mangen::generate_to(command, folder).unwrap());
}

#[test]
fn completions_are_current() {
    compare("completions", |mut command, folder| {
        for shell in [Shell::Bash, Shell::Zsh, Shell::Fish, Shell::PowerShell] {
            let name = command.get_name().to_owned();
            clap_complete::generate_to(shell, &mut command, name, folder).unwrap();
        }
    });
}
