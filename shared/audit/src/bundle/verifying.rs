//! Verifying a bundle with no store at hand.

use std::io::BufRead;

use ddc_core::{Error, Result};

use crate::bundle::format::{BundleHeader, SIGNATURE, VERSION};
use crate::bundle::lines::{BundleLines, EventLine};
use crate::verification::{Pins, Verification};

/// Only one line is in memory at a time. An error means that the input is no bundle at all.
pub fn verify(source: impl BufRead, pins: Pins) -> Result<Verification> {
    let (mut lines, mut found) = (BundleLines { source, text: vec![], number: 0 }, Verification::default());
    let header = match read_header(&mut lines)? {
        Ok(header) => header,
        Err(reason) => return Ok(Verification { line: Some(1), ..found.broken(1, reason) }),
    };
    (found.goal_id, found.key) = (header.goal_id.clone(), Some(header.key));
    tracing::debug!("the header is signed by {}, and promises {} events", header.key, header.events);
    let mut seen = ChainPositions::default();
    while lines.advance()? {
        let line = EventLine::split(&lines.text);
        // In one goal's bundle the numbers have gaps, so only a line's own can name it.
        let seq = line
            .as_ref()
            .map(|line| line.seq)
            .filter(|_| header.goal_id.is_some())
            .unwrap_or(seen.last_seq + 1);
        let is_past_the_end = found.events == header.events;
        match line
            .ok_or("it is not a whole event")
            .and_then(|line| line.check(header.goal_id.is_some(), found.head.unwrap_or_default()))
        {
            Ok((hash, is_pruned)) if !is_past_the_end => {
                seen.after_pin =
                    seen.after_pin.or((pins.head.is_some() && found.head == pins.head).then_some(seq));
                found.count(hash, is_pruned);
                (seen.first_seq, seen.last_seq) = (seen.first_seq.or(Some(seq)), seq);
                seen.first_pruned = seen.first_pruned.or(is_pruned.then_some(seq));
            }
            checked => {
                return Ok(Verification {
                    line: Some(lines.number),
                    ..found.broken(seq, checked.err().unwrap_or("it comes after the signed end"))
                });
            }
        }
    }
    Ok(conclude(found, &header, pins, seen))
}

/// The numbers of the events that a report of a fault may have to name.
#[derive(Default)]
struct ChainPositions {
    first_seq: Option<i64>,
    last_seq: i64,
    first_pruned: Option<i64>,
    after_pin: Option<i64>,
}

/// Compares an unbroken chain with what the header signs and what the caller has pinned.
fn conclude(found: Verification, header: &BundleHeader, pins: Pins, seen: ChainPositions) -> Verification {
    let ChainPositions { first_seq, last_seq, first_pruned, after_pin } = seen;
    let start = first_seq.unwrap_or(1);
    let faults = [
        (found.events < header.events, last_seq.saturating_add(1), "the end has been cut off"),
        (
            found.head.unwrap_or_default() != header.head,
            start,
            "the events have been rewritten since they were signed",
        ),
        (
            found.pruned_transcripts.unwrap_or(0) != header.pruned_transcripts,
            first_pruned.unwrap_or(start),
            if header.pruned_transcripts == 0 {
                "a transcript has been removed or added"
            } else {
                "a transcript has been removed or added, here or later"
            },
        ),
        (
            pins.key.is_some_and(|key| key != header.key),
            start,
            "it is signed by another key than the one given",
        ),
        (
            after_pin.is_some(),
            after_pin.unwrap_or(start),
            "the given head vouches for all before this event, but the bundle goes on",
        ),
        (pins.head.is_some_and(|head| head != header.head), start, "it does not end with the given head"),
    ];
    match faults.into_iter().find(|(applies, ..)| *applies) {
        Some((_, seq, reason)) => found.broken(seq, reason),
        None => Verification { ok: true, ..found },
    }
}

/// The outer error means that this is no bundle. The inner one means that it is a damaged one.
fn read_header(lines: &mut BundleLines<impl BufRead>) -> Result<Result<BundleHeader, &'static str>> {
    lines.advance()?;
    let text = String::from_utf8_lossy(&lines.text).trim_start_matches('\u{feff}').to_owned();
    let signed = || {
        let (message, signature) = text.strip_suffix("\"}")?.rsplit_once(SIGNATURE)?;
        let (header, bytes): (BundleHeader, [u8; 64]) =
            (serde_json::from_str(&text).ok()?, hex::FromHex::from_hex(signature).ok()?);
        (hex::encode(bytes) == signature && header.key.has_signed(message.as_bytes(), &bytes))
            .then_some(header)
    };
    match signed() {
        Some(header) if header.ddc_bundle == VERSION => Ok(Ok(header)),
        Some(header) => {
            Err(Error::input(format!("it is a bundle of version {}", header.ddc_bundle)).hint("upgrade ddc"))
        }
        None if EventLine::split(&lines.text).is_some() => Ok(Err("the signed header is missing")),
        None if text.starts_with(r#"{"ddc_bundle""#)
            || lines.advance()? && EventLine::split(&lines.text).is_some() =>
        {
            Ok(Err("the header is not as it was signed"))
        }
        None => Err(Error::input("it is not a bundle").hint("`ddc-audit export` writes one")),
    }
}
