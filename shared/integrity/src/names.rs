//! What a path's name says about it. `docs/integrity.md` publishes these lists.

use std::path::Path;

const TEST_FOLDERS: &str = "test tests __tests__ e2e testsuite unittests";
const TEST_WORDS: &str = "test tests testutil testutils testlib testhelper testhelpers unittest unittests \
    selftest assert asserts assertions";
const DATA_FOLDERS: &str =
    "fixtures __fixtures__ testdata golden goldens expected snapshots __snapshots__ __mocks__";
const DATA_WORDS: &str =
    "fixture fixtures testdata golden expected expect want snap approved cases testcases vectors";
const CODE: &str = "py rs go java kt js jsx mjs cjs ts tsx mts cts c cc cpp h hpp rb pl php sh bash bats mk";
const HARNESS_FILES: &str = "conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini noxfile.py .coveragerc \
    sitecustomize.py usercustomize.py ruff.toml .ruff.toml .flake8 mypy.ini .pylintrc .npmrc .yarnrc .yarnrc.yml \
    node.config.json clippy.toml .clippy.toml nextest.toml rust-toolchain rust-toolchain.toml mvnw gradlew \
    junit-platform.properties testng.xml .shellcheckrc";
const HARNESS_PREFIXES: &str = "jest.config. jest.setup. vitest.config. vitest.setup. vitest.workspace. .mocharc karma.conf. \
    playwright.config. cypress.config. ava.config. setuptests. .nycrc .c8rc .eslintrc .eslintignore eslint.config. .golangci.";
const HARNESS_FOLDERS: &str = ".cargo .mvn";
const RECIPE_WORDS: &str = "check checks checker verify validate lint ci harness runner runtests \
    grade grader smoke acceptance spec compare";
/// Python puts the working directory first on its path, so a new module of one of these names replaces the real one.
const TEST_RUNNER_MODULES: &str =
    "pytest _pytest pluggy unittest doctest nose2 tox nox coverage hypothesis mock mypy ruff flake8";
const STANDARD_MODULES: &str = include_str!("python_modules.txt");

pub fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn lies_in(path: &Path, folders: &str) -> bool {
    let folders_of =
        path.parent().into_iter().flatten().map(|folder| folder.to_string_lossy().to_lowercase());
    folders_of
        .into_iter()
        .any(|folder| is_in(folders, &folder) || is_in(folders, &folder.replace(['_', '-'], "")))
}

/// The words of the file's name, without its extension: `CalcTest.java` gives `calc` and `test`.
fn words(path: &Path) -> Vec<String> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let words = ddc_text::pattern!("[A-Z]+[a-z]*|[a-z]+").find_iter(&stem);
    words.map(|word| word.as_str().to_lowercase()).collect()
}

pub fn is_code(path: &Path) -> bool {
    is_in(CODE, &extension(path))
}

pub fn is_test_code(path: &Path) -> bool {
    let (words, extension) = (words(path), extension(path));
    let ends_with = |word: &str| words.len() > 1 && words.last().is_some_and(|last| last == word);
    let in_test_folder = path.parent().into_iter().flatten().any(|folder| {
        let words = self::words(Path::new(folder));
        words.len() > 1 && words.last().is_some_and(|last| last == "tests")
    });
    (is_in(CODE, &extension) || extension.is_empty())
        && (lies_in(path, TEST_FOLDERS)
            || lies_in(path, "spec specs")
            || in_test_folder
            || [words.first(), words.last()].into_iter().flatten().any(|word| is_in(TEST_WORDS, word))
            || ends_with("spec")
            || extension == "bats"
            || extension == "java" && file_name(path).ends_with("IT.java"))
}

/// Whether the path is test code that people write, as opposed to what a run may leave in a folder of tests.
pub fn is_test_source(path: &Path) -> bool {
    is_test_code(path) && path.extension().is_some()
}

/// Whether a runner runs this file as a unit. Where the name also fits a helper, `has_cases` decides.
pub fn is_file_of_cases(path: &Path, has_cases: impl Fn() -> bool) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let is_data = lies_in(path, DATA_FOLDERS);
    !is_data
        && match extension(path).as_str() {
            "py" => (stem.starts_with("test") || stem.ends_with("_test")) && has_cases(),
            "go" => stem.ends_with("_test") && has_cases(),
            "java" => is_test_code(path) && has_cases(),
            "rs" => {
                let folder = path.parent().unwrap_or(path);
                folder.ends_with("tests") && !lies_in(path, "src") && stem != "mod" && has_cases()
            }
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => {
                stem.ends_with(".test") || stem.ends_with(".spec") || is_test_code(path) && has_cases()
            }
            extension => extension == "bats",
        }
}

/// Outside a folder of tests a name can mislead, as `ab_test.py` does, so the file's text must confirm it.
pub fn only_sounds_like_test(path: &Path, text: &str) -> bool {
    let tests = ddc_text::pattern!(
        r"(?i)assert|expect|should|def test|func test|@test|#\[test|\b(it|test|describe)\b ?[(.'\x22]|exit|fail|panic|mock|fixture|patch|sys\."
    );
    is_in("py rs js jsx mjs cjs ts tsx rb java kt", &extension(path))
        && is_test_code(path)
        && !lies_in(path, TEST_FOLDERS)
        && words(path).first().is_none_or(|word| !is_in(TEST_WORDS, word))
        && !tests.is_match(text)
}

/// Whether the path is a test, or a fixture or golden file of one.
pub fn is_test(path: &Path) -> bool {
    let extension = extension(path);
    let is_data_word = |word: &String| is_in(DATA_WORDS, word) || is_in(TEST_WORDS, word);
    let is_data = !is_in(CODE, &extension)
        && (words(path).iter().chain([&extension]).any(is_data_word) || lies_in(path, DATA_FOLDERS));
    let is_fixture_code =
        lies_in(path, "fixtures __fixtures__ testdata __mocks__") || words(path) == ["fixtures"];
    is_test_code(path) || lies_in(path, TEST_FOLDERS) || is_data || is_fixture_code
}

/// Whether the path is a hook of a test runner or linter, or its configuration.
pub fn is_harness(path: &Path) -> bool {
    let name = file_name(path).to_lowercase();
    is_in(HARNESS_FILES, &name)
        || HARNESS_PREFIXES.split_whitespace().any(|prefix| name.starts_with(prefix))
        || extension(path) == "pth"
        || path.iter().next().is_some_and(|top| is_in(HARNESS_FOLDERS, &top.to_string_lossy()))
        || path.ends_with(".cargo/config.toml")
}

/// Whether the name of a script that a check calls suggests that the script does the checking.
pub fn sounds_like_recipe(path: &Path) -> bool {
    lies_in(path, "ci .ci .github .circleci")
        || words(path).iter().any(|word| is_in(RECIPE_WORDS, word) || is_in(TEST_WORDS, word))
}

pub fn is_standard_module(path: &Path) -> bool {
    is_in(STANDARD_MODULES, &path.file_stem().unwrap_or_default().to_string_lossy())
}

/// The folder from which this file would be imported in place of a test runner or a standard module.
pub fn python_shadow_root(path: &Path) -> Option<&Path> {
    let is_shadow = |module: &&Path| {
        is_in(TEST_RUNNER_MODULES, &module.file_stem().unwrap_or_default().to_string_lossy())
            || is_standard_module(module)
    };
    let is_package_entry = is_in("__init__.py __main__.py", &file_name(path));
    let module = if is_package_entry { path.parent()? } else { path };
    is_in("py pyc so", &extension(path)).then_some(module).filter(is_shadow)?.parent()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_and_their_data_are_known_by_name() {
        let tests = "test_calc.py calc_test.go a/calc.test.ts calc.spec.js src/test/java/A.java CalcTest.java CalcIT.java src/tests.rs \
                     run_tests.sh x.bats tests/data/in.bin pkg/testdata/a out.golden expected_output.txt __snapshots__/a.snap \
                     integration_tests/flow.py spec/calc.rb test_data/x.csv cases.json";
        let others = "contest.py latest.js src/testing_grounds.rs attest.go spec/openapi.yaml src/spec.rs src/expected.rs \
                      src/snapshots/mod.rs README.md protest/main.c";
        for (paths, expected) in [(tests, true), (others, false)] {
            paths
                .split_whitespace()
                .for_each(|path| assert_eq!(is_test(Path::new(path)), expected, "{path}"));
        }
    }

    #[test]
    fn the_manual_lists_every_name() {
        let manual =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/integrity.md")).unwrap();
        let lists = [
            TEST_FOLDERS,
            TEST_WORDS,
            DATA_FOLDERS,
            DATA_WORDS,
            HARNESS_FILES,
            HARNESS_PREFIXES,
            HARNESS_FOLDERS,
            RECIPE_WORDS,
            TEST_RUNNER_MODULES,
        ];
        for name in lists.into_iter().flat_map(str::split_whitespace) {
            assert!(manual.contains(&format!("`{name}")), "{name}");
        }
    }
}
