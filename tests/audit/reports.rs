//! `changes` and `report`.

use serde_json::json;

use crate::support::model_server::{ModelServer, Step, text};
use crate::support::{Output, World};

const HOSTILE: &str = "</pre></td><img src=x onerror=\"document.title='taken'\"> [link](https://example.com) @team #1 | ``` \u{1b}[2J \u{202e}";

/// A team's goal of two rounds, with hostile text wherever a user or an agent can put any.
fn hostile_goal() -> World {
    let world = World::new().with_team("");
    let quoted = json!(HOSTILE).to_string();
    world
        .put("log/hostile", HOSTILE)
        .put("log/quoted", &quoted)
        .write("a.txt", format!("old\n{}\n", "wide".repeat(200)));
    world.role("planner", r#"hand_off a "\"constraints\":[{\"id\":\"k\",\"text\":$(cat $LOG/quoted)}]""#);
    world.role("executor", "sed -i s/old/new/ a.txt; cat $LOG/hostile >'<b>.md'; [ $CALL = 2 ] && touch b; hand_off did; cat $LOG/hostile");
    world.role("verifier", "costs 0.25; echo PASS; cat $LOG/hostile");
    let check = format!("cat {}; test -f b", world.path("log/hostile").display());
    world
        .run(&[
            &format!("Fix {HOSTILE}\nand more"),
            "--team",
            "-c",
            HOSTILE,
            "--check",
            &check,
            "--hidden-check",
            "echo UNSEEN",
        ])
        .exits(0);
    world.order("note", &[HOSTILE]).exits(0);
    world
}

#[test]
fn changes_has_every_command_and_file_of_each_round() {
    let shell = |command: &str| Step::Tool("shell", json!({"command": command}));
    let server = ModelServer::start([
        shell("cat absent"),
        shell("echo one > a"),
        text("Done."),
        shell("echo two > a"),
        text("Done."),
    ]);
    let world = World::new();
    world.configure(&format!("[runtimes.local]\nkind = 'openai_compat'\nbase_url = '{}/v1'", server.url));
    world
        .run(&["Write two", "--worker", "local:small", "--judge", "checks", "--check", "grep two a"])
        .exits(0);
    let changes = world.audit(&format!("changes --json {}", world.latest_id())).exits(0).documents();
    let brief = Vec::from_iter(changes.iter().map(|it| {
        format!("{} {} {}{}", it["round"], it["type"], it["status"], it["change"])
            .replace("null", "")
            .replace('"', "")
    }));
    assert_eq!(
        brief,
        [
            "1 tool_call failed",
            "1 tool_call ok",
            "1 file added",
            "1 check ",
            "2 tool_call ok",
            "2 file modified",
            "2 check "
        ]
    );
    world
        .audit(&format!("changes {}", world.latest_id()))
        .prints("failed shell: cat absent")
        .prints("-one\n+two");
}

#[test]
fn text_stays_text_in_markdown_and_the_terminal_and_a_hidden_check_stays_hidden() {
    let world = hostile_goal();
    let id = world.latest_id();
    let markdown = world
        .audit(&format!("report {id} --markdown --html page.html"))
        .exits(0)
        .prints("## Accepted: Fix &lt;/pre>")
        .stdout;
    let outside_fences: String = markdown.split("\n````").step_by(2).collect();
    assert!(
        ["<img", "[link]", "@team", "#1", "https://"].iter().all(|live| !outside_fences.contains(live)),
        "{outside_fences}"
    );
    assert!(
        markdown.contains("````diff\n") && markdown.contains("-old\n+new") && markdown.contains("$0.5000")
    );
    for shown in [markdown, world.read("page.html"), world.audit(&format!("changes {id}")).stdout] {
        assert!(
            !shown.contains(['\u{1b}', '\u{202e}'])
                && !shown.contains("UNSEEN")
                && shown.contains("\\u{202e}")
        );
    }
    assert!(!world.read("page.html").contains("<img"));
}

#[test]
fn the_markdown_of_a_huge_change_fits_a_pull_request() {
    let world = World::new();
    world.worker("for name in $(seq 60); do seq 3000 >$name; done").run(&["x", "--check", "true"]).exits(0);
    let markdown = world
        .audit(&format!("report {} --markdown", world.latest_id()))
        .prints("bytes cut")
        .prints("and 30 more")
        .stdout;
    assert!(markdown.len() < 65_536);
    world.goal(&["add", "not started"]).exits(0);
    world
        .audit(&format!("report {} --markdown --html -", world.latest_id()))
        .exits(0)
        .prints("Not finished (pending)");
}

/// Loads the page in a frame of this width, and gives what the script makes of its document.
fn in_a_browser(world: &World, page: &str, width: u32, script: &str) -> String {
    let onload = format!(
        "const page = this.contentDocument; page.querySelectorAll('details').forEach(it => it.open = true); document.title = {script}"
    );
    world.write(
        "frame.html",
        format!(r#"<iframe src="{page}" width="{width}" height="800" onload="{onload}"></iframe>"#),
    );
    let flags = "--headless --no-sandbox --disable-gpu --no-first-run --disable-background-networking --disable-component-update --allow-file-access-from-files --dump-dom";
    let mut chromium = world.command(which::which("chromium").unwrap());
    let dom = Output::of(
        chromium.env("PATH", "/usr/bin:/bin").args(flags.split(' ')).arg(world.path("work/frame.html")),
    )
    .exits(0)
    .stdout;
    dom.split_once("<title>").unwrap().1.split_once("</title>").unwrap().0.to_owned()
}

#[test]
#[ignore = "needs Chromium"]
fn in_a_browser_both_pages_fit_narrow_and_wide_and_run_nothing() {
    let world = hostile_goal();
    world.audit(&format!("report {} --html page.html", world.latest_id())).exits(0);
    world.cases(12).role("executor", crate::eval::GRADED_EXECUTOR).role("verifier", "echo PASS");
    world.eval("--matrix --roles executor,verifier --models bot:m3,bot:m8 --html matrix.html").exits(0);
    let fits = "page.documentElement.scrollWidth <= page.documentElement.clientWidth";
    let colour =
        |class: &str| format!("this.contentWindow.getComputedStyle(page.querySelector('{class}')).color");
    for width in [360, 1400] {
        let story = format!(
            "[{fits}, page.images.length, page.links.length, page.title.slice(0, 3), {} != {}]",
            colour(".added"),
            colour(".removed")
        );
        assert_eq!(in_a_browser(&world, "page.html", width, &story), "true,0,0,Fix,true", "{width}");
        assert_eq!(
            in_a_browser(
                &world,
                "matrix.html",
                width,
                &format!("[{fits}, page.querySelectorAll('circle').length]")
            ),
            "true,6",
            "{width}"
        );
    }
}

#[test]
fn a_report_tells_of_directions_and_second_opinions_and_of_how_a_check_ended() {
    let world = World::new();
    world
        .run(&["x", "--max-rounds", "1", "--check", "seq 200; echo 8 failed; test -f f"])
        .exits(3)
        .says("8 failed");
    let id = world.latest_id();
    world.goal(&["show", &id]).prints("ddc-goal steer").prints("on round 1");
    world.goal(&["steer", &id, "Touch f"]).prints("ddc-goal resume");
    world.worker("touch f").goal(&["resume", &id]).exits(0);
    let case = world.order("case", &[]).stdout;
    world.panel("reject 'Not so.'");
    crate::support::Output::with_stdin(world.judge_command(&["run"]), case)
        .exits(1)
        .prints(&format!("goal {id}"));
    world
        .audit(&format!("report {id} --markdown"))
        .prints("## Accepted")
        .prints("8 failed")
        .prints("steer, Touch f")
        .prints("| second opinion | rejected");
    world.audit(&format!("report {id} --html -")).prints("A second opinion by bot, on round 2");
    world.goal(&["show", &id]).prints("FAIL bot on round 2: ").prints("Not so.");
    assert_eq!(world.order("show", &[]).record()["second_opinions"][0]["verdict"]["pass"], false);
    let last = world.audit("log -n 2").stdout;
    assert!(last.lines().count() == 2 && !last.contains("judge_parse_shadow"), "{last}");
    world.audit("verify").exits(0);
}

#[test]
fn work_whose_judge_failed_is_shown_with_its_own_checks_and_can_go_to_another() {
    let world = World::new();
    world.worker("[ $CALL = 1 ] || touch f").panel("echo no verdict");
    world.run(&["x", "--check", "test -f f", "--hidden-check", "echo secret"]).exits(4);
    let id = world.latest_id();
    world.goal(&["show", &id]).prints("Round 2 has no verdict").prints("pass check: test -f f");
    assert_eq!(world.order("case", &["--round", "1"]).record()["checks"][0]["exit"], 1);
    let case = world.order("case", &[]).stdout;
    world.panel("accept");
    crate::support::Output::with_stdin(world.judge_command(&["run"]), case).exits(0);
    world.order("done", &[]).exits(0);
    let report = world.audit(&format!("report {id} --markdown")).stdout;
    assert!(report.contains("| pass | test -f f |") && !report.contains("secret"), "{report}");
    world.audit("verify").exits(0);
}
