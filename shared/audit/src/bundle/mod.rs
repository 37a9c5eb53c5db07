//! The exported record: a signed header that names the last hash, then one event a line. The manual gives the format.

mod format;
mod lines;
mod verifying;
mod writing;

pub use verifying::verify;
pub use writing::export;

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use ddc_event::{ChainLink, Parents};
    use serde_json::{Value, json};

    use super::writing::{event_line, header_line};
    use ddc_core::evidence::Digest;

    use super::format::*;
    use super::*;
    use crate::{Pins, Signer, Verification};

    /// A bundle of two goals' events, one of which has had its transcript pruned.
    fn bundle(goal_id: Option<&str>) -> String {
        let (mut found, mut lines, mut prev, mut heads) =
            (Verification::default(), String::new(), Digest::default(), HashMap::new());
        for seq in 1..9 {
            let (goal, kind) =
                (["a", "b"][seq as usize % 2], ["tool_call", "external", "tool_call"][seq as usize % 3]);
            let data = json!({"output": format!("字{TRANSCRIPT}null}}"), "inner": {"hash": prev, "transcript": null}});
            let parents = Parents { prev, goal_prev: heads.get(goal).copied().unwrap_or_default() };
            let mut link = ChainLink::new(
                seq,
                "2027-01-02T00:00:00Z".into(),
                kind.into(),
                Some(goal.into()),
                data.as_object().unwrap().clone(),
                parents,
            );
            link.transcript.take_if(|_| seq == 6);
            prev = *heads.entry(goal).insert_entry(link.hash).get();
            if goal_id.is_none_or(|id| id == goal) {
                found.count(link.hash, link.is_pruned());
                lines += &event_line(&link, parents);
            }
        }
        let header = header_line(goal_id, &found, &Signer::for_tests());
        header + &lines
    }

    fn meaning(bytes: &[u8]) -> Option<Vec<Value>> {
        let text = str::from_utf8(bytes).ok()?.replace('\u{feff}', "");
        text.lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| serde_json::from_str(line).ok())
            .collect()
    }

    fn is_sound(bytes: &[u8]) -> bool {
        verify(bytes, Pins::default()).is_ok_and(|found| found.ok)
    }

    #[test]
    fn fuzzed_a_change_that_alters_the_meaning_is_caught() {
        let bundles = [bundle(None), bundle(Some("a"))];
        assert!(bundles.iter().all(|bundle| is_sound(bundle.as_bytes())));
        ddc_fuzz::bytes(&bundles, |seed, input| {
            let is_a_whole_bundle = bundles.iter().any(|bundle| meaning(bundle.as_bytes()) == meaning(input));
            assert!(!is_sound(input) || meaning(seed) == meaning(input) || is_a_whole_bundle);
        });
    }

    #[test]
    fn every_changed_byte_is_caught_on_its_line() {
        let bundle = bundle(Some("a")).into_bytes();
        for position in (0..bundle.len()).filter(|position| bundle[*position] != b'\n') {
            let mut changed = bundle.clone();
            changed[position] ^= 1;
            let line = bundle[..position].iter().filter(|byte| **byte == b'\n').count() as u64 + 1;
            assert_eq!(verify(&changed[..], Pins::default()).unwrap().line, Some(line), "byte {position}");
        }
    }
}
