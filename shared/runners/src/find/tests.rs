use super::find_test_command;
use crate::fixture::TinyProject;

const UNITTEST: &str = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n";
const PYTEST: (&str, &str) = ("tests/test_a.py", "def test_a(): pass\n");
const PYTEST_FLAGS: &str = "--continue-on-collection-errors -p no:cacheprovider";
const RUST: (&str, &str) = ("src/lib.rs", "#[test] fn a() {}");
const JEST: (&str, &str) = ("package.json", r#"{"scripts": {"test": "jest"}}"#);

fn found(files: &[(&str, &str)], programs: &str) -> Option<String> {
    let has_program = |name: &str| programs.split(' ').any(|program| program == name);
    find_test_command(&TinyProject::new(files).dir, &has_program).map(|found| found.command)
}

#[track_caller]
fn check(files: &[(&str, &str)], programs: &str, expected: &str) {
    assert_eq!(found(files, programs).as_deref(), Some(expected));
}

#[test]
fn finds_each_build_tools_command_if_it_is_installed() {
    let java = ("src/test/java/A.java", "");
    for (files, program, expected) in [
        (&[("Cargo.toml", "[package]"), RUST][..], "cargo", "cargo test --no-fail-fast"),
        (&[("Cargo.toml", "[workspace]"), RUST], "cargo", "cargo test --workspace --no-fail-fast"),
        (&[("go.mod", ""), ("a/b/c_test.go", "")], "go", "go test ./..."),
        (&[("Makefile", "all test: a\n\ttrue\n")], "make", "make test"),
        (&[("Makefile", ".PHONY: test\ntest = 1\ncheck:\n\ttrue\n")], "make", "make check"),
        (&[("pom.xml", ""), java], "mvn", "mvn --batch-mode --fail-at-end test"),
        (&[("pom.xml", ""), ("mvnw", ""), java], "java", "sh mvnw --batch-mode --fail-at-end test"),
        (&[JEST], "npm", "npm test"),
        (&[JEST, ("pnpm-lock.yaml", "")], "pnpm", "pnpm test"),
        (&[JEST, ("bun.lock", "")], "bun", "bun run test"),
        (&[("package.json", r#"{"scripts": {"test": "vitest"}}"#)], "npm", "CI=true npm test"),
        (
            &[("package.json", r#"{"scripts": {"test": "jest --watch", "test:ci": "jest"}}"#)],
            "npm",
            "npm run test:ci",
        ),
    ] {
        check(files, program, expected);
        assert_eq!(found(files, ""), None, "{expected}");
    }
}

#[test]
fn a_project_with_no_tests_has_no_command() {
    for files in [
        &[("Cargo.toml", "[package]"), ("src/main.rs", "fn main() {}")][..],
        &[("go.mod", ""), ("vendor/a_test.go", "")],
        &[("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#)],
        &[("pyproject.toml", "[tool.pytest]"), ("calc.py", "")],
        &[("Makefile", "all:\n\techo test: x\n")],
        &[("pom.xml", "")],
    ] {
        assert_eq!(found(files, "cargo go npm pytest python3 make mvn"), None, "{files:?}");
    }
}

#[test]
fn python_runs_in_the_projects_own_environment() {
    let lock = "name = \"pytest\"";
    let extra = ("pyproject.toml", "[project.optional-dependencies]\ntest = ['pytest']");
    check(
        &[PYTEST, ("uv.lock", lock), extra],
        "uv",
        &format!("uv run --frozen --extra test python -B -m pytest {PYTEST_FLAGS}"),
    );
    check(
        &[PYTEST, ("poetry.lock", lock)],
        "poetry",
        &format!("poetry run python -B -m pytest {PYTEST_FLAGS}"),
    );
    let venv = [PYTEST, (".venv/bin/python", ""), (".venv/bin/pytest", "")];
    check(&venv, "pytest", &format!(".venv/bin/python -B -m pytest {PYTEST_FLAGS}"));
    assert_eq!(found(&[PYTEST], "python3"), None);
}

#[test]
fn unittest_starts_where_discovery_can_reach_the_tests() {
    let tests = ("tests/test_a.py", UNITTEST);
    check(&[tests, ("tests/__init__.py", "")], "python3 pytest", "python3 -B -m unittest");
    check(&[tests, ("pytest.ini", "")], "python3", "python3 -B -m unittest discover -s tests");
    check(&[("a_test.py", UNITTEST)], "python", "python -B -m unittest discover -p '*_test.py'");
}

#[test]
fn the_makefiles_test_comes_first_and_its_check_last() {
    let (manifest, all) = (("Cargo.toml", "[package]"), "make cargo npm");
    check(&[manifest, RUST, JEST, ("Makefile", "test:\n\ttrue\n")], all, "make test");
    check(&[manifest, RUST, JEST, ("Makefile", "check:\n\ttrue\n")], all, "cargo test --no-fail-fast");
}
