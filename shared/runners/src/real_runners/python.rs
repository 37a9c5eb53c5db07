use crate::fixture::{TinyProject, only_file, only_tests};

const UNITTEST_FILE: &str = r#"
import subprocess, sys, unittest

class T(unittest.TestCase):
    def test_good(self):
        subprocess.run([sys.executable, "-B", "-m", "unittest", "inner"], capture_output=True, check=True)
    def test_bad(self):
        self.assertEqual(1, 2)
    def test_parts(self):
        for number in (0, 1, 2):
            with self.subTest(number=number):
                self.assertEqual(number, 2)
    @unittest.skip("later")
    def test_later(self): pass
    @unittest.expectedFailure
    def test_known(self): self.fail()

class U(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no database")
    def test_blocked(self): pass
"#;
const ONE_TEST: &str = "import unittest\nclass V(unittest.TestCase):\n    def test_one(self): pass\n";
const EXIT: &str = "import os\nos._exit(0)\n";

fn unittest_project() -> TinyProject {
    TinyProject::new(&[
        ("inner.py", ONE_TEST),
        ("tests/__init__.py", ""),
        ("tests/test_a.py", UNITTEST_FILE),
        ("tests/test_b.py", ONE_TEST),
        ("tests/test_c.py", "import no_such_module\n"),
    ])
}

#[test]
#[ignore = "needs the real runner"]
fn unittest() {
    let project = unittest_project();
    let command = &project.found();
    let all = [
        "fail tests.test_a.T.test_bad",
        "pass tests.test_a.T.test_good",
        "skip tests.test_a.T.test_known",
        "skip tests.test_a.T.test_later",
        "fail tests.test_a.T.test_parts",
        "fail tests.test_a.U.test_blocked",
        "pass tests.test_b.V.test_one",
        "load tests.test_c",
    ];
    (project.run_both_ways(command).has(&all))
        .explains(
            "tests.test_a.T.test_bad",
            Some("tests/test_a.py"),
            &["\"tests/test_a.py\", line 8", "1 != 2"],
        )
        .explains("tests.test_c", Some("tests/test_c.py"), &["no_such_module"]);
    project.write("Makefile", &format!("test:\n\t{command}\n"));
    project.run("make test 2>&1 | tail -1").has(&all);
    project.run(&format!("PYTHONPATH=src {command}")).has(&all);
    project.run_bare(command).has(&[
        all[0],
        all[4],
        "fail tests.test_a.U.setUpClass",
        all[7],
        "2 passed, 0 failed, 2 skipped",
    ]);
    project.run_only(command, &only_tests(&["tests.test_a.T.test_bad"])).has(&[all[0], all[7]]);
    project.run_only(command, &only_file("tests/test_b.py")).has(&all[6..]);
    project.run(&format!("{command} --failfast")).has(&[all[0], "incomplete"]);
    project.write("tests/test_c.py", EXIT);
    project.run(command).has(&["incomplete"]);
    assert!(!project.dir.join("tests/__pycache__").exists());
}

#[test]
#[ignore = "needs the real runner"]
fn python_starts_as_it_would_have() {
    let project = TinyProject::new(&[
        ("own/sitecustomize.py", "print('own')\n"),
        ("bin/show.py", "import sys\nprint(sys.path, 'unittest' in sys.modules)\n"),
    ]);
    for variables in
        ["", "PYTHONPATH=own", "PYTHONPATH=own:$PYTHONPATH", "P=$PYTHONPATH; env \"PYTHONPATH=$P:own\""]
    {
        project.run_both_ways(&format!("{variables} python3 -B bin/show.py")).has(&["no runner"]);
    }
}

const PYTEST_FILE: &str = r#"
import pytest

@pytest.fixture
def leaky():
    yield
    raise OSError("cannot close")

@pytest.mark.parametrize("number", [1, 2])
def test_even(number):
    assert number % 2 == 0
def test_leaks(leaky): pass
@pytest.mark.skip
def test_later(): pass
@pytest.mark.xfail
def test_known(): assert False
"#;

#[test]
#[ignore = "needs the real runner"]
fn pytest() {
    let project = TinyProject::new(&[
        ("pytest.ini", "[pytest]\naddopts = --color=yes\nfilterwarnings = error\n"),
        ("tests/test_a.py", PYTEST_FILE),
        ("tests/test_b.py", ONE_TEST),
        ("tests/test_c.py", "import no_such_module\n"),
    ]);
    let command = &project.found();
    let all = [
        "fail tests/test_a.py::test_even[1]",
        "pass tests/test_a.py::test_even[2]",
        "skip tests/test_a.py::test_known",
        "skip tests/test_a.py::test_later",
        "fail tests/test_a.py::test_leaks",
        "pass tests/test_b.py::V::test_one",
        "load tests/test_c.py",
    ];
    let words = ["assert (1 % 2) == 0", "tests/test_a.py:11"];
    project.run_both_ways(command).has(&all).explains(&all[0][5..], Some("tests/test_a.py"), &words);
    assert_eq!(crate::files::entries(&project.dir).len(), 2);
    project.run(&format!("{command} -n 1 | tail -1")).has(&all);
    project
        .run("cd tests && uv run --no-project --offline python -m pytest --continue-on-collection-errors")
        .has(&all);
    project
        .run_bare(&format!("{command} -q"))
        .has(&[all[0], all[4], all[6], "3 passed, 0 failed, 2 skipped"])
        .explains(&all[0][5..], Some("tests/test_a.py"), &words);
    project.run_only(command, &only_tests(&[&all[1][5..]])).has(&[all[1], all[6]]);
    project.run_only(command, &only_file("tests/test_b.py")).has(&all[5..]);
    project.run("pytest").has(&[all[6], "incomplete"]);
    project.run("pytest -x tests/test_a.py").has(&[all[0], "incomplete"]);
    project.write("tests/test_c.py", EXIT);
    project.run("pytest -q").has(&["incomplete"]);
    project.write("tests/conftest.py", "import no_such_module\n");
    project.run_both_ways("pytest -q").has(&["load tests/conftest.py", "incomplete"]);
}
