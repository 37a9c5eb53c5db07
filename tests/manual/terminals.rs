use std::process::Stdio;

use crate::support::{Output, World};

const WIDE: &str = "修复日期解析器 🙂 and then the importer, which has 名前がとても長くて空白もないので一行にはどうしても収まらない文章";
const READERS: [&str; 8] = [
    "ddc-audit log",
    "ddc-goal list",
    "ddc-goal show ID",
    "ddc-goal doctor",
    "ddc-audit cost --by role,model",
    "ddc-audit changes ID",
    "ddc-eval evals --no-judge",
    "ddc-judge run --goal x",
];

fn one_goal() -> (World, impl Iterator<Item = String>) {
    let world = World::new().with_commands(&["stty"]);
    world.cases(1).worker("echo 漢字 >名前.txt; echo right").run(&[WIDE, "-c", WIDE]).exits(0);
    let id = world.latest_id();
    (world, READERS.into_iter().map(move |line| line.replace("ID", &id)))
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (world, lines) = one_goal();
    for line in
        lines.chain(["ddc-audit export", "ddc-team packet --schema", "ddc-goal --help"].map(String::from))
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Output::of(world.command("sh").args(["-c", &line]).stdout(Stdio::from(writer))).exits(0);
        assert!(!run.stderr.contains("pipe"), "{line}: {}", run.stderr);
    }
}

#[test]
#[ignore = "needs script"]
fn at_a_terminal_lines_fit_and_no_color_is_obeyed() {
    let (world, lines) = one_goal();
    let shown = |line: &str, variable: &str| {
        let mut terminal = world.command(which::which("script").unwrap());
        terminal.env("TERM", "xterm").env(variable, "1");
        let line = format!("stty cols 44 rows 30; {line} 2>/dev/null");
        Output::of(terminal.args(["--quiet", "--return", "--command", &line, "/dev/null"])).exits(0).stdout
    };
    assert!(shown(&format!("ddc-goal show {}", world.latest_id()), "ANY").contains('\x1b'));
    for line in lines {
        let text = shown(&line, "NO_COLOR");
        assert!(!text.contains('\x1b'), "{line}: {text:?}");
        // A path or a hash is never split, and a patch is not wrapped.
        let is_prose = |row: &&str| !row.contains('/') && !row.starts_with("index");
        assert!(
            text.lines().filter(is_prose).all(|row| console::measure_text_width(row.trim_end()) <= 44),
            "{line}:\n{text}"
        );
    }
}
