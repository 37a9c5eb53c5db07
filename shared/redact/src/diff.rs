//! Masking a diff, in which two secrets would otherwise look the same.

use std::collections::{BTreeSet, HashSet};

use crate::mask::{MASK, find_secrets};

const CHANGED: &str = "  [ddc: the masked value has changed]";

/// The part of a secret that lies on one line of the diff.
struct Piece<'a> {
    /// The position of the secret among all that were found.
    secret: usize,
    sign: &'a str,
    /// The text before it on the line, which tells whose value it is.
    label: &'a str,
    text: &'a str,
}

/// Masks a diff, and adds a note to each line whose secret takes the place of another.
pub fn mask_diff(diff: &str) -> String {
    let (spans, mut pieces) = (find_secrets(diff), Vec::new());
    for (secret, span) in spans.iter().enumerate() {
        let start = diff[..span.start].rfind('\n').map_or(0, |end| end + 1);
        for (number, line) in diff[start..span.end].split('\n').enumerate() {
            let Some((sign, line)) = line.split_at_checked(1) else { continue };
            let (label, text) =
                line.split_at(if number == 0 { (span.start - start).saturating_sub(1) } else { 0 });
            pieces.push(Piece { secret, sign, label: label.trim(), text });
        }
    }
    let side =
        |sign: &'static str| pieces.iter().filter(move |piece| piece.sign == sign && !piece.text.is_empty());
    let removed = HashSet::<_>::from_iter(side("-").map(|piece| (piece.label, piece.text)));
    let (labels, texts): (HashSet<_>, HashSet<_>) = removed.iter().copied().unzip();
    let is_any_gone = !texts.is_subset(&side("+").map(|piece| piece.text).collect());
    let replaces_one = |piece: &&Piece<'_>| {
        if labels.contains(piece.label) {
            !removed.contains(&(piece.label, piece.text))
        } else {
            is_any_gone && !texts.contains(piece.text)
        }
    };
    let changed = BTreeSet::from_iter(side("+").filter(replaces_one).map(|piece| piece.secret));

    let (mut masked, mut position, mut is_note_due) = (String::new(), 0, false);
    for (secret, span) in spans.into_iter().chain(std::iter::once(diff.len()..diff.len())).enumerate() {
        let between = &diff[position..span.start];
        let line_end = between.find(['\r', '\n']).or(span.is_empty().then_some(between.len()));
        match line_end.filter(|_| is_note_due) {
            Some(end) => masked.extend([&between[..end], CHANGED, &between[end..]]),
            None => masked += between,
        }
        masked += if span.is_empty() { "" } else { MASK };
        is_note_due = is_note_due && line_end.is_none() || changed.contains(&secret);
        position = span.end;
    }
    masked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_secret_that_changed_is_said_to_have() {
        let key = |old: &str, new: &str| {
            format!(" -----BEGIN PRIVATE KEY-----\n-{}\n+{}\n -----END", old.repeat(5), new.repeat(5))
        };
        for (diff, expected) in [
            ("-token='a1b2c3'\n+token='d4e5f6'\n", "-token='***'\n+token='***'!\n"),
            ("-token='a1b2c3'\n+secret='d4e5f6'", "-token='***'\n+secret='***'!"),
            ("-f(token='a1b2c3')\n+f(token='a1b2c3', n=1)\n", "-f(token='***')\n+f(token='***', n=1)\n"),
            ("+token='a1b2c3'\n", "+token='***'\n"),
            (
                "-token='a1b2c3'\n-secret='d4e5f6'\n+token='d4e5f6'\n+secret='a1b2c3'\n",
                "-token='***'\n-secret='***'\n+token='***'!\n+secret='***'!\n",
            ),
            (&key("QUJD", "REVG"), " -----BEGIN PRIVATE KEY-----***!\n -----END"),
        ] {
            let masked = mask_diff(diff);
            assert_eq!(masked.replace(CHANGED, "!"), expected);
            assert_eq!(mask_diff(&masked), masked);
        }
    }
}
