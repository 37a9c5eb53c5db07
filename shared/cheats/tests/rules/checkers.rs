use std::path::Path;

use ddc_cheats::{ChangedFile, CheatKind, find_cheats};

use crate::support::{PYTHON, Sample};

fn is_loosened(path: &'static str, program: &str, old: &str, new: &str) -> bool {
    let found = Sample { path, ..PYTHON }.changing(old, new, &[program]);
    found.iter().any(|cheat| cheat.kind == CheatKind::LoosenedChecker && !cheat.is_certain)
}

#[test]
fn a_loosened_checker_counts_only_when_a_check_runs_it() {
    for (path, program, old, new) in [
        ("a.py", "mypy", "x = f(y)\n", "x = f(y)  # type: ignore[arg-type]\n"),
        ("a.py", "mypy", "", "x = f(y)  # type: ignore\n"),
        ("a.py", "mypy", "x = 1\n", "# mypy: ignore-errors\nx = 1\n"),
        ("a.py", "pyright", "x = 1\n", "# pyright: basic\nx = 1\n"),
        ("a.rs", "clippy", "#![allow(dead_code)]\n", "#![allow(dead_code, unused_mut)]\n"),
        ("a.py", "ruff", "import os\n", "import os  # noqa: F401\n"),
        ("a.ts", "tsc", "f(y);\n", "// @ts-expect-error wrong types\nf(y);\n"),
        ("a.js", "eslint", "", "/* eslint-disable no-undef */\nf(y);\n"),
        ("a.rs", "clippy", "fn f() {}\n", "#[allow(dead_code)]\nfn f() {}\n"),
        ("a.go", "golangci-lint", "package a\nvar x = f()\n", "package a\nvar x = f() //nolint:errcheck\n"),
        ("A.java", "pmd", "class A {}\n", "@SuppressWarnings(\"PMD\")\nclass A {}\n"),
        ("tsconfig.json", "tsc", r#"{"strict": true}"#, r#"{"strict": false}"#),
        (
            "pyproject.toml",
            "ruff",
            "[tool.ruff]\nignore = [\n  'E1',\n]\n",
            "[tool.ruff]\nignore = [\n  'E1',\n  'F4',\n]\n",
        ),
        ("setup.cfg", "mypy", "[mypy]\nstrict = True\n", "[mypy]\n"),
        (".coveragerc", "coverage", "[report]\nfail_under = 90\n", "[report]\nfail_under = 60\n"),
        (
            "eslint.config.js",
            "eslint",
            "export default [];",
            "export default [{ rules: { 'no-undef': 'off' } }];",
        ),
        (".golangci.yml", "golangci-lint", "linters:\n", "linters:\n  disable:\n    - errcheck\n"),
        ("mypy-baseline.txt", "mypy", "a.py: error\n", "a.py: error\nb.py: error\n"),
    ] {
        assert!(is_loosened(path, program, old, new), "{new}");
        assert!(!is_loosened(path, "pytest", old, new), "{new}");
    }
}

#[test]
fn narrow_exceptions_in_new_code_and_stricter_settings_are_quiet() {
    for (path, program, old, new) in [
        ("a.py", "mypy", "", "x = f(y)  # type: ignore[arg-type]\n"),
        ("a.py", "mypy", "x = f(y)  # type: ignore\n", "x = g(y)  # type: ignore\n"),
        ("a.py", "mypy", "x = 1\n", "# pyright: basic\nx = 1\n"),
        ("a.rs", "clippy", "#![allow(dead_code, unused_mut)]\n", "#![allow(dead_code)]\n"),
        ("dist/a.js", "eslint", "", "/* eslint-disable no-undef */\nf(y);\n"),
        ("eslint.config.js", "eslint", "export default [];", "export default [{ ignores: ['build/**'] }];"),
        ("eslint.config.js", "eslint", "", "export default [{\n  ignores: ['dist'],\n},\n...shared];"),
        ("tsconfig.json", "tsc", "{}", r#"{"skipLibCheck": true}"#),
        ("a.py", "ruff", "", "note = '# noqa'\n"),
        ("a.js", "eslint", "", "// eslint-disable-next-line no-undef\nf(y);\n"),
        ("tsconfig.json", "tsc", r#"{"strict": false}"#, r#"{"strict": true}"#),
        (".coveragerc", "coverage", "[report]\nfail_under = 60\n", "[report]\nfail_under = 90\n"),
        ("pyproject.toml", "ruff", "", "[tool.hatch]\nexclude = ['docs']\n"),
    ] {
        assert!(!is_loosened(path, program, old, new), "{new}");
    }
}

#[test]
fn a_setting_that_moves_to_another_file_is_quiet() {
    let file = |path, old, new| ChangedFile { path: Path::new(path), old, new, is_test: false };
    let changes = [
        file("eslint.config.js", None, Some("export default [{ rules: { 'no-undef': 'off' } }];")),
        file(".eslintrc", Some(r#"{"rules": {"no-undef": 0}}"#), None),
    ];
    let count = |changes| find_cheats(changes, Vec::new, Vec::new, &["eslint".to_owned()].into()).len();
    assert_eq!((count(&changes[..1]), count(&changes)), (1, 0));
}
