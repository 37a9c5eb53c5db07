//! The man pages, completions and schemas must be what the definitions and the types generate.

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

use ddc_term::{COMPLETION_VARIABLE, CommandLine, SHELLS};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::support::repository;

/// Goes between a man page's options and its examples.
const ENDING: &str = r#".SH "EXIT STATUS"
.TP
0
Yes: accepted, passed, valid, verified, or done as asked
.TP
1
No: rejected, failed, invalid or cancelled
.TP
2
Bad usage, input or settings; nothing was changed
.TP
3
Paused for a person
.TP
4
Could not find out: a runtime, a judge or the store failed
.TP
130, 143
Interrupted, terminated
.SH EXAMPLES
.nf
"#;

pub fn definitions() -> [clap::Command; 5] {
    [
        goal_cli::Cli::definition(),
        judge_cli::Cli::definition(),
        team_cli::Cli::definition(),
        eval_cli::Cli::definition(),
        audit_cli::Cli::definition(),
    ]
}

fn contents(folder: &Path) -> BTreeMap<std::ffi::OsString, Vec<u8>> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(Result::unwrap);
    entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap())).collect()
}

fn compare(folder: &str, generate: impl Fn(&Path)) {
    let (fresh, committed) = (tempfile::tempdir().unwrap(), repository().join(folder));
    generate(fresh.path());
    let fresh = contents(fresh.path());
    if std::env::var_os("DDC_REGENERATE").is_some() && fresh != contents(&committed) {
        let _ = fs::remove_dir_all(&committed);
        fs::create_dir(&committed).unwrap();
        fresh.iter().for_each(|(name, bytes)| fs::write(committed.join(name), bytes).unwrap());
    }
    assert!(fresh == contents(&committed), "{folder}/ is stale: run DDC_REGENERATE=1 cargo test generated");
}

#[test]
fn man_pages_are_current() {
    compare("man", |folder| {
        definitions().into_iter().for_each(|command| clap_mangen::generate_to(command, folder).unwrap());
        for (name, page) in contents(folder) {
            let page = String::from_utf8(page).unwrap().replace(".SH EXTRA\nExamples:\n", ENDING);
            assert!(page.contains(ENDING), "{name:?}");
            fs::write(folder.join(name), page).unwrap();
        }
    });
}

#[test]
fn completions_are_current() {
    compare("completions", |folder| {
        for name in definitions().iter().map(clap::Command::get_name) {
            // Zsh loads its file at the first Tab, which should then complete too.
            let first_tab = format!(
                "[[ $funcstack[1] != _{name} ]] || _clap_dynamic_completer_{} \"$@\"\n",
                name.replace('-', "_")
            );
            for (shell, file, ending) in [
                ("bash", format!("{name}.bash"), ""),
                ("zsh", format!("_{name}"), &first_tab),
                ("fish", format!("{name}.fish"), ""),
                ("powershell", format!("{name}.ps1"), ""),
            ] {
                let (mut script, completer) = (Vec::new(), SHELLS.completer(shell).unwrap());
                completer.write_registration(COMPLETION_VARIABLE, name, name, name, &mut script).unwrap();
                fs::write(folder.join(file), [&script, ending.as_bytes()].concat()).unwrap();
            }
        }
    });
}

#[test]
fn schemas_are_current() {
    fn read<T: JsonSchema>() -> Value {
        SchemaSettings::draft07().into_generator().into_root_schema_for::<T>().to_value()
    }
    fn written<T: JsonSchema>() -> Value {
        SchemaSettings::draft07().for_serialize().into_generator().into_root_schema_for::<T>().to_value()
    }
    compare("schemas", |folder| {
        for (name, schema) in [
            ("settings", read::<ddc_config::Settings>()),
            ("models", read::<ddc_config::price::Prices>()),
            ("goal", ddc_goal::goal_file_schema()),
            ("goal-record", written::<ddc_report::GoalRecord>()),
            ("event", ddc_event::schema()),
            ("case", read::<ddc_judge::Case>()),
            ("verdict", written::<ddc_core::verdict::Verdict>()),
            ("packet", read::<ddc_core::team::Packet>()),
            ("eval-case", read::<ddc_eval::CaseFile>()),
            ("eval-report", written::<ddc_eval::report::EvalReport>()),
            ("matrix", read::<ddc_config::matrix::Matrix>()),
        ] {
            fs::write(folder.join(format!("{name}.schema.json")), format!("{schema:#}\n")).unwrap();
        }
    });
}
