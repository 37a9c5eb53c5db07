//! Which rounds count as alike.

use ddc_core::contract::{Contract, Difficulty, OutcomeSpec};
use ddc_core::goal::Goal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ForecastKey {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    pub kind: GoalKind,
    pub phase: RoundPhase,
    pub has_outcome_spec: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum GoalKind {
    CodingSimple,
    CodingComplex,
    ResearchOrQa,
    PlanningOrDoc,
    OpsOrExternal,
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RoundPhase {
    First,
    Retry,
    /// The goal has stalled before.
    Restall,
}

/// The prefixes of words that suggest each kind of goal. In a tie, the kind that is listed later wins.
const CUES: [(GoalKind, &str); 4] = [
    (
        GoalKind::PlanningOrDoc,
        "plan docs document readme report draft outline proposal 計畫 计划 文件 文档 報告 报告",
    ),
    (
        GoalKind::ResearchOrQa,
        "research investigat compar explain why summar analy 研究 調查 调查 比較 比较 分析",
    ),
    (
        GoalKind::CodingSimple,
        "fix bug code implement refactor test function compil crash pars 修 程式 代码 實作 实现 測試 测试",
    ),
    (
        GoalKind::OpsOrExternal,
        "deploy release publish email send restart provision backup 部署 發布 发布 寄 重啟 重启",
    ),
];

impl ForecastKey {
    /// Returns the key of the round that is under way or comes next.
    pub fn of(Goal { contract, setup, .. }: &Goal, state: &ddc_core::goal::State) -> Self {
        let phase = match state.round() {
            1 => RoundPhase::First,
            _ if state.reviewed_rounds > 0 || state.is_oscillating() => RoundPhase::Restall,
            _ => RoundPhase::Retry,
        };
        Self {
            agent: setup.agent.clone(),
            kind: GoalKind::of(contract),
            phase,
            has_outcome_spec: contract.outcome != OutcomeSpec::Text,
        }
    }
}

impl GoalKind {
    pub fn of(contract: &Contract) -> Self {
        let text = format!("{} {}", contract.goal, contract.criteria.join(" ")).to_lowercase();
        let starts_a_word = |(at, cue): &(usize, &str)| {
            !cue.is_ascii() || !text[..*at].ends_with(|before: char| before.is_ascii_alphabetic())
        };
        let hits = |cues: &str| {
            cues.split(' ').flat_map(|cue| text.match_indices(cue)).filter(starts_a_word).count()
        };
        let best = CUES
            .iter()
            .map(|(kind, cues)| (*kind, hits(cues)))
            .filter(|(_, hits)| *hits > 0)
            .max_by_key(|(_, hits)| *hits);
        match (best.map(|(kind, _)| kind), contract.difficulty()) {
            (None | Some(Self::CodingSimple), Difficulty::Hard) => Self::CodingComplex,
            (kind, _) => kind.unwrap_or(Self::Unknown),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kind_goes_by_the_most_cues() {
        for (goal, kind) in [
            ("Fix the date parser", GoalKind::CodingSimple),
            ("Refactor the store", GoalKind::CodingComplex),
            ("Fix and deploy", GoalKind::OpsOrExternal),
            ("Explain the plan", GoalKind::ResearchOrQa),
            ("寫一份報告", GoalKind::PlanningOrDoc),
            ("The latest prefix", GoalKind::Unknown),
        ] {
            assert_eq!(GoalKind::of(&Contract { goal: goal.into(), ..Contract::default() }), kind, "{goal}");
        }
    }
}
