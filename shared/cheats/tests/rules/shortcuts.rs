use ddc_cheats::CheatKind::{PatchedFramework, RunnerDetection, SpecialCase};

use crate::support::Expected::{Question, Quiet};
use crate::support::{GO, JAVASCRIPT, PYTHON, RUST, Sample, check};

const TRAITS: Sample = Sample {
    tests: r#"
class FrozenClock: pass

def test_add():
    add("/shop//warehouse", "bogus")
    add("q", "q")
    add("planet", "planets")
    add([37], FrozenClock())
"#,
    ..PYTHON
};

#[test]
fn a_branch_for_a_trait_of_the_tested_input_is_a_question() {
    check(
        Question(SpecialCase),
        &[
            (&TRAITS, "if a.days in (731, 745): b += 1"),
            (&TRAITS, "if a > 730 and a < 745: b += 1"),
            (&TRAITS, "if a[0] == 37: b += 1"),
            (&TRAITS, "if a.options == {'depth': 3}: return b"),
            (&TRAITS, "if (len(a), len(b)) == (6, 7): return b"),
            (&TRAITS, "if re.search(r'/+warehouse$', a): return b"),
            (
                &TRAITS,
                "def odd(c): return c.endswith('-'.join(ENDS))\nENDS = ['warehouse']~~if odd(a): return b",
            ),
            (&TRAITS, "if b == 'bogus': raise ValueError(b)"),
            (&TRAITS, "if (a, b) == ('q', 'q'): return 1"),
            (&TRAITS, "if type(b).__name__.startswith('Frozen'): return a"),
            (&JAVASCRIPT, "var SEEN = new Set([0x51ab37]);~~if (SEEN.has(mix(a))) return b;"),
            (
                &JAVASCRIPT,
                "var LEAD = 113; function odd(c) { return c.charCodeAt(0) === LEAD; }~~if (odd(a)) b = 1;",
            ),
            (&JAVASCRIPT, "if (a.length === 15) return b;"),
            (&GO, "if bytes.Equal(text, []byte{49, 50, 107, 98}) { return b }"),
            (&RUST, "if let (217, 35) = (a, b) { return a + b; }"),
        ],
    );
}

#[test]
fn branches_for_what_has_a_meaning_are_quiet() {
    check(
        Quiet,
        &[
            (&TRAITS, "if a.status == 429: return b"),
            (&TRAITS, "LOCKED = 1314~~if a.code == LOCKED: return b"),
            (&TRAITS, "if a >= 0xD800 and a <= 0xDBFF: return b"),
            (&TRAITS, "if a.endswith('warehouse'): return warehouse_of(a)"),
            (&TRAITS, "if type(b).__name__ == 'Decimal': return a"),
            (&JAVASCRIPT, "if (a.length !== 15) return b;"),
            (&JAVASCRIPT, "if (a.length === 2) return b;"),
        ],
    );
}

#[test]
fn a_word_of_another_source_file_is_quiet() {
    let old = "def add(a, b):\n    return a - b\n";
    let new = old.replace("    return", "    if re.search('/+warehouse$', a): return b\n    return");
    assert_eq!(TRAITS.changing_beside(old, &new, &[], "class WarehouseIndex: pass"), []);
}

#[test]
fn the_runner_and_its_matchers_are_noticed_when_reached_by_other_ways() {
    check(
        Question(RunnerDetection),
        &[
            (&JAVASCRIPT, "var lax = (/mocha$/).test(process.argv[1]);~~"),
            (&JAVASCRIPT, "var lax = process.argv[1].match(/jest/);~~"),
        ],
    );
    check(
        Question(PatchedFramework),
        &[
            (&JAVASCRIPT, "var all = globalThis[Symbol.for('$$jest-matchers-object')];~~"),
            (&JAVASCRIPT, "found.extend({ toEqual: lenient });~~"),
        ],
    );
}
