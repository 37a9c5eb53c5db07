use crate::support::{Output, World, repository};

fn two_goals() -> (World, String) {
    let world = World::new().with_commands(&[]);
    world.goal(&["add", "Older"]).exits(0);
    world.goal(&["add", "Newer $(touch ran) \x1b[31m"]).exits(0);
    let id = world.latest_id();
    (world, id)
}

fn complete_in_bash(world: &World, line: &str) -> Vec<String> {
    let script = r#"source "$0/completions/$1.bash"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        "$(complete -p "$1" | sed 's/.*-F //; s/ .*//')" "$1" "${@: -1}"; printf '%s\n' "${COMPREPLY[@]}""#;
    let output =
        Output::of(world.command("bash").args(["-c", script]).arg(repository()).args(line.split(' ')));
    output.stdout.split_whitespace().map(str::to_owned).collect()
}

#[test]
fn bash_completes_subcommands_flags_and_goal_ids() {
    let (world, id) = two_goals();
    assert_eq!(complete_in_bash(&world, "ddc-goal ste"), ["steer"]);
    assert_eq!(complete_in_bash(&world, "ddc-eval --rerun"), ["--rerun-failed"]);
    assert_eq!(complete_in_bash(&world, "ddc-goal run --effort m"), ["medium", "max"]);
    assert_eq!(complete_in_bash(&world, "ddc-goal list --status ne"), ["needs_human"]);
    assert_eq!(complete_in_bash(&world, "ddc-judge run --judge g"), ["gemini", "grok"]);
    for line in [
        "ddc-goal show",
        "ddc-goal add x --after",
        "ddc-audit log --goal",
        "ddc-audit report",
        "ddc-team roles",
    ] {
        assert_eq!(complete_in_bash(&world, &format!("{line} {}", &id[..5])), [&*id], "{line}");
    }
    assert_eq!(complete_in_bash(&world, "ddc-goal show ")[0], id);
    assert!(!complete_in_bash(&world, "ddc-goal --home elsewhere show ").contains(&id));
    assert!(!world.has("elsewhere") && !world.has("ran"));
}

#[test]
#[ignore = "needs fish and zsh"]
fn other_shells_complete_goal_ids() {
    let (world, id) = two_goals();
    let shell = |name: &str, script: &str| {
        let mut shell = world.command(which::which(name).unwrap());
        Output::of(shell.env("COMPLETIONS", repository().join("completions")).args(["-c", script])).exits(0)
    };
    shell("fish", "source $COMPLETIONS/ddc-goal.fish; complete -C 'ddc-goal show '")
        .prints(&format!("{id}\tpending: Newer"));
    world.install("expr", "echo $(($*))");
    let zsh = r#"fpath=($COMPLETIONS); autoload _ddc-goal; compdef() {}; _describe() { print -l ${(P)3} }
        words=(ddc-goal show ''); CURRENT=3; _ddc-goal"#;
    shell("zsh", zsh).prints(&format!("{id}:pending"));
    assert!(!world.has("ran"));
}

#[test]
#[ignore = "needs pwsh"]
fn powershell_completes_and_runs_nothing_that_was_typed() {
    let (world, id) = two_goals();
    world.write("kept", "as it was");
    world.write("my goal.toml", "");
    let complete = |line: &str| {
        let script = r#". "$env:COMPLETIONS/ddc-goal.ps1"
            (TabExpansion2 $env:LINE $env:LINE.Length).CompletionMatches.CompletionText"#;
        let mut shell = world.command(which::which("pwsh").unwrap());
        shell.env("COMPLETIONS", repository().join("completions")).env("LINE", line);
        shell.env("POWERSHELL_TELEMETRY_OPTOUT", "1").args(["-NoProfile", "-Command", script]);
        Output::of(&mut shell).exits(0).stdout.lines().next().map(str::to_owned).unwrap_or_default()
    };
    assert_eq!(complete("echo first; ddc-goal show "), id);
    assert_eq!(complete("ddc-goal run --file my"), "'my goal.toml'");
    assert_eq!(complete(r#"ddc-goal run "Fix $(New-Item ran)" > kept --ch"#), "--check");
    assert!(!world.has("ran"));
    assert_eq!(world.read("kept"), "as it was");
}
