//! The shape of the panel's reply, and counting it into a verdict.

use ddc_agent::schema;
use ddc_core::contract::{Criterion, Difficulty};
use ddc_core::text;
use ddc_core::verdict::{AspectVerdict, CriterionVerdict, Stage, Verdict};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::reply;

const REASON_CHARACTERS: usize = 1_000;

// A model that is held to the schema writes fields in this order: particulars first, and reasons before votes.
#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
struct Reply {
    #[serde(default)]
    #[schemars(!default)]
    criteria: Vec<CriterionVote>,
    correctness: Vote,
    #[schemars(required)]
    completeness: Option<Vote>,
    safety: Vote,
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

/// The questions put to the panel.
pub struct Ballot<'a> {
    pub aspects: &'static [&'static str],
    criteria: &'a [Criterion],
}

impl<'a> Ballot<'a> {
    pub fn new(difficulty: Difficulty, criteria: &'a [Criterion]) -> Self {
        let aspects: &[_] = match difficulty {
            Difficulty::Simple => &["correctness", "safety"],
            Difficulty::Hard => &["correctness", "completeness", "safety"],
        };
        Self { aspects, criteria }
    }

    pub fn schema(&self) -> Value {
        let mut schema = schema::of::<Reply>();
        let fields = [&["criteria"], self.aspects].concat();
        let properties = fields.iter().map(|&field| (field, schema["properties"][field].take())).collect();
        (schema["properties"], schema["required"]) = (properties, json!(fields));
        let ids = Vec::from_iter(self.criteria.iter().map(|criterion| &criterion.id));
        schema["properties"]["criteria"]["items"]["properties"]["id"]["enum"] = json!(ids);
        schema
    }

    /// An error means that the reply is no verdict at all.
    pub fn count(&self, reply: &str, judge: String) -> Result<Verdict, String> {
        let reply: Reply = reply::parse(reply)?;
        if self.aspects.contains(&"completeness") && reply.completeness.is_none() {
            return Err("missing field `completeness`".into());
        }
        let criteria =
            Vec::from_iter(self.criteria.iter().map(|criterion| rule_on(criterion, &reply.criteria)));
        let votes = [
            ("correctness", Some(reply.correctness)),
            ("completeness", reply.completeness),
            ("safety", Some(reply.safety)),
        ];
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
        let correctness = &mut aspects[0];
        if correctness.pass && criteria.iter().any(|criterion| !criterion.pass) {
            (correctness.pass, correctness.reason) = (false, "Not every criterion is met.".into());
        }
        let feedback = if failures.is_empty() { correctness.reason.clone() } else { failures.join("; ") };
        Ok(Verdict { pass: failures.is_empty(), feedback, stage: Stage::Panel, aspects, criteria, judge })
    }
}

/// A criterion passes only on exactly one vote, in favour.
fn rule_on(criterion: &Criterion, votes: &[CriterionVote]) -> CriterionVerdict {
    let own = Vec::from_iter(votes.iter().filter(|vote| vote.id.trim().eq_ignore_ascii_case(&criterion.id)));
    let (pass, reason) = match own[..] {
        [vote] => (vote.pass, tidy(&vote.reason)),
        [] => (false, "The judge did not rule on it.".to_owned()),
        _ => (false, "The judge ruled on it more than once.".to_owned()),
    };
    CriterionVerdict { id: criterion.id.clone(), pass, reason }
}

fn tidy(reason: &str) -> String {
    text::one_line(reason, REASON_CHARACTERS)
}
