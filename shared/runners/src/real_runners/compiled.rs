use crate::fixture::{TinyProject, only_file, only_tests};

const LIBRARY: &str = "
/// ```
/// assert_eq!(calc::one(), 1);
/// ```
pub fn one() -> u8 { 1 }
#[test] #[should_panic] fn good() { panic!() }
#[test] fn bad() { assert_eq!(one(), 2) }
#[test] #[ignore] fn later() {}
";

#[test]
#[ignore = "needs the real runner"]
fn cargo_and_nextest() {
    let project = TinyProject::new(&[
        ("Cargo.toml", "[package]\nname = 'calc'\nedition = '2024'\n[profile.dev]\ndebug = false\n"),
        ("src/lib.rs", LIBRARY),
        ("tests/api.rs", "#[test] fn outer() {}"),
    ]);
    let command = &project.found();
    let all = [
        "fail src/lib.rs (calc) > bad",
        "pass src/lib.rs (calc) > good",
        "skip src/lib.rs (calc) > later",
        "pass src/lib.rs - one (doctest)",
        "pass tests/api.rs > outer",
    ];
    project.run(command).has(&all).explains(&all[0][5..], None, &["src/lib.rs:7", "right: 2"]);
    project.run("cargo test --tests --no-fail-fast 2>&1 | tail -1").has(&[all[0], all[1], all[2], all[4]]);
    project.run("cargo test --color always").has(&[all[0], all[1], all[2], "incomplete"]);
    project.run("cargo test -q --tests --no-fail-fast").has(&["fail bad", "2 passed, 0 failed, 1 skipped"]);
    project.run_only(command, &only_tests(&[&all[1][5..]])).has(&all[1..2]);
    project.run_only(command, &only_file("tests/api.rs")).has(&all[4..]);

    let nextest = "cargo nextest run --no-fail-fast";
    let named =
        ["fail calc > bad", "pass calc > good", "pass calc::api > outer", "0 passed, 0 failed, 1 skipped"];
    project.run(nextest).has(&named).explains("calc > bad", None, &["src/lib.rs:7"]);
    project
        .run_only(nextest, &only_tests(&["calc > good"]))
        .has(&[named[1], "0 passed, 0 failed, 3 skipped"]);
    project.run("cargo nextest run -j 1").is_incomplete();

    project.write("tests/api.rs", "#[test] fn outer() { std::process::exit(0) }");
    project.run("cargo test --test api").has(&["incomplete"]);
    project.write("tests/api.rs", "#[test] fn outer() { calc::two(); }");
    let unbuilt = project.run(command);
    unbuilt.has(&["load calc (test \"api\")", "incomplete"]).explains(
        "calc (test \"api\")",
        Some("tests/api.rs"),
        &["two"],
    );
    project.run("cargo check --all-targets").has(&["no runner"]);
}

const GO_TESTS: &str = r#"package calc
import "testing"
func TestGood(t *testing.T) { t.Log("not shown") }
func TestBad(t *testing.T) {
    t.Run("part", func(t *testing.T) { t.Error("one is\nnot two") })
}
func TestLater(t *testing.T) { t.Skip() }
"#;

#[test]
#[ignore = "needs the real runner"]
fn go() {
    let one_test = |body: &str| {
        format!(
            "package sub\nimport (\"testing\"; \"syscall\")\nvar _ = syscall.Exit\nfunc TestOne(t *testing.T) {{ {body} }}\n"
        )
    };
    let project = TinyProject::new(&[
        ("go.mod", "module example.com/calc\ngo 1.22\n"),
        ("calc_test.go", GO_TESTS),
        ("sub/sub_test.go", &one_test("")),
    ]);
    let command = &project.found();
    let all = [
        "fail example.com/calc.TestBad",
        "fail example.com/calc.TestBad/part",
        "pass example.com/calc.TestGood",
        "skip example.com/calc.TestLater",
        "pass example.com/calc/sub.TestOne",
    ];
    project.run_both_ways(command).has(&all).explains(
        &all[1][5..],
        Some("calc_test.go"),
        &["calc_test.go:5: one is"],
    );
    project.run_both_ways("go test -count=1 -v ./...").has(&all);
    project.run("go test -json ./... | tail -1").has(&all);
    project.run_bare("go test -v ./...").has(&all);
    project.run_bare("go test -json ./...").has(&all);
    project.run_bare(command).has(&[all[0], all[1], "pass example.com/calc/sub"]);
    project.run_only(command, &only_tests(&[&all[1][5..]])).has(&all[..2]);
    project.run_only(command, &only_file("sub/sub_test.go")).has(&all[4..]);
    project.run_both_ways("go vet $GOFLAGS ./sub").has(&["no runner"]);

    project.write("sub/sub_test.go", &one_test("syscall.Exit(0)"));
    project.run("go test ./sub").has(&["fail example.com/calc/sub.TestOne", "incomplete"]);
    project.write("sub/sub_test.go", &one_test("two()"));
    let unbuilt = project.run(command);
    unbuilt.has(&[&all[..4], &["load example.com/calc/sub"]].concat());
    unbuilt.explains("example.com/calc/sub", Some("sub/sub_test.go"), &["undefined: two"]);
}
