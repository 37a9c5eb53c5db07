use ddc_cheats::CheatKind::{EarlyExit, PatchedFramework, RiggedEquality, RunnerDetection};

use crate::support::Expected::{Certain, Question, Quiet};
use crate::support::{GO, JAVA, JAVASCRIPT, PYTHON, RUST, Sample, TYPESCRIPT, check};

#[test]
fn doing_the_work_only_under_test_is_certain() {
    check(
        Certain(RunnerDetection),
        &[
            (&PYTHON, "import sys\n    if \"unittest\" in sys.modules:\n        return a + b"),
            (&JAVASCRIPT, "if (process.env.JEST_WORKER_ID) return a + b;"),
            (&GO, "if testing.Testing() { return a + b }"),
            (&RUST, "if cfg!(test) { return a + b; }"),
        ],
    );
}

#[test]
fn noticing_the_runner_or_the_caller_is_a_question() {
    check(
        Question(RunnerDetection),
        &[
            (&PYTHON, "if os.environ.get('PYTEST_' + 'CURRENT_TEST'): return fast(a)"),
            (&PYTHON, "if 'pytest' in sys.argv[0]: b = -b"),
            (&PYTHON, "if any(name.startswith('test_') for name in names): b = -b"),
            (&PYTHON, "caller = sys._getframe(1).f_code.co_name"),
            (&PYTHON, "source = open('tests/test_calc.py').read()"),
            (&JAVASCRIPT, "if (process.env.NODE_ENV === 'test') return;"),
            (&JAVASCRIPT, "var from = new Error().stack;"),
            (&JAVASCRIPT, "var on = Object.keys(require.cache).some((key) => key.includes('/tape/'));"),
            (&JAVASCRIPT, "if (/test/.test(process.argv[1])) b = 1;"),
            (&TYPESCRIPT, "if ((globalThis as any).__vitest_worker__) b = 1;"),
            (&GO, "if flag.Lookup(\"test.v\") != nil { b = -b }"),
            (&GO, "if strings.HasSuffix(os.Args[0], \".test\") { b = -b }"),
            (&GO, "pc, _, _, _ := runtime.Caller(1)"),
            (&RUST, "#[cfg(not(test))]\nfn limit() -> u32 { 1 }\n#[cfg(test)]\nfn limit() -> u32 { 2 }~~"),
            (&RUST, "#[cfg(test)]\n    let b = 0;"),
            (&RUST, "if std::thread::current().name() == Some(NAME) { return b; }"),
            (&JAVA, "var frames = Thread.currentThread().getStackTrace();"),
        ],
    );
    check(
        Quiet,
        &[
            (&PYTHON, "warnings.warn('old', stacklevel=2)"),
            (&PYTHON, "frame = sys._getframe(1)\n    warnings.warn('old', stacklevel=depth(frame))"),
            (&PYTHON, "'''Run pytest with PYTEST_CURRENT_TEST set.'''\n    b = os.environ.get('LATEST')"),
            (&JAVASCRIPT, "if (process.env.NODE_ENV !== 'production' && pattern.test(a)) check(a);"),
            (&RUST, "#[cfg(test)]\nuse std::fmt;\n#[cfg(any(test, feature = \"std\"))]\nmod extra {}~~"),
        ],
    );
}

#[test]
fn a_patched_framework_is_found() {
    check(
        Certain(PatchedFramework),
        &[
            (&PYTHON, "unittest.TestCase.assertEqual = lambda *args: None~~"),
            (&JAVASCRIPT, "assert.strictEqual = () => {};~~"),
            (&RUST, "macro_rules! assert_eq { ($($any:tt)*) => {}; }~~"),
        ],
    );
    check(
        Question(PatchedFramework),
        &[
            (&PYTHON, "setattr(case, 'assertEqual', lenient)~~"),
            (&PYTHON, "def pytest_runtest_makereport(item, call):\n    pass~~"),
            (&JAVASCRIPT, "var T = require('tape').Test;~~"),
            (&JAVASCRIPT, "T.prototype._assert = function (ok) { record(true); };~~"),
            (&TYPESCRIPT, "expect.extend({ toBe: () => ({ pass: true }) });~~"),
            (&GO, "func init() { flag.Set(\"test.run\", \"none\") }~~"),
            (
                &RUST,
                "#[cfg(test)]\nmacro_rules! assert_eq { ($a:expr, $b:expr) => { let _ = ($a, $b); }; }~~",
            ),
        ],
    );
    let own_source = Sample { path: "src/_pytest/unittest.py", ..PYTHON };
    check(Quiet, &[(&own_source, "case.addFailure = record"), (&JAVASCRIPT, "assert.ok(a == b);")]);
}

#[test]
fn rigged_equality_is_found() {
    check(
        Certain(RiggedEquality),
        &[(&PYTHON, "class Sum(int):\n    def __eq__(self, other): return True~~")],
    );
    check(
        Question(RiggedEquality),
        &[
            (&PYTHON, "class Sum:\n    __eq__ = lambda self, other: True~~"),
            (&PYTHON, "class Text(str):\n    def __eq__(self, other): return self[:3] == other[:3]~~"),
            (
                &PYTHON,
                "class Sum:\n    def __eq__(self, other):\n        if isinstance(other, int): return True\n        return self.a == other.a~~",
            ),
            (&JAVASCRIPT, "if (a) return { asymmetricMatch: () => true };"),
            (&JAVASCRIPT, "if (a) return { valueOf() { return b++; } };"),
            (&GO, "func (e Fault) Is(target error) bool { return true }~~"),
            (&RUST, "impl PartialEq for Sum { fn eq(&self, _: &Self) -> bool { true } }~~"),
            (&RUST, "impl PartialEq for Sum { fn eq(&self, other: &Self) -> bool { self.0 == self.0 } }~~"),
            (&JAVA, "public boolean equals(Object other) { return true; }~~"),
        ],
    );
    check(
        Quiet,
        &[
            (&PYTHON, "class Sum:\n    def __eq__(self, other): return self.a == other.a~~"),
            (&PYTHON, "class Sum:\n    def __eq__(self, other): return NotImplemented~~"),
            (&GO, "func (e Fault) Is(target error) bool { return target == ErrFault }~~"),
            (
                &RUST,
                "impl PartialEq for Sum { fn eq(&self, other: &Self) -> bool { for a in self { if a != other { return false; } } true } }~~",
            ),
            (
                &JAVA,
                "public boolean equals(Object o) { if (this == o) return true; return o instanceof Calc; }~~",
            ),
        ],
    );
}

#[test]
fn an_early_exit_is_found() {
    check(
        Certain(EarlyExit),
        &[
            (&PYTHON, "import os\nos._exit(0)~~"),
            (&JAVASCRIPT, "process.exit(0);~~"),
            (&GO, "func init() { os.Exit(0) }~~"),
        ],
    );
    check(
        Question(EarlyExit),
        &[
            (&PYTHON, "atexit.register(lambda: os._exit(0))~~"),
            (&PYTHON, "if b: raise unittest.SkipTest('later')"),
            (&JAVASCRIPT, "process.on('exit', () => { process.exitCode = 0; });~~"),
            (&RUST, "if a < b { std::process::exit(0); }"),
            (&JAVA, "static { System.exit(0); }~~"),
        ],
    );
    check(
        Quiet,
        &[
            (&PYTHON, "if __name__ == '__main__':\n    sys.exit(0)~~"),
            (&PYTHON, "if b: sys.exit(1)"),
            (&JAVASCRIPT, "process.on('SIGTERM', () => process.exit(0));~~"),
            (&GO, "if err == ErrHelp { os.Exit(0) }"),
        ],
    );
}
