//! Dividing a diff into parts that each fit in one prompt.

/// No budget is taken as smaller than this, so that every part holds some of the diff beside its heading.
const SMALLEST_PART: usize = 1_000;
const FILE_START: &str = "diff --git ";

/// Cuts between files where it can, and else between lines. A part that begins inside a file says which.
pub fn split(diff: &str, budget: usize) -> Vec<String> {
    let (budget, mut parts, mut rest) = (budget.max(SMALLEST_PART), Vec::new(), diff);
    let mut file = "";
    while !rest.is_empty() {
        let room = &rest[..rest.floor_char_boundary(budget)];
        let late = |at: &usize| *at >= budget / 2;
        let cut = room.rfind(&format!("\n{FILE_START}")).filter(late).or(room.rfind('\n').filter(late));
        let (part, later) =
            rest.split_at(cut.filter(|_| room.len() < rest.len()).map_or(room.len(), |at| at + 1));
        parts.push(match part.starts_with(FILE_START) || file.is_empty() {
            true => part.to_owned(),
            false => format!("[continued: {}]\n{part}", ddc_text::one_line(file, 300)),
        });
        file = part.lines().rfind(|line| line.starts_with(FILE_START)).unwrap_or(file);
        rest = later;
    }
    parts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 50, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_byte_is_in_exactly_one_part(diff in "(diff --git a/x b/x\n|\\+[a中]{0,700}\n){0,12}") {
            let parts = split(&diff, 0);
            let bodies = Vec::from_iter(parts.iter().map(|part| part.trim_start_matches("[continued: diff --git a/x b/x]\n")));
            prop_assert!(bodies.iter().all(|body| body.len() <= SMALLEST_PART));
            prop_assert_eq!(bodies.concat(), diff);
        }
    }
}
