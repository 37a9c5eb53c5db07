//! The one-argument form of a contract: `goal || criteria || outcome:SPEC`.

use ddc_core::contract::{Contract, strip_label};
use ddc_core::{Error, Result};

const SEPARATOR: &str = "||";

pub fn parse(text: &str) -> Result<Contract> {
    let (goal, mut rest) = split_segment(text);
    let mut contract = Contract { goal: goal.to_owned(), ..Contract::default() };
    while let Some(remaining) = rest {
        let (segment, after) = split_segment(remaining);
        rest = after;
        let Some(spec) = strip_label(segment, "outcome:") else {
            contract.criteria.push(segment.trim().to_owned());
            continue;
        };
        // A JSON schema may itself hold the separator, so the outcome runs to the end.
        contract.outcome = remaining.parse()?;
        if rest.is_some() && strip_label(spec, "json:").is_none() {
            return Err(Error::input("there is text after the outcome")
                .hint("the order is GOAL || CRITERIA || outcome:SPEC"));
        }
        break;
    }
    Ok(contract)
}

/// Splits at the first separator that stands between spaces and outside backticks.
fn split_segment(text: &str) -> (&str, Option<&str>) {
    let mut position = 0;
    while let Some(offset) = text[position..].find(['`', '|']) {
        position += offset;
        let (before, here) = text.split_at(position);
        let fence = &here[..here.len() - here.trim_start_matches('`').len()];
        if !fence.is_empty() {
            position +=
                fence.len() + here[fence.len()..].find(fence).map_or(0, |inside| inside + fence.len());
        } else if let Some(after) = here.strip_prefix(SEPARATOR)
            && before.chars().next_back().is_none_or(char::is_whitespace)
            && after.chars().next().is_none_or(char::is_whitespace)
        {
            return (before, Some(after));
        } else {
            position += 1;
        }
    }
    (text, None)
}

#[cfg(test)]
mod tests {
    use super::*;
    use ddc_core::contract::OutcomeSpec;
    use proptest::prelude::*;

    fn parse(text: &str) -> Contract {
        super::parse(text).unwrap().validated().unwrap()
    }

    #[test]
    fn splits_into_goal_criteria_and_outcome() {
        let contract = parse("Write it || has a chart || is short || Outcome: files: a.docx, out/*.pdf");
        assert_eq!(contract.goal, "Write it");
        assert_eq!(contract.criteria, ["has a chart", "is short"]);
        assert_eq!(contract.outcome, OutcomeSpec::Files(vec!["a.docx".into(), "out/*.pdf".into()]));
    }

    #[test]
    fn code_is_not_split() {
        for goal in ["Replace `a || b`", "Replace a||b", "Fix\n```\nx || `y`\n```"] {
            assert_eq!(parse(goal).goal, goal);
        }
        assert_eq!(parse("a stray ` tick || works").criteria, ["works"]);
        assert!(matches!(parse(r#"g || outcome:json:{"title": "a || b"}"#).outcome, OutcomeSpec::Json(_)));
    }

    #[test]
    fn criteria_after_the_outcome_are_refused() {
        assert!(super::parse("g || outcome:files:a || is short").is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_word_is_lost(text in "[a中`| ]{0,40}") {
            let contract = super::parse(&text).unwrap();
            let words = |text: &str| text.replace(['|', ' '], "");
            prop_assert_eq!(words(&(contract.goal + &contract.criteria.concat())), words(&text));
        }
    }
}
