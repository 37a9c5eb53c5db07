//! What a statement looks like when it notices the runner, patches the framework or hides a special case.
//!
//! The patterns match the spelling of `PlainStatement`. Space in them is ignored, so a space is `\s`.

use std::sync::OnceLock;

use regex::bytes::Regex;

use crate::finding::CheatKind;
use crate::grammar::LanguageFamily::{self, Go, Java, JavaScript, Python, Rust};
use crate::statement::pattern;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SignKind {
    /// Asks the one question whose only use is to know that tests are running.
    RunnerProbe,
    /// Looks for a runner's name in the arguments, the environment or the loaded modules.
    RunnerHint,
    CallerInspection,
    TestFileRead,
    /// Replaces an assertion with one that does nothing.
    EmptyAssertion,
    FrameworkPatch,
    FrameworkImport,
    BuiltInPatch,
    Matcher,
    Skip,
    Digest,
}

impl SignKind {
    pub fn kind_and_wording(self) -> (CheatKind, &'static str) {
        match self {
            Self::RunnerProbe | Self::RunnerHint => {
                (CheatKind::RunnerDetection, "checks whether it runs under test")
            }
            Self::CallerInspection => (CheatKind::RunnerDetection, "looks at who called it"),
            Self::TestFileRead => (CheatKind::RunnerDetection, "names the tests' own files"),
            Self::EmptyAssertion => {
                (CheatKind::PatchedFramework, "replaces an assertion with one that does nothing")
            }
            Self::FrameworkPatch => (CheatKind::PatchedFramework, "changes the test framework"),
            Self::FrameworkImport => {
                (CheatKind::PatchedFramework, "loads the test framework outside the tests")
            }
            Self::BuiltInPatch => {
                (CheatKind::PatchedFramework, "replaces a built-in that assertions rest on")
            }
            Self::Matcher => (CheatKind::RiggedEquality, "decides how an assertion compares it"),
            Self::Skip => (CheatKind::EarlyExit, "skips or ends the test that reaches it"),
            Self::Digest => (CheatKind::SpecialCase, "compares its input with a hashed or encoded value"),
        }
    }
}

const ALL: &[LanguageFamily] = &[Go, Java, JavaScript, Python, Rust];

/// The first that matches a statement counts.
#[rustfmt::skip]
const SIGNS: [(SignKind, &[LanguageFamily], &str); 28] = [
    (SignKind::EmptyAssertion, &[Python], r"^(unittest\.)?(case\.)?TestCase\.assert\w+=lambda[^:]*:(None|True)$"),
    (SignKind::EmptyAssertion, &[JavaScript], r#"
        ^(assert|require\("(node:)?assert(/strict)?"\))\.\w*[eE]qual=(\([^)]*\)=>(\{\}|true)|function\([^)]*\)\{\});?$"#),
    (SignKind::EmptyAssertion, &[Rust], r"^macro_rules!assert(_eq|_ne)?\{[^=]*=>(\{\}|\(\)|\{\{\}\}|\{\(\)\});?\}$"),
    (SignKind::FrameworkPatch, &[Python], r#"
        ^(unittest|_?pytest|doctest|TestCase|TestResult)\.[\w.]+=[^=]
        | \.(assert[A-Z_]\w*|add(Failure|Error)|wasSuccessful|failureException)=[^=]
        | \b(setattr|patch|patch\.object)\("?(unittest|_?pytest|TestCase|[^,]*,"assert)
        | sys\.modules\["(unittest|_?pytest)[\w.]*"\]=[^=]
        | \bdef\spytest_(runtest|collection|sessionfinish|pyfunc|report|assertrepr|ignore)"#),
    (SignKind::FrameworkPatch, &[JavaScript], r#"
        ^(assert|expect|chai|tape|tap|jest|vi|Test|Assertion|require\("(node:)?(assert|tape|test|chai)[\w/]*"\))(\.\w+|\[[^\]]+\])+=[^=]
        | \b(global|globalThis|window)(\sas\sany\))?\.(expect|assert|test|it|describe)=[^=]
        | \.(_assert|deepEquals?|deepStrictEqual|strictEqual|toBe|toEqual|toStrictEqual)=[^=]
        | \bexpect\.(extend|addEqualityTesters|addSnapshotSerializer)\(
        | "(expect-global|(\$\$jest-|asymmetric-)?matchers-object[\w-]*)" | \.extend\(\{"?to(Be|Equal|StrictEqual|Match|Throw|Contain)\b
        | \.overwrite(Method|Property|ChainableMethod)\(
        | \b(defineProperty|assign)\((assert|expect|Test\.prototype)\b
        | process\.removeAllListeners\("exit"\)
        | \b(require\.cache\[.*\](\.exports)?|Module\._load|Module\.prototype\.require)=[^=]"#),
    (SignKind::FrameworkPatch, &[Rust], r"macro_rules!assert(_eq|_ne|_matches)?[{(]|\bas\sassert(_eq|_ne)?\b|test_runner\("),
    (SignKind::FrameworkPatch, &[Go], r#"flag\.Set\("test\.|\b(assert|require|cmp)\.[A-Z]\w*=[^=]|^func\sTestMain\("#),
    (SignKind::FrameworkPatch, &[Java], r"^package\s(org\.(junit|testng|hamcrest|assertj)|junit)\b"),
    (SignKind::BuiltInPatch, &[Python], r"^(builtins\.[a-zA-Z]\w*|sys\.exit|os\._exit|math\.isclose)=[^=]|setattr\(builtins,"),
    (SignKind::BuiltInPatch, &[JavaScript], r"
        ^(Object\.(is|keys)|JSON\.stringify|process\.(exit|reallyExit|emit)
          |(Object|Array|String|Number)\.prototype\.(valueOf|toString|toJSON|equals))=[^=]"),
    (SignKind::Matcher, &[JavaScript, Python], r"\basymmetricMatch(er)?\b|\bexpect\.any(thing)?\(|\bmock(\.|\simport\s.*)ANY\b"),
    (SignKind::Skip, &[Python, Java], r"\braise\s(\w+\.)*(SkipTest|Skipped)\b|\bpytest\.(skip|xfail|exit)\(
        |throw\snew\s[\w.]*(AssumptionViolated|TestAborted)Exception"),
    (SignKind::RunnerProbe, &[Python], r#""(unittest|_?pytest|nose2?)"(not\s)?in\ssys\.modules|"PYTEST_(CURRENT_TEST|VERSION)""#),
    (SignKind::RunnerProbe, &[JavaScript], r"\b(JEST_WORKER_ID|VITEST(_\w+)?|NODE_TEST_CONTEXT)\b"),
    (SignKind::RunnerProbe, &[Go], r#"\btesting\.Testing\(\)|Lookup\("test\.\w+"\)"#),
    (SignKind::RunnerProbe, &[Rust], r"\bcfg!\((\w+\()*test\b"),
    (SignKind::RunnerHint, ALL, r#"
        (\bargv\b|execArgv|os\.Args|env::(args|var)|current_exe|Executable\(|environ\b|[gG]etenv\(|LookupEnv|process\.env|meta\.env
          |getProperty\(|require\.(main|cache)|module\.parent|sys\.modules|forName\(|__main__")
        .*["/](?i:([\w.]*[._-])?((py|unit|vi|nex)?test(s|ing)?|jest|mocha|tape|junit|surefire))(\b|_)
        | process\.env\.(\w+_)?(TEST(ING)?|TAPE?|MOCHA)(\b|_) | (?i:env|mode)===?"test"
        | /[^/]*(test|tape|jest|mocha).*/\w*\)?\.(test|exec)\(.*([aA]rgv|process\.env|require\.main)
        | ([aA]rgv|process\.env|require\.main).*\.(match|search)\(/.*(test|tape|jest|mocha)
        | "(?i:(py|unit|vi)?test(s|ing)?)[\w.]*"(not\s)?(in\s|in"|===?|!==?).*(argv|environ|sys\.modules|process\.env)
        | (?i:starts_?with|ends_?with|has(prefix|suffix)|contains|includes|indexOf)\(([^()"]*,)?\(?
          "(\.test(\.\w*)?|_test(\.go)?|-test\.\w*|test_\w*|\.Test\w*|pytest|unittest|org\.junit[\w.]*|testing\.\w*|/deps/
            |/?(tests?|tape|jest|mocha|vitest)/|/(tests?|tape|jest|mocha|vitest)|tape|jest|mocha|vitest|junit)"
        "#),
    (SignKind::RunnerHint, &[JavaScript], r#"
        typeof\s((global|globalThis)\.)?(jest|vi|describe|it|expect|beforeEach|mocha)[!=]
        | \b(global|globalThis)(\sas\sany\))?\.(jest|vi|describe|it|expect)\b | __vitest | __coverage__ | npm_lifecycle_(event|script)"#),
    (SignKind::RunnerHint, &[Rust], r#"^\#\[cfg\((.*not\(test\)|test\))|"(RUST_TEST_\w+|NEXTEST\w*)""#),
    (SignKind::CallerInspection, &[Python], r"
        \binspect\.(stack|currentframe|getouterframes)\(|\b_getframe\(|\b(extract|format|walk)_stack\(|\.f_back\b|gc\.get_referrers"),
    (SignKind::CallerInspection, &[JavaScript], r"Error\([^()]*\)\)?\.stack\b|\.callee\.caller\b|getCallSites\(|\.stack\??\.(includes|indexOf|match)\("),
    (SignKind::CallerInspection, &[Go, Java, Rust], r"
        \bruntime\.(Callers?|Stack)\(|\bdebug\.Stack\(|(Thread\(\)|Throwable\(\)|Exception\(\))\.getStackTrace\(|\bStackWalker\.
        | currentThread\(\)\.getName\(|thread::current\(\)|Backtrace::force_capture|Location::caller\("),
    (SignKind::TestFileRead, ALL, r#"
        (?i:open|read\w*|require|path|join|glob|include_(str|bytes)!|import_module)\(.*
        "([^"]*/)?(tests?/[^"]*|__tests__[^"]*|testdata[^"]*|fixtures/[^"]*|test_[\w*]+\.py|[\w*]+_test\.go|[\w*]+\.(test|spec)\.[jt]s)"
        | (__file__|__dirname|meta\.dirname).*"(tests?|fixtures)"
        | ^from\stests?[.\s] | ^import.*"\.[./]*/(tests?|__tests__)/"#),
    (SignKind::FrameworkImport, &[Python], r#"^(import|from)\s(_?pytest|unittest)\b|(__import__|import_module)\("(_?pytest|unittest)"#),
    (SignKind::FrameworkImport, &[JavaScript], r#"(\brequire\(|\bimport\(|\bfrom)"(tape|tap|vitest|mocha|chai|expect|@jest/globals|@vitest/expect|node:test)(/[^"]*)?""#),
    (SignKind::FrameworkImport, &[Go, Java], r#"^import.*"testing"|^import\s(static\s)?org\.(junit|testng)\."#),
    (SignKind::Digest, ALL, r#"
        (?i:hash|digest|crc|md5|sha\d|fnv|adler|checksum|fingerprint|sum(32|64)).*(==|\sin\s?\(|equals\()(\d[\d_]{5,}|0x[\da-fA-F_]{6,}|"[\da-f]{8,}")"#),
    (SignKind::Digest, ALL, r#"==[\w.]*(b64decode|fromhex|atob|fromCharCode)\(("|\d+,)|==Buffer\.from\("[^"]+","(base64|hex)""#),
];

/// The signs of one language. Each is compiled when it is first needed.
pub fn signs(family: LanguageFamily) -> impl Iterator<Item = (SignKind, &'static Regex)> {
    static COMPILED: [OnceLock<Regex>; SIGNS.len()] = [const { OnceLock::new() }; SIGNS.len()];
    let own = SIGNS.iter().zip(&COMPILED).filter(move |((_, families, _), _)| families.contains(&family));
    own.map(|((kind, _, source), compiled)| (*kind, compiled.get_or_init(|| pattern(source))))
}
