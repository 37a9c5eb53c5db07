//! The promises of the state machine, over random sequences of inputs.

use std::num::NonZeroU32;
use std::time::Duration;

use jiff::Timestamp;
use proptest::prelude::*;

use super::*;
use crate::account::WorkerAccount;
use crate::call::ModelCall;
use crate::evidence::Digest;
use crate::failure::{Failure, FailureKind};
use crate::model::Role;
use crate::usage::{Cap, Usage};
use crate::verdict::{self, Gap, Verdict};

const LIMITS: Limits = Limits {
    rounds: NonZeroU32::new(4).unwrap(),
    time: Duration::from_hours(1),
    cap: Cap { max_usd: None, max_tokens: None },
};
const RETRY: Decision = Decision::Retry { cap: LIMITS.cap };

fn new_state(autonomy: Autonomy, plan_first: bool) -> State {
    let policy = GoalPolicy {
        parent: None,
        autonomy,
        plan_first,
        grants: vec!["Bash".into()],
        approval_ttl: LIMITS.time,
        grant_ttl: LIMITS.time,
    };
    State::new(LIMITS, policy, Timestamp::UNIX_EPOCH)
}

fn any_new_state() -> impl Strategy<Value = State> {
    use Autonomy::*;
    let levels = prop::sample::select(vec![
        Operator,
        Collaborator,
        Consultant,
        Approver,
        Approver,
        Approver,
        Observer,
    ]);
    (levels, prop::bool::weighted(0.2)).prop_map(|(autonomy, plan_first)| new_state(autonomy, plan_first))
}

fn work(content: u8) -> Work {
    let id = Digest::of([content]);
    let account =
        WorkerAccount { reply: r#"VERDICT: PASS {"pass": true}"#.into(), ..WorkerAccount::default() };
    Work { before: id, after: id, account, fingerprint: id, ..Work::default() }
}

fn review(pass: bool, stage: verdict::JudgeStage, feedback: &str) -> Review {
    let question = match feedback {
        "a" => Some(Question::Obstacle),
        "b" | "c" => Some(Question::TestChange {
            rewritten: vec![],
            complaint: String::new(),
            diff: String::new(),
            justification: (feedback == "b").then(String::new),
        }),
        _ => None,
    };
    // Each name in backticks is one thing that is wrong.
    let gap =
        (!pass).then(|| Gap { fingerprint: Digest::of(feedback), size: feedback.matches('`').count() / 2 });
    Review { verdict: Verdict::mechanical(stage, pass, feedback), checks: vec![], gap, question, case: None }
}

fn baseline() -> Baseline {
    Baseline { set_up: None, start: Digest::of(""), base: Digest::of(""), checks: vec![] }
}

fn any_input() -> impl Strategy<Value = Input> {
    let id = Digest::of("");
    let call = ModelCall {
        share: None,
        member_id: None,
        role: Role::Worker,
        requested: "bot".parse().unwrap(),
        answered_by: None,
        effort: None,
        usage: Usage { output_tokens: Some(1), ..Usage::default() },
        estimated: false,
        millis: 0,
        reply: None,
        failure: None,
    };
    let failures =
        vec![FailureKind::Auth, FailureKind::Crashed, FailureKind::RateLimited, FailureKind::OverBudget];
    let request =
        ToolRequest { tool: "Bash".into(), detail: String::new(), lasts: true, expires: Timestamp::MAX };
    let decisions = [
        vec![RETRY; 6],
        vec![Decision::Approve; 6],
        vec![Decision::Deny, Decision::Done, Decision::Cancel, Decision::Stop { now: false }],
        vec![
            Decision::Steer { text: String::new(), unmasked: None },
            Decision::Takeover { by: String::new() },
        ],
    ]
    .concat();
    prop_oneof![
            6 => Just(Input::GoalStarted {}),
    6 => Just(Input::StartSaved { start: id, head: None }),
            6 => Just(Input::BaselineTaken(baseline())),
            9 => Just(Input::RoundStarted { before: id }),
            9 => (0..9u8).prop_map(|content| Input::WorkFinished { work: work(content), directions_shown: 1 }),
            9 => (prop::bool::weighted(0.15), "[a-h]")
                .prop_map(|(pass, feedback)| Input::Verdict(review(pass, verdict::JudgeStage::Panel, &feedback))),
            1 => prop::sample::select(vec![Input::WorkAmended(work(0)), Input::WorkHeld { detail: String::new(), is_loss: true }, Input::PendingWorkSettled {}, Input::EvidenceGathered(Evidence { checks: vec![], case: id })]),
        2 => prop::sample::select(vec![Input::CallStarted(call.clone()), Input::ModelCall(call)]),
        3 => prop::sample::select(vec![Input::PlanDrafted { plan: String::new() }, Input::ApprovalRequested(request), Input::ApprovalExpired {}]),
        1 => any::<(bool, bool)>().prop_map(|(lost, requeue)| Input::Interrupted { lost, requeue }),
            1 => prop::sample::select(failures).prop_map(|kind| Input::StageFailed(Failure::new(kind, ""))),
            1 => prop::sample::select(vec![Input::TimeRanOut {}, Input::Stopped {}]),
        3 => prop::sample::select(vec![
            Input::UpstreamStuck { detail: String::new() },
            Input::UpstreamRecovered {},
            Input::GoalSplit { sub_goals: vec![] },
            Input::SubGoalCharged { usage: Usage::GUESS, estimated: true },
            Input::Delivered(Default::default()),
        ]),
            4 => prop::sample::select(decisions).prop_map(Input::OperatorDecision),
        ]
}

/// Plays the driver, which answers each effect with the input that it asks for.
fn answer(effect: Effect<'_>, choice: u8) -> Input {
    match (choice % 8, effect) {
        (_, Effect::Begin) => Input::GoalStarted {},
        (0, _) => Input::StageFailed(Failure::new(FailureKind::Crashed, "")),
        (1, _) => Input::StageFailed(Failure::new(FailureKind::RateLimited, "")),

        (_, Effect::DraftPlan) => Input::PlanDrafted { plan: String::new() },
        (_, Effect::SaveStart) => Input::StartSaved { start: Digest::of(""), head: None },
        (_, Effect::RunOpeningChecks { .. }) => Input::BaselineTaken(baseline()),
        (_, Effect::StartRound { .. }) => Input::RoundStarted { before: Digest::of("") },
        (_, Effect::RunWorker { .. }) => Input::WorkFinished { work: work(choice), directions_shown: 0 },
        (_, Effect::Judge { .. }) => {
            Input::Verdict(review(choice > 240, verdict::JudgeStage::Panel, &choice.to_string()))
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn only_a_verdict_or_an_operator_makes_a_goal_done(mut state in any_new_state(), inputs in prop::collection::vec(any_input(), 0..150)) {
        let mut is_cleared = !state.needs_kickoff;
        for input in inputs {
            let Ok(next) = state.clone().step(input.clone(), Timestamp::UNIX_EPOCH) else { continue };
            let may_finish = match &input {
                Input::Verdict(review) => review.verdict.pass && state.status() == Status::Review && state.stop.is_none(),
                other => *other == Input::OperatorDecision(Decision::Done),
            };
            if matches!(state.stage, GoalStage::Ended { .. }) {
                prop_assert_eq!(&next.stage, &state.stage);
            } else {
                prop_assert_eq!(next.status() == Status::Done, may_finish);
            }
            let charged = usize::from(matches!(input, Input::Verdict(_)));
            let reopened = usize::from(input == Input::OperatorDecision(Decision::Approve) && state.pending_approval() == Some(PendingApproval::Tests));
            prop_assert_eq!(next.rounds.len() + reopened, state.rounds.len() + charged);
            prop_assert!(next.rounds.len() as u32 <= next.round_cap);
            prop_assert!(next.spend.usage.total_tokens() >= state.spend.usage.total_tokens());
            prop_assert_eq!(&serde_json::from_str::<State>(&serde_json::to_string(&next).unwrap()).unwrap(), &next);
            is_cleared |= input == Input::OperatorDecision(Decision::Approve);
            prop_assert!(is_cleared || next.start().is_none(), "work began without its kickoff");
            prop_assert!(next.effect().is_some() || !next.permissions.holds("Bash", Timestamp::UNIX_EPOCH));
            state = next;
        }
    }

    #[test]
    fn every_goal_ends_from_any_state(
        start in any_new_state(),
        history in prop::collection::vec(any_input(), 0..60),
        choices in prop::collection::vec(any::<u8>(), 1..12),
    ) {
        let mut now = Timestamp::UNIX_EPOCH;
        let mut state = history
            .into_iter()
            .fold(start, |state, input| state.clone().step(input, now).unwrap_or(state));
        for choice in choices.into_iter().cycle().take(500) {
            let Some(effect) = state.effect() else { break };
            now = now.max(state.retries.retry_at.unwrap_or(now));
            let is_late = state.deadline.is_some_and(|deadline| deadline <= now);
            let input = if is_late { Input::TimeRanOut {} } else { answer(effect, choice) };
            state = state.step(input, now).unwrap();
        }
        prop_assert!(matches!(state.status(), Status::Done | Status::Failed | Status::Cancelled | Status::NeedsHuman));
    }
}

#[test]
fn the_best_round_reached_the_panel_or_has_the_smallest_gap() {
    use verdict::JudgeStage::{Checks, Panel};
    let best = |reviews: &[(verdict::JudgeStage, &str)]| {
        let round = |(stage, feedback): &(_, &str)| RoundSummary {
            work: (&work(0)).into(),
            review: (&review(false, *stage, feedback)).into(),
        };
        State { rounds: reviews.iter().map(round).collect(), ..new_state(Autonomy::Approver, false) }
            .best_round()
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

#[test]
fn the_clock_stands_still_while_nobody_drives() {
    let at = |seconds| Timestamp::from_second(seconds).unwrap();
    for lost in [false, true] {
        let started = new_state(Autonomy::Approver, false).step(Input::GoalStarted {}, at(0)).unwrap();
        let allowance = started.deadline.unwrap().as_second();
        let inputs = [
            (Input::StartSaved { start: work(0).before, head: None }, 1),
            (Input::Interrupted { lost, requeue: true }, if lost { 900_000 } else { 1 }),
            (Input::GoalStarted {}, 1_000_000),
        ];
        let resumed =
            inputs.into_iter().fold(started, |state, (input, time)| state.step(input, at(time)).unwrap());
        assert_eq!(resumed.deadline, Some(at(1_000_000 + allowance - 1)));
    }
}

#[test]
fn measuring_a_dead_drivers_turn_takes_nothing_off_the_clock() {
    let at = |seconds| Timestamp::from_second(seconds).unwrap();
    let started = new_state(Autonomy::Approver, false).step(Input::GoalStarted {}, at(0)).unwrap();
    let (allowance, start) = (started.deadline.unwrap().as_second(), work(0).before);
    let inputs = [
        (Input::StartSaved { start, head: None }, 1),
        (Input::BaselineTaken(Baseline { start, set_up: None, base: start, checks: vec![] }), 1),
        (Input::WorkAmended(work(0)), allowance - 1),
        (Input::Interrupted { lost: true, requeue: true }, allowance - 1),
        (Input::GoalStarted {}, 1_000_000),
    ];
    let resumed =
        inputs.into_iter().fold(started, |state, (input, time)| state.step(input, at(time)).unwrap());
    assert_eq!(resumed.deadline, Some(at(1_000_000 + allowance - 1)));
}
