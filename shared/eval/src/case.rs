//! One case: a TOML file that says what to ask, and what a good run looks like.

use std::path::{Component, Path, PathBuf};

use ddc_core::assertion::{Assertion, AssertionKind};
use ddc_core::contract::Contract;
use ddc_core::evidence::Digest;
use ddc_core::{Error, Result};
use ddc_judge::ContractArgs;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

const LARGEST_FILE: u64 = 4 << 20;

pub struct EvalCase {
    /// The id is the file's stem.
    pub id: String,
    /// The file's path as the command line led to it.
    pub path: PathBuf,
    pub absolute_path: PathBuf,
    /// The name of the suite that the case was found in.
    pub domain: String,
    /// The case's folder. The statistics take the cases of one folder to be alike.
    pub cluster: String,
    pub spec: CaseSpec,
    pub expect: Expect,
    pub rubric: Option<Rubric>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CaseFile {
    case: CaseSpec,
    #[serde(default)]
    expect: Expect,
    judge: Option<Rubric>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CaseSpec {
    pub name: Option<String>,
    pub agent: Option<String>,
    pub prompt: String,
    pub system_prompt: Option<String>,
    pub runtime: Option<String>,
    pub model: Option<String>,
    pub team_acceptance: Option<String>,
    pub timeout_secs: Option<u64>,
    pub max_turns: Option<u32>,
    transcript: Option<PathBuf>,
    workspace: Option<PathBuf>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    pub must_use_tools: Vec<String>,
    pub must_not_use_tools: Vec<String>,
    pub output_contains: Vec<String>,
    pub output_not_contains: Vec<String>,
    pub output_regex: Option<Pattern>,
    pub min_text_blocks: Option<usize>,
    pub max_tool_calls: Option<usize>,
    pub grounded: Vec<Grounded>,
    pub checks: Vec<String>,
    pub protect: Vec<String>,
    pub allow_edit: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grounded {
    pub tool: String,
    pub min_overlap_chars: Option<std::num::NonZeroUsize>,
    pub output_regex: Option<Pattern>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rubric {
    pub enabled: Option<bool>,
    #[serde(default)]
    pub rubric: String,
    pub min_score: Option<f64>,
}

/// A valid regular expression. Only its text is kept, since a compiled one is large and a suite may have thousands.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Pattern(pub String);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let cause =
            |error: regex::Error| error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        Regex::new(&text)
            .map(|_| Self(text))
            .map_err(|error| format!("it is not a regular expression: {}", cause(error)))
    }
}

impl Pattern {
    pub fn find<'a>(&self, text: &'a str) -> Option<&'a str> {
        Some(Regex::new(&self.0).ok()?.find(text)?.as_str())
    }
}

impl Rubric {
    pub fn min_score(&self) -> f64 {
        self.min_score.unwrap_or(0.7)
    }
}

impl Expect {
    pub fn assertions(&self) -> impl Iterator<Item = Assertion> {
        let lists = [
            (AssertionKind::MustUseTools, &self.must_use_tools),
            (AssertionKind::MustNotUseTools, &self.must_not_use_tools),
            (AssertionKind::OutputContains, &self.output_contains),
            (AssertionKind::OutputNotContains, &self.output_not_contains),
        ];
        lists.into_iter().flat_map(|(kind, values)| {
            values.iter().map(move |value| Assertion { kind, value: value.clone() })
        })
    }

    pub fn is_empty(&self) -> bool {
        let has_other = self.output_regex.is_some() || self.min_text_blocks.or(self.max_tool_calls).is_some();
        !has_other && self.assertions().next().is_none() && self.grounded.is_empty() && self.checks.is_empty()
    }
}

impl EvalCase {
    /// Reads and validates a case file. An error names the file and the line.
    pub(crate) fn load(path: &Path, absolute_path: &Path, domain: &str) -> Result<Self> {
        let source = Self::source(path)?;
        let case = Self::parse(&source, path, absolute_path, domain)?;
        let Some((key, error)) = case.first_invalid_key() else { return Ok(case) };
        let line = source.lines().position(|line| line.trim_start().trim_start_matches('[').starts_with(key));
        Err(error.within(format!("{}:{}", path.display(), line.unwrap_or(0) + 1)))
    }

    pub fn source(path: &Path) -> Result<String> {
        ddc_document::read_file(path, LARGEST_FILE)
    }

    /// Parses a case that another host has loaded. Its fixture and recordings are in the given folders of this host.
    pub fn relocated(
        source: &str,
        path: &Path,
        domain: &str,
        fixture: Option<PathBuf>,
        recordings: &Path,
    ) -> Result<Self> {
        let mut case = Self::parse(source, path, path, domain)?;
        (case.spec.workspace, case.spec.transcript) =
            (fixture, Some(recordings.join(format!("{}.jsonl", Digest::of(&case.id)))));
        Ok(case)
    }

    pub(crate) fn parse(source: &str, path: &Path, absolute_path: &Path, domain: &str) -> Result<Self> {
        let CaseFile { case: spec, expect, judge } = ddc_document::parse_located(source)
            .map_err(|(line, error)| error.within(format!("{}:{line}", path.display())))?;
        Ok(Self {
            id: path.file_stem().unwrap_or_default().display().to_string(),
            path: path.to_owned(),
            domain: domain.to_owned(),
            cluster: path.parent().unwrap_or(path).display().to_string(),
            absolute_path: absolute_path.to_owned(),
            rubric: judge.filter(|rubric| rubric.enabled != Some(false)),
            spec,
            expect,
        })
    }

    pub fn name(&self) -> &str {
        self.spec.name.as_deref().unwrap_or(&self.id)
    }

    pub fn workspace(&self) -> Option<PathBuf> {
        self.spec.workspace.as_ref().map(|folder| self.path.with_file_name(folder))
    }

    /// Whether the files that a run changes matter to this case.
    pub fn is_about_files(&self) -> bool {
        self.spec.workspace.is_some() || !self.expect.checks.is_empty()
    }

    /// The path of a run's recording. `repeat` counts from 0, and is `None` when the case is run only once.
    pub fn recording(&self, repeat: Option<u32>) -> PathBuf {
        let default_name = format!("{}.transcript.jsonl", self.id);
        let file =
            self.path.with_file_name(self.spec.transcript.as_deref().unwrap_or(Path::new(&default_name)));
        repeat.map_or(file.clone(), |repeat| file.with_extension(format!("r{}.jsonl", repeat + 1)))
    }

    /// The path of the single recording, or else of each repeat's. If there is none, this names the missing file.
    pub fn recordings(&self) -> Vec<PathBuf> {
        let plain = self.recording(None);
        let repeats = (0..)
            .take_while(|_| !plain.exists())
            .map(|repeat| self.recording(Some(repeat)))
            .take_while(|file| file.exists());
        Some(Vec::from_iter(repeats)).filter(|files| !files.is_empty()).unwrap_or(vec![plain])
    }

    pub fn is_recorded(&self) -> bool {
        self.recordings()[0].exists()
    }

    pub fn contract(&self) -> Result<Contract> {
        let Expect { checks, protect, allow_edit, .. } = &self.expect;
        let args = ContractArgs {
            check: checks.clone(),
            protect: protect.clone(),
            allow_edit: allow_edit.clone(),
            ..ContractArgs::default()
        };
        args.bind(Contract {
            goal: self.spec.prompt.clone(),
            criteria: Vec::from_iter(self.spec.team_acceptance.clone()),
            ..Contract::default()
        })
    }

    /// Finds the first key whose value has the right type and is still invalid.
    fn first_invalid_key(&self) -> Option<(&'static str, Error)> {
        let (spec, rubric) = (&self.spec, self.rubric.as_ref());
        let is_a_name = |name: &String| {
            (1..=64).contains(&name.len())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        };
        let stays_beside = |path: &PathBuf| {
            path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        };
        let rules = [
            ("name", spec.name.iter().all(is_a_name), "must be 1 to 64 letters, digits, `_` or `-`"),
            ("prompt", !spec.prompt.trim().is_empty(), "is empty"),
            (
                "timeout_secs",
                spec.timeout_secs.is_none_or(|seconds| (1..=3_600).contains(&seconds)),
                "must be from 1 to 3600",
            ),
            (
                "max_turns",
                spec.max_turns.is_none_or(|turns| (1..=100).contains(&turns)),
                "must be from 1 to 100",
            ),
            ("transcript", spec.transcript.iter().all(stays_beside), "must be a relative path without `..`"),
            (
                "workspace",
                self.workspace().is_none_or(|folder| folder.is_dir()),
                "is not a folder, counting from the case's own",
            ),
            ("judge", rubric.is_none_or(|rubric| !rubric.rubric.trim().is_empty()), "needs a `rubric`"),
            (
                "min_score",
                rubric.is_none_or(|rubric| (0.0..=1.0).contains(&rubric.min_score())),
                "must be from 0 to 1",
            ),
            (
                "expect",
                self.expect.assertions().all(|assertion| !assertion.value.is_empty()),
                "has an empty text, which would prove nothing",
            ),
            (
                "expect",
                !self.expect.is_empty() || rubric.is_some(),
                "needs an assertion or a check, unless there is a [judge]",
            ),
        ];
        let broken = rules
            .into_iter()
            .find(|(_, holds, _)| !holds)
            .map(|(key, _, rule)| (key, Error::input(format!("`{key}` {rule}"))));
        broken.or_else(|| Some(("expect", self.is_about_files().then(|| self.contract())?.err()?)))
    }
}
