//! A small seeded mutation fuzzer. `DDC_FUZZ_RUNS` and `DDC_FUZZ_SEED` make a long or a different run of it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use fastrand::Rng;

/// What parsers trip over.
const MORSELS: [&str; 24] = [
    "\"",
    "\\",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    "\n",
    "\r\n",
    "\0",
    "<",
    "</",
    "```",
    "null",
    "true",
    "false",
    "\\ud800",
    "é",
    "字😀İ",
    "\u{feff}",
    "{}",
    "[[]]",
    "\"\"",
];
const NUMBERS: [&str; 8] = [
    "0",
    "-1",
    "1e999",
    "0.5",
    "4294967296",
    "9223372036854775807",
    "18446744073709551615",
    "-9223372036854775808",
];

/// Calls `target` with the seed that each input was made from, and the input.
pub fn bytes(seeds: &[impl AsRef<[u8]>], mut target: impl FnMut(&[u8], &[u8])) {
    let setting = |name: &str, default: u64| {
        std::env::var(name).ok().and_then(|value| value.parse().ok()).unwrap_or(default)
    };
    let mut random = Rng::with_seed(setting("DDC_FUZZ_SEED", 7));
    for _ in 0..setting("DDC_FUZZ_RUNS", 1_000) {
        let [seed, other] = [(); 2].map(|()| seeds[random.usize(..seeds.len())].as_ref());
        let mut input = seed.to_vec();
        (0..1 + random.usize(..4) * random.usize(..3)).for_each(|_| mutate(&mut input, other, &mut random));
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| target(seed, &input))) {
            eprintln!("the input was {:?}", String::from_utf8_lossy(&input));
            resume_unwind(panic);
        }
    }
}

pub fn text(seeds: &[impl AsRef<[u8]>], mut target: impl FnMut(&str)) {
    bytes(seeds, |_, input| target(&String::from_utf8_lossy(input)));
}

fn mutate(input: &mut Vec<u8>, other: &[u8], random: &mut Rng) {
    let at = random.usize(..=input.len());
    let run_from = |start: usize, belongs: fn(&u8) -> bool| {
        start..start + input[start..].iter().take_while(|byte| belongs(byte)).count()
    };
    let next =
        |is_wanted: fn(&u8) -> bool| at + input[at..].iter().take_while(|byte| !is_wanted(byte)).count();
    let line = run_from((next(|byte| *byte == b'\n') + 1).min(input.len()), |byte| *byte != b'\n');
    let (range, replacement) = match random.u8(..9) {
        0 => (
            at..input.len().min(at + 1),
            input.get(at).map(|byte| byte ^ 1 << random.u8(..8)).into_iter().collect(),
        ),
        1 => (at..input.len().min(at + random.usize(1..40)), vec![]),
        2 => (at..at, MORSELS[random.usize(..MORSELS.len())].into()),
        3 => (
            run_from(next(u8::is_ascii_digit), u8::is_ascii_digit),
            NUMBERS[random.usize(..NUMBERS.len())].into(),
        ),
        4 => (
            run_from(next(u8::is_ascii_alphabetic), u8::is_ascii_alphanumeric),
            MORSELS[random.usize(..MORSELS.len())].into(),
        ),
        5 => (
            at..at,
            other.iter().skip(random.usize(..=other.len())).take(random.usize(..200)).copied().collect(),
        ),
        6 => (line, vec![]),
        7 => (
            line.start..line.start,
            other
                .split_inclusive(|byte| *byte == b'\n')
                .cycle()
                .nth(random.usize(..30))
                .unwrap_or_default()
                .into(),
        ),
        _ => (at..input.len(), vec![]),
    };
    input.splice(range, replacement);
}
