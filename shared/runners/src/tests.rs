use crate::fixture::{TinyProject, only_file, only_tests, outline};
use crate::request::{ReportRequest, Selection};
use crate::{Reporting, hooks};
use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

const JUNIT: &str = r#"<testsuites><testsuite name="sums">
    <testcase classname="Calc" name="good"/>
    <testcase classname="Calc" name="bad"><failure message="1 &lt; 2">at calc.php:3</failure></testcase>
    <testcase name="later"><skipped/></testcase>
</testsuite></testsuites>"#;

fn edited(project: &TinyProject, command: &str, selection: &Selection) -> String {
    let (reporting, scratch) = project.prepare(command, selection);
    reporting.command.replace(scratch.path().to_str().unwrap(), "S")
}

#[test]
fn a_command_is_edited_only_where_its_meaning_is_certain() {
    let project = TinyProject::new(&[]);
    for (command, expected) in [
        ("cd x && A=1 PYTHONPATH=src pytest", "cd x && A=1 PYTHONPATH=S/:src pytest"),
        ("export PYTHONPATH=\"$PWD\"; pytest", "export PYTHONPATH=S/:\"$PWD\"; pytest"),
        ("cargo test 2>&1 | tail -20", "cargo test 2>&1 | /usr/bin/tee S/unfiltered | tail -20"),
    ] {
        assert_eq!(edited(&project, command, &Selection::All), expected);
    }
    for command in [
        "make test",
        "grep PYTHONPATH=src Makefile",
        "echo '; PYTHONPATH=src'",
        "PYTHONPATH= pytest",
        "PYTHONPATH=\"\" pytest",
        "cargo test || tail log",
        "echo 'a | tail'",
        "cargo test; cat log | tail",
    ] {
        assert_eq!(edited(&project, command, &Selection::All), command);
    }
}

#[test]
fn only_a_plain_cargo_command_is_narrowed() {
    let project = TinyProject::new(&[("Cargo.toml", "[package]\nname = 'calc'"), ("tests/api.rs", "")]);
    let tests = only_tests(&["src/lib.rs (calc) > a::b #2"]);
    assert_eq!(edited(&project, "cargo test -p calc", &tests), "cargo test -p calc -- --exact a::b");
    assert_eq!(edited(&project, "cargo test", &only_file("tests/api.rs")), "cargo test --test api");
    for (command, selection) in [
        ("cargo test parser", &tests),
        ("cargo test && cargo doc", &tests),
        ("cargo test", &only_tests(&["src/lib.rs - one (doctest)"])),
        ("cargo test", &only_file("tests/gone.rs")),
        ("cargo test --lib", &only_file("tests/api.rs")),
    ] {
        assert_eq!(edited(&project, command, selection), command);
    }
}

#[test]
fn junit_files_count_only_if_the_run_wrote_them() {
    for (file, command) in [
        ("junit.xml", "phpunit"),
        ("out/a.xml", "phpunit --log-junit=out/a.xml"),
        ("core/target/surefire-reports/TEST-a.xml", "mvn test"),
    ] {
        let project = TinyProject::new(&[("pom.xml", ""), (file, JUNIT)]);
        let (reporting, _scratch) = project.prepare(command, &Selection::All);
        assert_eq!(reporting.read(""), None);
        File::open(project.dir.join(file))
            .unwrap()
            .set_modified(SystemTime::now() + Duration::from_secs(1))
            .unwrap();
        let run = reporting.read("[INFO] Tests run: 3, Failures: 1, Errors: 0, Skipped: 1");
        assert_eq!(outline(run.as_ref()), ["fail Calc.bad", "pass Calc.good", "skip sums.later"]);
        assert_eq!(run.unwrap().tests["Calc.bad"].detail, "1 < 2\nat calc.php:3");
    }
}

#[test]
fn a_report_replaces_its_runners_output_and_loses_the_childs_path() {
    let (project, scratch) = (TinyProject::new(&[("a.py", "")]), tempfile::tempdir().unwrap());
    let reporting = Reporting::prepare(&ReportRequest {
        command: "make",
        dir: &project.dir,
        child_dir: Path::new("/mounted"),
        scratch: scratch.path(),
        inherited: &|name| matches!(name, "PYTHONPATH" | "NODE_OPTIONS").then(|| "own".into()),
        selection: &Selection::All,
    })
    .unwrap();
    assert!(
        reporting.variables[0].1.ends_with("/:own") && reporting.variables[1].1.starts_with("own --require")
    );
    let report = r#"{"event": "start", "runner": "pytest"}
        {"event": "test", "name": "t[/mounted/x]", "outcome": "Failed", "file": "a.py", "detail": "/mounted/a.py:1", "is_load_error": false}"#;
    fs::write(scratch.path().join(hooks::REPORT), report).unwrap();
    let run = reporting.read("1 failed in 0.01s\nok 1 from another runner");
    assert_eq!(outline(run.as_ref()), ["pass from another runner", "fail t[x]", "incomplete"]);
    assert_eq!(run.unwrap().tests["t[x]"].detail, "a.py:1");
}
