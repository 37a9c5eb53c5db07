//! How goals bear on one another and on the operator's tree: dependencies, sub-goals and delivery.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::status::Status;
use crate::evidence::Digest;

pub const MOST_SUB_GOALS: usize = 8;
pub const FEWEST_CRITERIA: usize = 3;
pub const MOST_CRITERIA: usize = 5;

/// Whether a goal may start, as its upstream goals stand.
#[derive(Debug, PartialEq)]
pub enum Readiness {
    Ready,
    Waiting,
    Stuck(String),
}

impl Readiness {
    pub fn of(upstream: &[(&str, Status)]) -> Self {
        let is_stuck =
            |status: &Status| matches!(status, Status::NeedsHuman | Status::Failed | Status::Cancelled);
        match upstream.iter().find(|(_, status)| is_stuck(status)) {
            Some((id, status)) => Self::Stuck(format!("It comes after goal {id}, whose status is {status}.")),
            None if upstream.iter().all(|(_, status)| *status == Status::Done) => Self::Ready,
            None => Self::Waiting,
        }
    }
}

/// The operator's tree as a worktree was copied from it, before any result from upstream was merged in.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorktreeBase {
    pub snapshot: Digest,
    pub commit: Option<String>,
    /// The branch that the operator had checked out.
    pub branch: Option<String>,
    /// What the earlier tasks of its plan did, for a worker on a host that has no record of them.
    pub earlier_work: Option<String>,
    /// The snapshot with as much of the replaced goal's result as fits, and what the worker is told of the rest.
    pub earlier_attempt: Option<(Digest, String)>,
}

/// What is checked out in a repository. It has no branch while detached, and no commit before the first.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GitHead {
    pub branch: Option<String>,
    pub commit: Option<String>,
    /// A merge, a rebase or the like is under way.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_busy: bool,
}

impl GitHead {
    /// Whether a commit here would no longer go where it would have gone at `start`.
    pub fn has_left(&self, start: &Self) -> bool {
        self.branch != start.branch || self.is_busy && !start.is_busy
    }
}

/// What has become of a goal's result outside its own folder.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Delivery {
    /// It has been merged into the tree that its worktree was made from.
    pub applied: bool,
    /// The branch on which it is committed.
    pub branch: Option<String>,
    /// Why it could not be committed, although a commit was asked for.
    pub not_committed: Option<String>,
    /// The operator's files that it would have destroyed, and that were left as they are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<String>,
    /// The address of the pull request for its branch.
    pub pull_request: Option<String>,
    /// The goal in which its worker does it again, since it could not be delivered.
    pub replaced_by: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SubGoal {
    /// ddc fills this in; the planner does not.
    #[serde(default)]
    pub id: String,
    pub goal: String,
    pub criteria: Vec<String>,
    #[serde(default)]
    pub non_goals: Vec<String>,
    /// Positions in the plan, from 0.
    #[serde(default)]
    pub depends_on: Vec<usize>,
}

impl SubGoal {
    /// The positions of a plan, each after all that it depends on; or what is wrong with the plan.
    pub fn order(plan: &[Self]) -> Result<Vec<usize>, String> {
        let is_well_formed = |part: &Self| {
            let criteria = part.criteria.iter().filter(|criterion| !criterion.trim().is_empty()).count();
            !part.goal.trim().is_empty() && (FEWEST_CRITERIA..=MOST_CRITERIA).contains(&criteria)
        };
        if plan.len() > MOST_SUB_GOALS {
            return Err(format!("it has {}", ddc_text::count(plan.len(), "sub-goal")));
        } else if let Some(position) = plan.iter().position(|part| !is_well_formed(part)) {
            return Err(format!(
                "sub-goal {position} needs a text, and {FEWEST_CRITERIA} to {MOST_CRITERIA} criteria"
            ));
        }
        crate::dependencies::in_order(plan.len(), |position| plan[position].depends_on.clone())
            .ok_or("its dependencies form a cycle, or name no sub-goal".into())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(8), ..ProptestConfig::default() })]

        #[test]
        fn a_plan_is_ordered_exactly_when_every_path_in_it_ends(edges in prop::collection::vec(prop::collection::vec(0..5usize, 0..2), 0..6)) {
            fn ends(edges: &[Vec<usize>], from: usize, steps: usize) -> bool {
                steps > 0 && edges.get(from).is_some_and(|next| next.iter().all(|next| ends(edges, *next, steps - 1)))
            }
            let part = |depends_on: &Vec<usize>| SubGoal { goal: "g".into(), criteria: vec!["c".into(); 3], depends_on: depends_on.clone(), ..SubGoal::default() };
            let order = SubGoal::order(&Vec::from_iter(edges.iter().map(part)));
            prop_assert_eq!(order.is_ok(), (0..edges.len()).all(|from| ends(&edges, from, edges.len())));
            let order = order.unwrap_or_default();
            prop_assert!(order.iter().enumerate().all(|(at, part)| edges[*part].iter().all(|upstream| order[..at].contains(upstream))));
        }
    }
}
