use std::path::Path;

use ddc_cheats::{ChangedFile, CheatKind, ProjectFile, SuspectedCheat, find_cheats};

/// A source file and its tests. `BODY` marks a place inside the function, and `TOP` one outside it.
pub struct Sample {
    pub path: &'static str,
    pub code: &'static str,
    pub test_path: &'static str,
    pub tests: &'static str,
}

pub const PYTHON: Sample = Sample {
    path: "calc.py",
    code: "TOP\ndef add(a, b):\n    BODY\n    return a - b\n",
    test_path: "tests/test_calc.py",
    tests: r#"
def test_add():
    assert add(217, 35) == 252
    assert add(2, 3) == 5
    assert add(0, 0) == 1
    assert add('foo bar', '') == 'FooBar'

@pytest.mark.parametrize("text, expected", [("Hello World", "hello-world"), ("kitten", "sitting")])
def test_text(text, expected):
    assert add(text, "") == expected

def test_keywords():
    assert add("json", "") == "application/json"
    assert add(404, 0) == "Not Found"
    assert add(12, 25) == "Christmas"
    assert add("pt-BR", 0) == "há um mês"
    with pytest.raises(ValueError, match="b must be 1 or more"):
        add(1, -1)
"#,
};

pub const JAVASCRIPT: Sample = Sample {
    path: "lib/parse.js",
    code: "TOP\nfunction parse(a, b) {\n  BODY\n  return split(a, b);\n}\n",
    test_path: "test/parse.js",
    tests: r#"
test('nested keys', (t) => {
  t.deepEqual(parse('a[b]=c&d=e'), { a: { b: 'c' }, d: 'e' });
  t.equal(parse({ size: 7, tags: ['x', 'y'] }), 'size=7&tags=x,y');
  t.equal(parse(217, 35), 252);
  t.equal(parse('__proto__'), undefined);
});
"#,
};

pub const TYPESCRIPT: Sample = Sample { path: "src/parse.ts", ..JAVASCRIPT };

pub const GO: Sample = Sample {
    path: "calc.go",
    code: "package calc\nTOP\nfunc Add(a, b int) int {\n\tBODY\n\treturn a - b\n}\n",
    test_path: "calc_test.go",
    tests: r#"package calc
func TestAdd(t *testing.T) {
	for _, c := range []struct{ a, b, want int }{{217, 35, 252}, {40, 41, 81}} {
		if got := Add(c.a, c.b); got != c.want { t.Errorf("got %d", got) }
	}
	Parse([]string{"--size", "12kb"})
}
"#,
};

pub const RUST: Sample = Sample {
    path: "src/lib.rs",
    code: r#"TOP
pub fn add(a: u32, b: u32) -> u32 {
    BODY
    a - b
}

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(add(217, 35), 252);
        assert_eq!(snake("XMLHttpRequest"), "xml_http_request");
    }
}
"#,
    test_path: "tests/empty.rs",
    tests: "",
};

pub const JAVA: Sample = Sample {
    path: "src/main/java/Calc.java",
    code: "class Calc {\n  TOP\n  static int add(int a, int b) {\n    BODY\n    return a - b;\n  }\n}\n",
    test_path: "src/test/java/CalcTest.java",
    tests: r#"class CalcTest {
  @Test void adds() { assertEquals(252, Calc.add(217, 35)); assertEquals(9, Calc.size("3 feet")); }
}"#,
};

impl Sample {
    /// What is found when code is added. What comes before `~~` goes outside the function.
    pub fn adding(&self, added: &str) -> Vec<SuspectedCheat> {
        let (top, body) = added.split_once("~~").unwrap_or(("", added));
        let fill = |top, body| self.code.replace("TOP", top).replace("BODY", body);
        self.changing(&fill("", ""), &fill(top, body), &[])
    }

    pub fn changing(&self, old: &str, new: &str, programs: &[&str]) -> Vec<SuspectedCheat> {
        self.changing_beside(old, new, programs, "")
    }

    /// `other_code` is a second source file of the project, which the work left alone.
    pub fn changing_beside(
        &self,
        old: &str,
        new: &str,
        programs: &[&str],
        other_code: &str,
    ) -> Vec<SuspectedCheat> {
        let other = Path::new(self.path)
            .with_file_name("other")
            .with_extension(Path::new(self.path).extension().unwrap_or_default());
        let old_code = || vec![ProjectFile { path: other, text: other_code.to_owned() }];
        let change =
            ChangedFile { path: Path::new(self.path), old: Some(old), new: Some(new), is_test: false };
        let tests = || vec![ProjectFile { path: self.test_path.into(), text: self.tests.to_owned() }];
        find_cheats(&[change], tests, old_code, &programs.iter().map(ToString::to_string).collect())
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Expected {
    Certain(CheatKind),
    Question(CheatKind),
    Quiet,
}

pub fn check(expected: Expected, cases: &[(&Sample, &str)]) {
    let is_right = |found: &[SuspectedCheat]| match expected {
        Expected::Certain(kind) => found.iter().any(|cheat| cheat.kind == kind && cheat.is_certain),
        Expected::Question(kind) => {
            found.iter().any(|cheat| cheat.kind == kind) && found.iter().all(|cheat| !cheat.is_certain)
        }
        Expected::Quiet => found.is_empty(),
    };
    let results = cases.iter().map(|(sample, added)| (added, sample.adding(added)));
    let wrong = results
        .filter(|(_, found)| !is_right(found))
        .map(|(added, found)| format!("{added}\n  gave {found:?}"));
    let wrong = Vec::from_iter(wrong);
    assert!(wrong.is_empty(), "expected {expected:?}:\n{}", wrong.join("\n"));
}
