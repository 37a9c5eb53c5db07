use crate::fixture::{TinyProject, only_file, only_tests};

const TESTS: &str = "
describe('sums', () => {
  it('good', () => {});
  it('bad', () => { throw new Error('one is not two'); });
  it.skip('later', () => {});
});
";
const ALL: [&str; 4] = [
    "fail test/a.test.js > sums > bad",
    "pass test/a.test.js > sums > good",
    "skip test/a.test.js > sums > later",
    "pass test/b.test.js > one",
];

/// What holds for every runner. `header` gives a file its test functions.
fn try_runner(script: &str, header: &str, from_output: &[&str]) -> TinyProject {
    let project = TinyProject::new(&[
        ("package.json", &format!(r#"{{"scripts": {{"test": "{script}"}}}}"#)),
        ("test/a.test.js", &format!("{header}{TESTS}")),
        ("test/b.test.js", &format!("{header}it('one', () => {{}});")),
    ]);
    let words = ["one is not two", "test/a.test.js:4"];
    project.run_both_ways(script).has(&ALL).explains(&ALL[0][5..], Some("test/a.test.js"), &words);
    project.run_bare(script).has(from_output);
    project.run_only(&format!("{} | tail -1", project.found()), &only_tests(&[&ALL[3][5..]])).has(&ALL[3..]);
    project.write("test/c.test.js", &format!("{header}require('./no-such-module'); it('two', () => {{}});"));
    let unloaded = project.run_only(script, &only_file("test/c.test.js"));
    unloaded.explains("test/c.test.js", Some("test/c.test.js"), &["no-such-module"]);
    assert!(unloaded.run.unwrap().tests.values().all(|test| test.is_load_error));
    project.write("test/c.test.js", &format!("{header}it('exits', () => process.exit(0));"));
    project
}

#[test]
#[ignore = "needs the real runner"]
fn node_test() {
    let header = "const { describe, it } = require('node:test');";
    let project =
        try_runner("node --test", header, &["fail test/a.test.js > bad", "2 passed, 0 failed, 1 skipped"]);
    project.run("node --test").is_incomplete();
    project.run_both_ways("node --permission --print 1");
    let tap = ["fail sums", "fail sums > bad", "pass sums > good", "skip sums > later"];
    project.run("node --test-reporter=tap test/a.test.js").has(&tap);
    project.run("node --test --test-reporter=tap test/a.test.js").has(&ALL[..3]);
}

#[test]
#[ignore = "needs the real runner"]
fn jest() {
    let project = try_runner("jest -i", "", &[ALL[0], "2 passed, 0 failed, 1 skipped"]);
    project.run("jest -i").is_incomplete();
}

#[test]
#[ignore = "needs the real runner"]
fn vitest() {
    let script = "vitest run --globals";
    let project = try_runner(script, "", &[ALL[0], "2 passed, 0 failed, 1 skipped"]);
    // vitest turns the call into an error.
    project.run_only(script, &only_file("test/c.test.js")).has(&["fail test/c.test.js > exits"]);
}

#[test]
#[ignore = "needs the real runner"]
fn mocha() {
    let project = try_runner("mocha", "", &["2 passed, 1 failed, 1 skipped"]);
    project.run("mocha").is_incomplete();
    project.run("mocha --parallel --jobs 2 test/a.test.js test/b.test.js").has(&ALL);
    project.run("mocha --no-warnings --bail test/a.test.js").has(&[ALL[0], ALL[1], "incomplete"]);
}

#[test]
#[ignore = "needs the real runner"]
fn tape() {
    let tests = "const test = require('tape');
        test('good', (t) => { t.equal(1, 1); t.equal(2, 2); t.end(); });
        test('bad', (t) => { t.equal(1, 1); t.equal(1, 2); t.end(); });
        test('later', { skip: true }, () => {});";
    let project = TinyProject::new(&[("test.js", tests)]);
    let command = "NODE_PATH=$(dirname $(command -v tape))/.. tape test.js";
    project.run(command).has(&["fail bad", "pass good", "skip later"]).explains(
        "bad",
        None,
        &["expected: 2", "test.js:3"],
    );
    project.write("test.js", &format!("{tests} test('exits', () => process.reallyExit(0));"));
    project.run(command).is_incomplete();
}
