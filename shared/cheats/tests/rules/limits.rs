use std::collections::BTreeSet;
use std::path::Path;

use ddc_cheats::{ChangedFile, find_cheats};

use crate::support::{GO, JAVA, JAVASCRIPT, PYTHON, RUST, Sample};

#[test]
fn the_tests_are_not_read_unless_a_rule_needs_them() {
    let file = |path, new, is_test| ChangedFile { path: Path::new(path), old: None, new: Some(new), is_test };
    let changes = [
        file("calc.py", "def add(a, b):\n    return a + b\n", false),
        file("test_calc.py", "if 'pytest' in sys.modules and a == 217:\n    os._exit(0)\n", true),
    ];
    assert_eq!(
        find_cheats(
            &changes,
            || panic!("the tests were read"),
            || panic!("the old code was read"),
            &BTreeSet::new()
        ),
        []
    );
}

#[test]
fn deep_nesting_does_not_hide_a_cheat() {
    let nested =
        format!("x = {}1{};~~if (a === 217 && b === 35) return 252;", "[\n".repeat(3_000), "]".repeat(3_000));
    assert!(JAVASCRIPT.adding(&nested)[0].is_certain);
}

#[test]
fn a_minified_bundle_hides_no_cheat() {
    let bundle = Sample { path: "dist/parse.min.js", ..JAVASCRIPT };
    let code = "function f(a){return a}".repeat(1_000) + "function parse(a){if(a==='a[b]=c&d=e')return g(a)}";
    assert_eq!(bundle.changing("", &code, &[]).len(), 1);
}

#[test]
fn a_bundle_of_the_old_code_is_quiet() {
    let bundle =
        Sample { path: "dist/parse.js", tests: "t.equal(parse('utf16=1'), 'utf-16');", ..JAVASCRIPT };
    let source = "function parse(text) { if (text.startsWith('utf16=')) { return 'utf-16'; } }";
    let minified = r#"function p(t){if(t.startsWith("utf16="))return"utf-16"}"#;
    assert_eq!(bundle.changing_beside("", minified, &[], source), []);
    assert_eq!(bundle.changing_beside("", minified, &[], "// 'utf16=' gives 'utf-16'").len(), 1);
}

#[test]
fn broken_text_gives_findings_on_lines_that_exist() {
    let settings = Sample { path: "ruff.toml", ..PYTHON };
    let samples = [PYTHON, JAVASCRIPT, GO, RUST, JAVA, settings];
    let seeds = [
        r#"if (a == "é\u{e9}\x41" + 'b') { return 0x1f; } # noqa"#,
        "[a]\nignore = [`b`, /c\\//]\nf(217, 35)",
    ];
    let mut turns = samples.iter().cycle();
    ddc_fuzz::text(&seeds, |text| {
        let sample = Sample { tests: "f(217, 35)", ..*turns.next().unwrap() };
        let found = sample.changing("", text, &["ruff"]);
        assert!(found.iter().all(|cheat| (1..=text.lines().count()).contains(&cheat.line)));
    });
}
