//! Which rounds count as alike.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::contract::{Contract, Difficulty, Outcome};
use crate::goal::Goal;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Key {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    pub kind: Kind,
    pub phase: Phase,
    pub has_outcome_spec: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    CodingSimple,
    CodingComplex,
    ResearchOrQa,
    PlanningOrDoc,
    OpsOrExternal,
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    First,
    Retry,
    /// The goal has stalled before.
    Restall,
}

/// The beginnings of words. Of two kinds with as many hits, the later wins.
const CUES: [(Kind, &str); 4] = [
    (
        Kind::PlanningOrDoc,
        "plan docs document readme report draft outline proposal 計畫 计划 文件 文档 報告 报告",
    ),
    (Kind::ResearchOrQa, "research investigat compar explain why summar analy 研究 調查 调查 比較 比较 分析"),
    (
        Kind::CodingSimple,
        "fix bug code implement refactor test function compil crash pars 修 程式 代码 實作 实现 測試 测试",
    ),
    (
        Kind::OpsOrExternal,
        "deploy release publish email send restart provision backup 部署 發布 发布 寄 重啟 重启",
    ),
];

impl Key {
    /// For the round that is under way or comes next.
    pub fn of(Goal { contract, setup, .. }: &Goal, state: &crate::goal::State) -> Self {
        let phase = match state.round() {
            1 => Phase::First,
            _ if state.reviewed_rounds > 0 || state.is_oscillating() => Phase::Restall,
            _ => Phase::Retry,
        };
        Self {
            agent: setup.agent.clone(),
            kind: Kind::of(contract),
            phase,
            has_outcome_spec: contract.outcome != Outcome::Text,
        }
    }
}

impl Kind {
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
            ("Fix the date parser", Kind::CodingSimple),
            ("Refactor the store", Kind::CodingComplex),
            ("Fix and deploy", Kind::OpsOrExternal),
            ("Explain the plan", Kind::ResearchOrQa),
            ("寫一份報告", Kind::PlanningOrDoc),
            ("The latest prefix", Kind::Unknown),
        ] {
            assert_eq!(Kind::of(&Contract { goal: goal.into(), ..Contract::default() }), kind, "{goal}");
        }
    }
}
