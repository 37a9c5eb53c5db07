//! What a goal asks for. A contract is frozen when the goal is created, and every verdict reads it.

mod outcome;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

pub use outcome::{OutcomeSpec, strip_label};

/// Criteria past this number are folded into the last, so that a judge's reply stays bounded.
const MOST_CRITERIA: usize = 20;
const SIZE_LIMIT: usize = 4 << 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Contract {
    pub goal: String,
    pub criteria: Vec<String>,
    pub checks: Vec<String>,
    /// Checks of which the worker learns only that one failed.
    pub hidden_checks: Vec<String>,
    pub outcome: OutcomeSpec,
    /// Globs of files that must not change.
    pub protect: Vec<String>,
    /// Globs of tests that may change.
    pub allow_edit: Vec<String>,
    /// Prepares a fresh view for the checks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
    /// Where ddc found the check, if nobody gave one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check_source: Option<String>,
    /// Tests that failed before the work may go on failing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub known_failures: bool,
    /// The work is accepted only if a test or a check fails without it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub prove: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Criterion {
    /// `C1`, `C2` and so on: the only name for it that a model has to repeat.
    pub id: String,
    pub text: String,
}

/// Sets both the depth of the panel and the cap on rounds, so that the two always agree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Difficulty {
    Simple,
    Hard,
}

impl Contract {
    /// Tidies the contract and refuses one that could not be judged.
    pub fn validated(mut self) -> Result<Self> {
        self.goal = self.goal.trim().to_owned();
        if self.goal.is_empty() {
            return Err(Error::input("the goal is empty")
                .hint(r#"say what should be done, such as "Fix the date parser" --check "cargo test""#));
        }
        if self.all_checks().any(|check| check.trim().is_empty() || check.contains('\0')) {
            return Err(Error::input("a check is empty or is not text, so it would prove nothing")
                .hint(r#"give a command, such as --check "cargo test""#));
        }
        if self.setup.as_ref().is_some_and(|setup| setup.trim().is_empty() || setup.contains('\0')) {
            return Err(Error::input("the setup is empty or is not text")
                .hint(r#"give a command, such as --setup "npm ci""#));
        }
        self.criteria = Self::criteria_in(&self.criteria.join("\n"));
        if self.goal.len() + self.criteria.iter().map(String::len).sum::<usize>() > SIZE_LIMIT {
            return Err(Error::input("the goal and its criteria are over 4 MiB")
                .hint("put the material in a file in the workspace, and name that file in the goal"));
        }
        Ok(self)
    }

    pub fn masked(&self) -> serde_json::Result<Self> {
        // A schema is masked as JSON, so that it stays one.
        let outcome = match &self.outcome {
            OutcomeSpec::Json(schema) => OutcomeSpec::Json(ddc_redact::masked_json(schema)),
            other => ddc_redact::masked(other)?,
        };
        Ok(Self { outcome, ..ddc_redact::masked(&Self { outcome: OutcomeSpec::Text, ..self.clone() })? })
    }

    /// Adds the checks that it does not have yet.
    pub fn add_checks(&mut self, checks: Vec<String>, hidden_checks: Vec<String>) {
        for (own, more) in [(&mut self.checks, checks), (&mut self.hidden_checks, hidden_checks)] {
            more.into_iter().for_each(|check| own.extend((!own.contains(&check)).then_some(check)));
        }
    }

    /// The visible checks, then the hidden ones.
    pub fn all_checks(&self) -> impl Iterator<Item = &String> {
        self.checks.iter().chain(&self.hidden_checks)
    }

    /// Reads one criterion from each line that is not empty, without its bullet.
    pub fn criteria_in(text: &str) -> Vec<String> {
        text.lines().filter_map(list_item).collect()
    }

    /// The criteria as they are judged. Where none were given, the goal itself is the only one.
    pub fn numbered_criteria(&self) -> Vec<Criterion> {
        let mut texts = self.criteria.clone();
        if texts.is_empty() {
            texts.push("The goal is achieved as stated.".to_owned());
        } else if texts.len() > MOST_CRITERIA {
            let rest = texts.split_off(MOST_CRITERIA - 1);
            texts.push(format!("All {} of these: {}", rest.len(), rest.join("; ")));
        }
        texts
            .into_iter()
            .zip(1..)
            .map(|(text, number)| Criterion { id: format!("C{number}"), text })
            .collect()
    }

    pub fn difficulty(&self) -> Difficulty {
        const HARD_TOKENS: f64 = 59.0;
        const HARD_WORDS: &str = "multi-step research compare comparison deploy migrat analy refactor integrat \
                                  investigat 多步 研究 比較 比较 部署 遷移 迁移 分析 重構 重构 整合 調查 调查 評估 评估";
        let text = format!("{}\n{}", self.goal, self.criteria.join("\n")).trim().to_lowercase();
        let tokens: f64 = text.chars().map(|character| if character > '\u{2E80}' { 1.5 } else { 0.25 }).sum();
        if tokens > HARD_TOKENS || HARD_WORDS.split(' ').any(|word| text.contains(word)) {
            Difficulty::Hard
        } else {
            Difficulty::Simple
        }
    }
}

fn list_item(line: &str) -> Option<String> {
    let line = line.trim();
    let item = ["- ", "* ", "• "].iter().find_map(|bullet| line.strip_prefix(bullet)).unwrap_or(line);
    (!item.is_empty()).then(|| item.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contract(goal: &str, criteria: &[&str]) -> Contract {
        let criteria = criteria.iter().map(ToString::to_string).collect();
        Contract { goal: goal.into(), criteria, ..Default::default() }.validated().unwrap()
    }

    #[test]
    fn each_line_is_a_criterion_and_none_is_dropped() {
        assert_eq!(contract("g", &["- a\r\n\r\n* b", "c"]).criteria, ["a", "b", "c"]);
        let lines = (1..=23).map(|n| format!("item {n}\n")).collect::<String>();
        let numbered = contract("g", &[&lines]).numbered_criteria();
        assert_eq!(numbered.len(), 20);
        assert_eq!(numbered[19].text, "All 4 of these: item 20; item 21; item 22; item 23");
    }

    #[test]
    fn length_or_a_keyword_makes_a_goal_hard() {
        assert_eq!(contract(&"a".repeat(236), &[]).difficulty(), Difficulty::Simple);
        assert_eq!(contract(&"a".repeat(237), &[]).difficulty(), Difficulty::Hard);
        assert_eq!(contract(&"字".repeat(40), &[]).difficulty(), Difficulty::Hard);
        assert_eq!(contract("Tidy up", &["Migrate the table"]).difficulty(), Difficulty::Hard);
        assert_eq!(contract("重構解析器", &[]).difficulty(), Difficulty::Hard);
    }
}
