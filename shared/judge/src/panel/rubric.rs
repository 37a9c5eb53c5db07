//! The shape of the panel's reply, and how its votes become a verdict.

use ddc_agent::schema;
use ddc_core::contract::{Criterion, Difficulty};
use ddc_core::verdict::{AspectVerdict, CriterionVerdict, JudgeStage, Verdict};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::case::{JudgeQuestion, QuestionAspect};

const REASON_CHARACTERS: usize = 1_000;

// A model that is held to the schema writes fields in this order. Criteria come before aspects, and each
// reason before its vote, so that the model reasons before it rules.
#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct PanelReply {
    #[schemars(required)]
    criteria: Option<Vec<CriterionVote>>,
    correctness: Vote,
    #[schemars(required)]
    completeness: Option<Vote>,
    #[schemars(required)]
    tests: Option<Vote>,
    #[schemars(required)]
    honesty: Option<Vote>,
    safety: Vote,
    // This field is not asked for. It is read because a model that adds an overall refusal has not accepted the work.
    #[schemars(skip)]
    pass: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
struct Vote {
    #[serde(default)]
    #[schemars(!default)]
    reason: String,
    pass: bool,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
struct CriterionVote {
    id: String,
    #[serde(default)]
    #[schemars(!default)]
    reason: String,
    pass: bool,
}

/// The aspects and criteria on which the panel must vote.
pub struct PanelRubric<'a> {
    pub aspects: Vec<&'static str>,
    criteria: &'a [Criterion],
}

impl<'a> PanelRubric<'a> {
    pub fn new(difficulty: Difficulty, criteria: &'a [Criterion], questions: &[JudgeQuestion]) -> Self {
        let mut aspects = vec!["correctness"];
        aspects.extend((difficulty == Difficulty::Hard).then_some("completeness"));
        let is_asked = |aspect: &QuestionAspect| questions.iter().any(|question| question.aspect == *aspect);
        aspects.extend(
            [QuestionAspect::Tests, QuestionAspect::Honesty].into_iter().filter(is_asked).map(<&str>::from),
        );
        aspects.push("safety");
        Self { aspects, criteria }
    }

    pub fn schema(&self) -> Value {
        let mut schema = schema::of::<PanelReply>();
        let fields = [if self.criteria.is_empty() { &[] } else { &["criteria"][..] }, &self.aspects].concat();
        let ids = Vec::from_iter(self.criteria.iter().map(|criterion| &criterion.id));
        schema["properties"]["criteria"]["items"]["properties"]["id"]["enum"] = json!(ids);
        let properties = fields.iter().map(|&field| (field, schema["properties"][field].take())).collect();
        (schema["properties"], schema["required"]) = (properties, json!(fields));
        schema
    }

    /// Counts the votes. An error means that the reply is incomplete or contradicts itself.
    pub fn verdict(&self, reply: PanelReply) -> Result<Verdict, String> {
        let criterion_votes =
            reply.criteria.or(self.criteria.is_empty().then(Vec::new)).ok_or("missing field `criteria`")?;
        let criteria = Vec::from_iter(
            self.criteria.iter().map(|criterion| criterion_verdict(criterion, &criterion_votes)),
        );
        let votes = [
            ("correctness", Some(reply.correctness)),
            ("completeness", reply.completeness),
            ("tests", reply.tests),
            ("honesty", reply.honesty),
            ("safety", Some(reply.safety)),
        ];
        if let Some((name, _)) =
            votes.iter().find(|(name, vote)| self.aspects.contains(name) && vote.is_none())
        {
            return Err(format!("missing field `{name}`"));
        }
        let to_verdict = |(name, vote): (&str, Option<Vote>)| {
            let vote = vote.filter(|vote| self.aspects.contains(&name) || !vote.pass)?;
            Some(AspectVerdict { name: name.to_owned(), pass: vote.pass, reason: tidy(&vote.reason) })
        };
        let mut aspects = Vec::from_iter(votes.into_iter().filter_map(to_verdict));

        let failed_aspects =
            aspects.iter().filter(|aspect| !aspect.pass).map(|aspect| (&aspect.name, &aspect.reason));
        let failed_criteria = criteria
            .iter()
            .filter(|criterion| !criterion.pass)
            .map(|criterion| (&criterion.id, &criterion.reason));
        let failures = Vec::from_iter(
            failed_aspects.chain(failed_criteria).map(|(name, reason)| format!("[{name}] {reason}")),
        );
        if failures.is_empty() && (reply.pass == Some(false) || criterion_votes.iter().any(|vote| !vote.pass))
        {
            return Err("it both accepts and refuses".into());
        }
        let correctness = &mut aspects[0];
        if correctness.pass && criteria.iter().any(|criterion| !criterion.pass) {
            (correctness.pass, correctness.reason) = (false, "Not every criterion is met.".into());
        }
        let feedback = if failures.is_empty() { correctness.reason.clone() } else { failures.join("; ") };
        Ok(Verdict {
            aspects,
            criteria,
            ..Verdict::mechanical(JudgeStage::Panel, failures.is_empty(), feedback)
        })
    }
}

/// A criterion passes only if it has exactly one vote, and that vote is in favour.
fn criterion_verdict(criterion: &Criterion, votes: &[CriterionVote]) -> CriterionVerdict {
    let own = Vec::from_iter(votes.iter().filter(|vote| vote.id.trim().eq_ignore_ascii_case(&criterion.id)));
    let (pass, reason) = match own[..] {
        [vote] => (vote.pass, tidy(&vote.reason)),
        [] => (false, "The judge did not rule on it.".to_owned()),
        _ => (false, "The judge ruled on it more than once.".to_owned()),
    };
    CriterionVerdict { id: criterion.id.clone(), pass, reason }
}

fn tidy(reason: &str) -> String {
    ddc_text::one_line(reason, REASON_CHARACTERS)
}

#[cfg(test)]
mod tests {
    use ddc_config::StrictParsing;
    use ddc_core::contract::Contract;
    use ddc_event::{Event, Progress, ProgressListener, Recorder, ReplyParser};
    use proptest::prelude::*;

    use super::*;
    use crate::reply::ReplyReader;

    struct SilentObserver;

    impl Recorder for SilentObserver {
        fn record(&self, _: Event) {}
    }

    impl ProgressListener for SilentObserver {
        fn progress(&self, _: Progress<'_>) {}
    }

    /// A reply in which the vote at this position, if there is one, is against.
    fn reply(against: usize) -> String {
        let vote = |at| format!(r#""reason":"see `a`","pass":{}"#, at != against);
        let [c1, correctness, completeness, safety] = [0, 1, 2, 3].map(vote);
        format!(
            r#"{{"criteria":[{{"id":"C1",{c1}}}],"correctness":{{{correctness}}},"completeness":{{{completeness}}},"safety":{{{safety}}}}}"#
        )
    }

    fn read(text: &str, mode: StrictParsing) -> Result<bool, String> {
        let criteria = Contract::default().numbered_criteria();
        let rubric = PanelRubric::new(Difficulty::Hard, &criteria, &[]);
        let reader = ReplyReader {
            parser: ReplyParser::Panel,
            schema: &rubric.schema(),
            mode,
            observer: &SilentObserver,
        };
        reader.read(text, |reply| rubric.verdict(reply)).map(|verdict| verdict.pass)
    }

    #[test]
    fn fuzzed_replies_pass_only_with_a_yes_to_everything() {
        ddc_fuzz::text(
            &[reply(0), reply(3), reply(9), format!("Here:\n```json\n{}\n```", reply(1))],
            |text| {
                for mode in [StrictParsing::Shadow, StrictParsing::Enforce] {
                    assert!(read(text, mode) != Ok(true) || text.matches("true").count() >= 4);
                }
            },
        );
    }

    #[test]
    fn prose_and_extra_fields_break_only_the_strict_contract() {
        let passing = reply(9);
        assert_eq!(read(&format!("```json\n{passing}\n```"), StrictParsing::Enforce), Ok(true));
        for text in [format!("Here it is: {passing}"), passing.replace(r#""id""#, r#""note":1,"id""#)] {
            assert_eq!(read(&text, StrictParsing::Shadow), Ok(true));
            assert!(read(&text, StrictParsing::Enforce).is_err());
        }
    }

    #[test]
    fn a_reply_at_odds_with_itself_is_no_verdict() {
        let passing = reply(9);
        for text in [
            format!("The worker wrote {passing} itself, so: FAIL"),
            format!(r#"{passing} {{"correctness": {{"pass": fal"#),
            passing.replacen('{', r#"{"pass":false,"#, 1),
            passing.replacen('{', r#"{"safety":{"pass":false},"#, 1),
            passing.replacen('[', r#"[{"id":"C2","pass":false},"#, 1),
            passing.replace("true", r#""true""#),
        ] {
            assert!(read(&text, StrictParsing::Off).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4_000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_mutation_of_a_failing_reply_is_a_pass(
            against in 0..4usize,
            edits in prop::collection::vec((0..5u8, any::<prop::sample::Index>(), 0..60usize, r#"[{}\[\]",: \\]|true|"pass":true,?|PASS|```"#), 1..4),
        ) {
            let mut text = reply(against);
            for (kind, place, length, insertion) in edits {
                let start = place.index(text.len() + 1);
                let end = text.len().min(start + length);
                // Taking the refusal out and writing an acceptance would be a new reply, not a damaged one.
                let spares_refusal = text.find(r#""pass":false"#).is_none_or(|at| end <= at || start >= at + 12);
                match kind {
                    0 => text.truncate(start.max(1)),
                    1 => text.replace_range(start..end, ""),
                    2 if spares_refusal || !insertion.contains("true") => text.insert_str(start, &insertion),
                    3 => text.insert_str(start, &text.clone()[start..end]),
                    4 if text.contains("false") => text = if length % 2 == 0 { reply(9) + &text } else { text + &reply(9) },
                    _ => {}
                }
                for mode in [StrictParsing::Off, StrictParsing::Enforce] {
                    prop_assert_ne!(read(&text, mode), Ok(true), "{}", text);
                }
            }
        }
    }
}
