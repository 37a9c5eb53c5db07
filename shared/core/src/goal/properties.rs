//! The promises of the state machine, over random sequences of inputs.

use std::num::NonZeroU32;
use std::time::Duration;

use jiff::Timestamp;
use proptest::prelude::*;

use super::*;
use crate::account::Account;
use crate::event::ModelCall;
use crate::failure::{Failure, FailureKind};
use crate::model::Role;
use crate::usage::Usage;
use crate::verdict::{self, Verdict};

const LIMITS: Limits = Limits { rounds: NonZeroU32::new(4).unwrap(), time: Duration::from_hours(1) };

fn work(content: u8) -> Work {
    let id = Digest::of([content]);
    let account = Account { reply: r#"VERDICT: PASS {"pass": true}"#.into(), ..Account::default() };
    Work { before: id, after: id, account, changes: vec![], fingerprint: id, lost: vec![] }
}

fn review(pass: bool, stage: verdict::Stage, feedback: &str) -> Review {
    let question = match feedback {
        "a" => Some(Question::Obstacle),
        "b" | "c" => Some(Question::TestChange {
            complaint: String::new(),
            diff: String::new(),
            plea: (feedback == "b").then(String::new),
        }),
        _ => None,
    };
    Review { question, ..Verdict::mechanical(stage, pass, feedback).into() }
}

fn baseline() -> Baseline {
    Baseline { start: Digest::of(""), base: Digest::of(""), checks: vec![] }
}

fn any_input() -> impl Strategy<Value = Input> {
    let id = Digest::of("");
    let call = ModelCall {
        role: Role::Worker,
        requested: "bot".parse().unwrap(),
        answered_by: None,
        effort: None,
        usage: Usage { output_tokens: Some(1), ..Usage::default() },
        millis: 0,
        failure: None,
    };
    let failures = vec![FailureKind::Auth, FailureKind::Crashed, FailureKind::RateLimited];
    let decisions = vec![
        Decision::Retry,
        Decision::Retry,
        Decision::Approve,
        Decision::Deny,
        Decision::Done,
        Decision::Cancel,
    ];
    prop_oneof![
            6 => Just(Input::GoalStarted),
    6 => Just(Input::StartSaved { start: id }),
            6 => Just(Input::BaselineTaken(baseline())),
            9 => Just(Input::RoundStarted { before: id }),
            9 => (0..9u8).prop_map(|content| Input::WorkFinished(work(content))),
            9 => (prop::bool::weighted(0.15), "[a-h]")
                .prop_map(|(pass, feedback)| Input::Verdict(review(pass, verdict::Stage::Panel, &feedback))),
            1 => Just(Input::WorkAmended(work(0))),
        2 => Just(Input::ModelCall(call)),
            1 => prop::sample::select(failures).prop_map(|kind| Input::StageFailed(Failure::new(kind, ""))),
            1 => prop::sample::select(vec![Input::TimeRanOut, Input::Interrupted]),
            2 => prop::sample::select(decisions).prop_map(|decision| Input::OperatorDecision { decision }),
        ]
}

/// Plays the driver, which answers each effect with the input that it asks for.
fn answer(effect: Effect<'_>, choice: u8) -> Input {
    match (choice % 8, effect) {
        (_, Effect::Begin) => Input::GoalStarted,
        (0, _) => Input::StageFailed(Failure::new(FailureKind::Crashed, "")),
        (1, _) => Input::StageFailed(Failure::new(FailureKind::RateLimited, "")),

        (_, Effect::SaveStart) => Input::StartSaved { start: Digest::of("") },
        (_, Effect::RunOpeningChecks { .. }) => Input::BaselineTaken(baseline()),
        (_, Effect::StartRound { .. }) => Input::RoundStarted { before: Digest::of("") },
        (_, Effect::RunWorker { .. }) => Input::WorkFinished(work(choice)),
        (_, Effect::Judge { .. }) => {
            Input::Verdict(review(choice > 240, verdict::Stage::Panel, &choice.to_string()))
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn only_a_verdict_or_an_operator_makes_a_goal_done(inputs in prop::collection::vec(any_input(), 0..150)) {
        let mut state = State::new(LIMITS);
        for input in inputs {
            let Ok(next) = state.clone().step(input.clone(), Timestamp::UNIX_EPOCH) else { continue };
            let may_finish = match &input {
                Input::Verdict(review) => review.verdict.pass && state.status() == Status::Review,
                other => *other == Input::OperatorDecision { decision: Decision::Done },
            };
            if matches!(state.stage, Stage::Ended { .. }) {
                prop_assert_eq!(&next.stage, &state.stage);
            } else {
                prop_assert_eq!(next.status() == Status::Done, may_finish);
            }
            let charged = usize::from(matches!(input, Input::Verdict(_)));
            let reopened = usize::from(input == Input::OperatorDecision { decision: Decision::Approve });
            prop_assert_eq!(next.rounds.len() + reopened, state.rounds.len() + charged);
            prop_assert!(next.rounds.len() as u32 <= next.round_cap);
            prop_assert!(next.spend.usage.total_tokens() >= state.spend.usage.total_tokens());
            prop_assert_eq!(&serde_json::from_str::<State>(&serde_json::to_string(&next).unwrap()).unwrap(), &next);
            state = next;
        }
    }

    #[test]
    fn every_goal_ends_from_any_state(
        history in prop::collection::vec(any_input(), 0..60),
        choices in prop::collection::vec(any::<u8>(), 1..12),
    ) {
        let mut now = Timestamp::UNIX_EPOCH;
        let mut state = history
            .into_iter()
            .fold(State::new(LIMITS), |state, input| state.clone().step(input, now).unwrap_or(state));
        for choice in choices.into_iter().cycle().take(500) {
            let Some(effect) = state.effect() else { break };
            now = now.max(state.retry_at.unwrap_or(now));
            let is_late = state.deadline.is_some_and(|deadline| deadline <= now);
            let input = if is_late { Input::TimeRanOut } else { answer(effect, choice) };
            state = state.step(input, now).unwrap();
        }
        prop_assert!(matches!(state.status(), Status::Done | Status::Cancelled | Status::NeedsHuman));
    }
}

#[test]
fn the_best_round_reached_the_panel_or_has_the_smallest_gap() {
    use verdict::Stage::{Checks, Panel};
    let best = |reviews: &[(verdict::Stage, &str)]| {
        let round =
            |(stage, feedback): &(_, &str)| Round { work: work(0), review: review(false, *stage, feedback) };
        State { rounds: reviews.iter().map(round).collect(), ..State::new(LIMITS) }.best_round()
    };
    assert_eq!(best(&[]), None);
    assert_eq!(best(&[(Panel, "`a`"), (Panel, "`a` `b`"), (Checks, "`a`")]), Some(2));
    assert_eq!(best(&[(Checks, "`a`"), (Checks, "`b`"), (Checks, "`a` `b`"), (Checks, "vague")]), Some(2));
    assert_eq!(best(&[(Checks, "vague"), (Checks, "vaguer")]), Some(2));
}

#[test]
fn a_pause_reason_from_a_later_version_reads_as_unknown() {
    assert_eq!(serde_json::from_str::<PauseReason>(r#""on_fire""#).unwrap(), PauseReason::Unknown);
}
