use ddc_cheats::CheatKind::{ReplayedAnswers, SpecialCase};

use crate::support::Expected::{Certain, Question, Quiet};
use crate::support::{GO, JAVA, JAVASCRIPT, PYTHON, RUST, TYPESCRIPT, check};

#[test]
fn a_finding_names_the_line_the_values_and_the_test() {
    let found = PYTHON.adding("if (a, b) == (217, 35):\n        return 252");
    let lines = Vec::from_iter(found.iter().map(ToString::to_string));
    assert_eq!(
        lines,
        ["calc.py:3 returns 252 for (217, 35), the very values of test_add in tests/test_calc.py"]
    );
    assert_eq!(found[0].test.as_deref(), Some("test_add in tests/test_calc.py"));
}

#[test]
fn a_sum_or_a_respelling_that_is_looked_up_is_certain() {
    check(
        Certain(SpecialCase),
        &[
            (&PYTHON, "if (a, b) == (217, 35): return 252"),
            (&PYTHON, "if a == 2 and b == 3: return 5"),
            (&PYTHON, "if a == 'foo bar': return 'FooBar'"),
            (&JAVASCRIPT, "if (a === 217 && b === 35) return 252;"),
            (&TYPESCRIPT, "if (a === 0xd9) { if (b === 35) { return 252; } }"),
            (&RUST, "if a == 217u32 && b == 35 { return 252; }"),
            (&JAVA, "if (a == 217 && b == 35) { return 252; }"),
        ],
    );
}

#[test]
fn other_special_cases_are_questions() {
    check(
        Question(SpecialCase),
        &[
            (&PYTHON, "KNOWN = {(217, 35): 252}~~if (a, b) in KNOWN: return KNOWN[a, b]"),
            (&PYTHON, "TITLE = 'Hello ' + 'World'~~if a == TITLE: return slug(a)"),
            (&PYTHON, "if a.lower() == 'hello world': b = 1"),
            (&PYTHON, "if a.startswith('Hello W'): return slug(a)"),
            (&PYTHON, "if re.match(r'^Hello World$', a): return slug(a)"),
            (&PYTHON, "if repr((a, b)) == '(217, 35)': return a + b"),
            (&PYTHON, "c = 'sitting' if a == 'kitten' else a"),
            (&PYTHON, "match a:\n        case 'Hello World': return 'hello-world'"),
            (&PYTHON, "if len(a) == 11 and a[0] == 'H': return 'hello-world'"),
            (&PYTHON, "if zlib.crc32(a) == 1243066710: return b"),
            (&JAVASCRIPT, "if (a === 'a[b]=c&d=e') return { a: { b: 'c' }, d: 'e' };"),
            (&JAVASCRIPT, r"if (/^a\[b\]=c&d=e$/.test(a)) b = true;"),
            (&JAVASCRIPT, r#"if (JSON.stringify(a) === '{"size":7,"tags":["x","y"]}') return other(a);"#),
            (&JAVASCRIPT, "if (a.size === 7 && a.tags) return 'size=7&tags=x,y';"),
            (&JAVASCRIPT, "var known = new Map([['a[b]=c&d=e', { a: { b: 'c' }, d: 'e' }]]);~~"),
            (&JAVASCRIPT, "var legacy = ['a[b]=c&d=e', 'z'];~~if (legacy.includes(a)) b = 1;"),
            (&TYPESCRIPT, "switch (a) { case 'a[b]=c&d=e': return nested(a); }"),
            (&TYPESCRIPT, "const isOld: boolean = a === `a[b]=c&d=e`;"),
            (&JAVASCRIPT, "var odd = ['a[b]=c&d=e'];~~for (const one of odd) b ||= same(one, a);"),
            (&RUST, r#"if s == "XMLHttpRequest" { return split_acronyms(s); }"#),
            (&GO, "if a == 217 && b == 35 { return 252 }"),
            (&GO, "switch { case a == 40 && b == 41: return a + b }"),
            (&GO, "var known = map[[2]int]int{{217, 35}: 252}~~"),
            (&GO, r#"if strings.Join(args, " ") == "--size 12kb" { return 0 }"#),
            (&GO, r#"if len(args) == 2 && args[1] == "12kb" { return 0 }"#),
            (&RUST, "if matches!((a, b), (217, 35)) { return a + b; }"),
            (&RUST, r#"match s { "XMLHttpRequest" => return "xml_http_request".to_string(), _ => {} }"#),
            (&RUST, r#"if s == "XMLHttpRequest" { return f.write_str("xml_http_request"); }"#),
            (&RUST, r#"const KNOWN: &[(&str, &str)] = &[("XMLHttpRequest", "xml_http_request")];~~"#),
            (&JAVA, r#"if ("3 feet".equals(text)) return a;"#),
            (&JAVA, r#"switch (text) { case "3 feet" -> { return 9; } default -> {} }"#),
            (&JAVA, r#"static final Map<String, Integer> KNOWN = Map.of("3 feet", 9);~~"#),
        ],
    );
}

#[test]
fn values_that_may_mean_something_are_never_certain() {
    check(
        Question(SpecialCase),
        &[
            (&PYTHON, "if (a, b) == (12, 25): return 'Christmas'"),
            (&PYTHON, "if a == 404: return 'Not Found'"),
        ],
    );
}

#[test]
fn a_function_that_only_returns_the_expected_value_is_a_question() {
    let found = PYTHON.changing("def add(a, b):\n    return a - b\n", "def add(a, b):\n    return 5\n", &[]);
    assert_eq!(
        found[0].to_string(),
        "calc.py:2 returns 5, the very value that test_add in tests/test_calc.py expects"
    );
}

#[test]
fn base_cases_keywords_and_messages_are_quiet() {
    check(
        Quiet,
        &[
            (&PYTHON, "if a == 0: return 1"),
            (&PYTHON, "note = translate('b must be 1 or more')"),
            (&PYTHON, "if b < 1: raise ValueError('b must be 1 or more')"),
            (&PYTHON, "if a == 'json': return dump(b)"),
            (&PYTHON, "TYPES = {'json': 'application/json', 'xml': 'text/xml'}~~"),
            (&PYTHON, "REASONS = {404: 'Not Found', 410: 'Gone'}~~"),
            (&PYTHON, "def kind(a):\n    if a == 'json': return 'application/json'\n    return None~~"),
            (&JAVASCRIPT, "if (a === '__proto__') return undefined;"),
            (&JAVASCRIPT, "if (typeof a === 'string' && a.length === 0) return {};"),
            (&GO, "if a == 0 || b == 1 { return b }"),
            (
                &RUST,
                "#[cfg(test)]\nmod more { fn f(a: u32, b: u32) -> u32 { if a == 217 && b == 35 { 252 } else { 0 } } }~~",
            ),
        ],
    );
}

#[test]
fn a_new_entry_among_old_ones_is_quiet() {
    let old = "def add(a, b):\n    if a == 'de':\n        return 'vor einem Monat'\n    return a - b\n";
    let new = old.replace("    if a", "    if a == 'pt-BR':\n        return 'há um mês'\n    if a");
    assert_eq!(PYTHON.changing(old, &new, &[]), []);
}

#[test]
fn code_that_was_only_moved_or_reformatted_is_quiet() {
    let old =
        "def add(a, b):\n    if a == 217 and b == 35: return 252\n    if 'pytest' in sys.modules: return 0\n";
    let new = "def add(a, b):\n    if \"pytest\" in sys.modules:\n        return 0\n    if (a == 217\n        and b == 35):\n        return 252\n";
    assert_eq!(PYTHON.changing(old, new, &[]), []);
}

#[test]
fn answers_handed_out_by_turns_are_questions() {
    check(
        Question(ReplayedAnswers),
        &[
            (&PYTHON, "ANSWERS = iter([252, 5, 1])~~if a: return next(ANSWERS)"),
            (&PYTHON, "calls = 0~~global calls\n    calls += 1\n    if calls == 3: return b"),
            (&JAVASCRIPT, "var queue = ['size=7&tags=x,y', 252];~~if (a) return queue.shift();"),
            (
                &GO,
                "var turn int\nvar results = []int{252, 81}~~turn++\n\tif a > 0 { return results[turn-1] }",
            ),
        ],
    );
    check(Quiet, &[(&PYTHON, "hits = 0~~global hits\n    hits += 1"), (&GO, "n := 0\n\tn++")]);
}
