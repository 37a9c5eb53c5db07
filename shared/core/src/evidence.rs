//! What ddc observes for itself: snapshots, changed files, check results and tool calls.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use sha2::{Digest as _, Sha256};

/// A SHA-256 hash. Snapshots and their files are named by one.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Digest(
    #[serde(with = "hex")]
    #[schemars(with = "String")]
    pub [u8; 32],
);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    pub fn hex(&self) -> [u8; 64] {
        let mut digits = [0; 64];
        hex::encode_to_slice(self.0, &mut digits).expect("there are two digits for each byte");
        digits
    }

    pub fn of_stream(mut stream: impl std::io::BufRead) -> std::io::Result<Self> {
        let mut hasher = Sha256::new();
        while let piece @ [_, ..] = stream.fill_buf()? {
            hasher.update(piece);
            let length = piece.len();
            stream.consume(length);
        }
        Ok(Self(hasher.finalize().into()))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(str::from_utf8(&self.hex()).map_err(|_| fmt::Error)?)
    }
}

impl std::str::FromStr for Digest {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(text.trim()).map(Self).map_err(|_| "expected 64 hex digits")
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
    Renamed,
}

/// A changed file, by its path from the root of the workspace.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub path: String,
    pub change: ChangeKind,
    /// The former path of a renamed file.
    pub from: Option<String>,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let paths: Vec<&str> = self.from.iter().chain([&self.path]).map(String::as_str).collect();
        write!(f, "{:<8} {}", self.change, paths.join(" -> ").replace('\n', "\\n"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExitStatus {
    TimedOut,
    /// A death by signal is 128 plus the signal's number, as in a shell.
    #[serde(untagged)]
    Code(i32),
}

impl ExitStatus {
    pub const SUCCESS: Self = Self::Code(0);
    /// What a shell answers for a command that it cannot find.
    pub const NOT_FOUND: Self = Self::Code(127);
}

impl fmt::Display for ExitStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with {code}"),
            Self::TimedOut => f.write_str("timed out"),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TestCounts {
    pub passed: u64,
    pub failed: u64,
    #[serde(default)]
    pub skipped: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckResult {
    pub command: String,
    pub exit: ExitStatus,
    /// An excerpt of stdout and stderr together.
    #[serde(default)]
    pub output: String,
    /// Stands for the whole output less timings and temporary paths; absent when the check was silent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestCounts>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
    /// Set where the results of its tests overrule its exit code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pass: Option<bool>,
}

impl CheckResult {
    /// In the output, this comes before the name of each test that failed.
    pub const FAILED: &str = "FAILED ";

    pub fn passed(&self) -> bool {
        self.pass.unwrap_or(self.exit == ExitStatus::SUCCESS)
    }

    /// The result in one line: how many tests failed and the first of them, or else both ends of the output.
    pub fn gist(&self, limit: usize) -> String {
        let Some(TestCounts { passed, failed, .. }) =
            self.tests.filter(|tests| tests.failed > 0 && !self.hidden)
        else {
            return ddc_text::both_ends(&self.to_string(), limit);
        };
        let first = self.output.lines().next().filter(|line| line.starts_with(Self::FAILED));
        let (command, first) = (ddc_text::one_line(&self.command, 40), first.map(|line| format!(": {line}")));
        let tests = ddc_text::count((passed + failed) as usize, "test");
        ddc_text::one_line(
            &format!("The check `{command}` failed {failed} of {tests}{}", first.unwrap_or_default()),
            limit,
        )
    }

    /// The words for this check in a message. They give nothing of a hidden check away.
    pub fn name(&self) -> String {
        if self.hidden { "a hidden check".into() } else { format!("the check `{}`", self.command) }
    }

    /// A copy that is safe to show: of a hidden check it keeps only the exit.
    pub fn redacted_if_hidden(&self) -> Self {
        if self.hidden {
            Self { command: String::new(), output: String::new(), fingerprint: None, tests: None, ..*self }
        } else {
            self.clone()
        }
    }
}

/// The worker may be shown this text, so it says nothing of a hidden check but its result.
impl fmt::Display for CheckResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.hidden {
            return write!(f, "A hidden check {}.", if self.passed() { "passed" } else { "failed" });
        }
        write!(f, "The check `{}` {}", self.command, self.exit)?;
        if self.pass == Some(false) {
            f.write_str(", but its tests do not pass")?;
        }
        if self.output.is_empty() { Ok(()) } else { write!(f, ":\n{}", self.output) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ToolStatus {
    Ok,
    /// A command whose exit the runtime does not tell.
    Ran,
    Failed,
    Denied,
    /// The agent's turn ended before the call did, so it may have done part of its work.
    Unfinished,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    pub tool: String,
    /// The command or path where the tool has one, else its arguments as JSON.
    pub input: String,
    pub output: String,
    pub status: ToolStatus,
    /// The team member that made the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub member_id: Option<String>,
}

impl ToolCall {
    pub fn new(tool: &str, input: &str, output: &str, status: ToolStatus) -> Self {
        let (input, output) = (ddc_text::excerpt(input, 4_096), ddc_text::excerpt(output, 2_000));
        Self { tool: ddc_text::one_line(tool, 100), input, output, status, member_id: None }
    }

    pub fn ended(&self, output: &str, status: ToolStatus) -> Self {
        Self::new(&self.tool, &self.input, output, status)
    }

    pub fn summary(&self) -> String {
        format!("{}: {}", self.tool, ddc_text::one_line(&self.input, 120))
    }

    pub fn is_command(&self) -> bool {
        ["bash", "shell"].iter().any(|name| self.tool.eq_ignore_ascii_case(name))
    }

    pub fn writes_file(&self) -> bool {
        ["write", "edit", "apply_patch"].iter().any(|name| self.tool.eq_ignore_ascii_case(name))
    }

    /// A command whose exit the runtime does not report counts as a success.
    pub fn succeeded(&self) -> bool {
        matches!(self.status, ToolStatus::Ok | ToolStatus::Ran)
    }
}
