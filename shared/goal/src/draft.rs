//! A goal as the operator gives it, in flags or in a file, and the checked form that can be created.

use std::io::Read;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use ddc_core::contract::{Contract, Outcome};
use ddc_core::goal::{Limits, Setup};
use ddc_core::model::{Effort, JudgeChoice, ModelRef};
use ddc_core::settings::Settings;
use ddc_core::{Error, Result, document};
use ddc_store::Home;
use ddc_workspace::Place;
use serde::Deserialize;
use serde_json::Value;
use serde_with::{OneOrMany, serde_as};

const LARGEST_FILE: u64 = 8 << 20;

// One definition serves the command line and the goal file, so the two cannot drift apart.
#[serde_as]
#[derive(Debug, Clone, Default, PartialEq, clap::Args, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Draft {
    /// What should be done: GOAL, or "GOAL || CRITERIA || outcome:SPEC"
    pub goal: Option<String>,

    /// Read the goal from a TOML or JSON file, or from stdin with -
    #[arg(short, long, value_name = "FILE", conflicts_with = "goal")]
    #[serde(skip)]
    pub file: Option<PathBuf>,

    /// An acceptance criterion; repeatable
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    #[serde_as(as = "OneOrMany<_>")]
    #[serde(alias = "criteria")]
    pub criterion: Vec<String>,

    /// A shell command that ddc runs and that must exit 0; repeatable
    #[arg(long, value_name = "CMD")]
    #[serde_as(as = "OneOrMany<_>")]
    #[serde(alias = "checks")]
    pub check: Vec<String>,

    /// What must be delivered: text, json:SCHEMA or files:GLOBS
    #[arg(long, value_name = "SPEC")]
    pub outcome: Option<Outcome>,

    /// Who works, as RUNTIME[:MODEL] [default: the settings, else an installed agent CLI]
    #[arg(long, value_name = "MODEL")]
    pub worker: Option<ModelRef>,

    /// How hard the worker thinks: low, medium, high, xhigh or max
    #[arg(long)]
    pub effort: Option<Effort>,

    /// Take settings and SOUL.md from agents/NAME in ddc's home
    #[arg(long, value_name = "NAME")]
    pub agent: Option<String>,

    /// Who judges: RUNTIME[:MODEL], or checks [default: the settings, else the worker's model]
    #[arg(long, value_name = "MODEL")]
    pub judge: Option<JudgeChoice>,

    /// Pause after this many rounds [default: 3, or 5 for a hard goal]
    #[arg(long, value_name = "N")]
    pub max_rounds: Option<NonZeroU32>,

    /// Pause after this long, such as 90s, 20m or 2h [default: 24h]
    #[arg(long, value_name = "DUR")]
    pub timeout: Option<TimeCap>,

    /// Work in this folder [default: the current one]
    #[arg(short = 'C', long, value_name = "DIR")]
    #[serde(alias = "directory")]
    pub dir: Option<PathBuf>,

    /// A label to find the goal by; repeatable
    #[arg(long)]
    #[serde_as(as = "OneOrMany<_>")]
    #[serde(alias = "tags")]
    pub tag: Vec<String>,
}

/// A goal that has passed every check that needs no model, and is not yet stored.
pub struct Plan {
    pub contract: Contract,
    pub setup: Setup,
    pub limits: Limits,
    pub settings: Settings,
}

impl Draft {
    /// Creates nothing, so that bad input leaves no trace.
    pub fn plan(self, home: &Home) -> Result<Plan> {
        let inline = Contract::from_inline(self.goal.as_deref().unwrap_or_default())?;
        if inline.outcome != Outcome::Text && self.outcome.is_some() {
            return Err(Error::input("the outcome is given twice")
                .hint("keep either `outcome:` in the goal or --outcome"));
        }
        let base = match &self.file {
            Some(file) => Self::read(file).map_err(|error| error.within(file.display()))?,
            None => Self {
                goal: Some(inline.goal),
                criterion: inline.criteria,
                outcome: Some(inline.outcome),
                ..Self::default()
            },
        };
        let contract = Contract {
            goal: base.goal.unwrap_or_default(),
            criteria: [base.criterion, self.criterion].concat(),
            checks: [base.check, self.check].concat(),
            outcome: self.outcome.or(base.outcome).unwrap_or_default(),
        }
        .validated()?;
        ddc_judge::outcome::validate(&contract.outcome)?;

        let Place { root, dir } = Place::around(self.dir.or(base.dir).as_deref().unwrap_or(Path::new(".")))?;
        let setup = Setup {
            root,
            dir,
            agent: self.agent.or(base.agent),
            worker: self.worker.or(base.worker),
            effort: self.effort.or(base.effort),
            judge: self.judge.or(base.judge),
            tags: [base.tag, self.tag].concat(),
            unmasked_contract: None,
        };
        if setup.judge == Some(JudgeChoice::Checks) && contract.checks.is_empty() {
            return Err(Error::input("`--judge checks` has no check to go by")
                .hint("add --check CMD, or name a model as the judge"));
        }
        let settings = home.settings(setup.agent.as_deref())?;
        let limits = Limits {
            rounds: self
                .max_rounds
                .or(base.max_rounds)
                .unwrap_or(settings.goal_loop.round_cap(contract.difficulty())),
            time: self.timeout.or(base.timeout).map_or(settings.goal_loop.wall_clock_hours.0, |cap| cap.0),
        };
        Ok(Plan { contract, setup, limits, settings })
    }

    fn read(file: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let source: std::io::Result<Box<dyn Read>> = if file == "-" {
            Ok(Box::new(std::io::stdin()))
        } else {
            std::fs::File::open(file).map(|file| Box::new(file) as _)
        };
        let read = source.and_then(|source| source.take(LARGEST_FILE + 1).read_to_end(&mut bytes));
        if read.map_err(|error| Error::input(error).hint("give --file a TOML or JSON file"))? as u64
            > LARGEST_FILE
        {
            return Err(Error::input("a goal file may not be over 8 MiB")
                .hint("name large material in the goal instead"));
        }
        let text = document::decode(&bytes);
        let given: serde_json::Map<String, Value> = if text.trim_start().starts_with('{') {
            serde_json::from_str(&text)
                .map_err(|error| Error::input(format!("it is not valid JSON: {error}")))?
        } else {
            document::typed(document::parse_toml(&text)?)?
        };
        let mut keys = serde_json::Map::new();
        for (key, value) in given {
            let spelled = if key == "C" { "dir".to_owned() } else { key.to_lowercase().replace('_', "-") };
            if keys.insert(spelled, value).is_some() {
                return Err(
                    Error::input(format!("`{key}` is given twice, in different spellings")).hint("keep one")
                );
            }
        }
        document::typed(Value::Object(keys))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct TimeCap(Duration);

impl FromStr for TimeCap {
    type Err = Error;

    /// A bare number is seconds.
    fn from_str(text: &str) -> Result<Self> {
        let with_unit =
            text.trim().to_lowercase() + if text.trim().parse::<f64>().is_ok() { "s" } else { "" };
        let days = jiff::SpanRelativeTo::days_are_24_hours();
        let duration = with_unit
            .parse::<jiff::Span>()
            .and_then(|span| span.to_duration(days))
            .and_then(Duration::try_from);
        duration.ok().filter(|duration| !duration.is_zero()).map(Self).ok_or_else(|| {
            Error::input(format!("`{text}` is not a length of time"))
                .hint("write, for example, 90s, 20m, 1h30m or 2d")
        })
    }
}

impl TryFrom<Value> for TimeCap {
    type Error = Error;

    fn try_from(value: Value) -> Result<Self> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}
