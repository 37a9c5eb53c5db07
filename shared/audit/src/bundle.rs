//! The exported record: a signed header that names the last hash, then one event a line. The manual gives the format.

use std::collections::HashMap;
use std::io::{BufRead, Read};

use ddc_core::evidence::Digest;
use ddc_core::link::{Link, Parents};
use ddc_core::{Error, Result};
use ddc_store::{Filter, Store};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Key, Pins, Signer, Verification};

const VERSION: u32 = 1;
const LONGEST_LINE: u64 = 256 << 20;
const SIGNATURE: &str = r#","signature":""#;
const HASH: &str = r#"","hash":""#;
const TRANSCRIPT: &str = r#"","transcript":"#;

#[derive(Serialize, Deserialize)]
struct Header {
    ddc_bundle: u32,
    goal_id: Option<String>,
    events: u64,
    pruned_transcripts: u64,
    head: Digest,
    exported: Timestamp,
    key: Key,
}

/// The store is verified first, since a signature on a damaged record would vouch for the damage.
pub fn export(
    store: &Store,
    goal_id: Option<&str>,
    signer: &Signer,
    mut write: impl FnMut(&str) -> bool,
) -> Result<()> {
    store.at_one_moment(|| {
        let found = crate::soundness::examine(store, goal_id, None)?;
        if let Some(reason) = found.reason {
            let message =
                format!("the record is broken at event {}: {reason}", found.first_bad.unwrap_or_default());
            return Err(Error {
                kind: ddc_core::error::ErrorKind::Invalid,
                message,
                hint: Some("nothing was signed".into()),
            });
        }
        write(&header_line(goal_id, &found, signer));
        each_with_parents(store, goal_id, |link, parents| Ok(write(&event_line(&link, parents))))
    })
}

/// Each event with the hashes that the store has before it.
pub(crate) fn each_with_parents(
    store: &Store,
    goal_id: Option<&str>,
    mut each: impl FnMut(Link, Parents) -> Result<bool>,
) -> Result<()> {
    let (mut last, mut heads) = ((0, Digest::default()), HashMap::new());
    store.each_link(Filter { goal_id, after: i64::MIN, ..Filter::default() }, |link| {
        let prev =
            if goal_id.is_none() || link.seq - 1 == last.0 { last.1 } else { store.hash_of(link.seq - 1)? };
        let goal_prev = link.goal_id.clone().and_then(|id| heads.insert(id, link.hash)).unwrap_or_default();
        last = (link.seq, link.hash);
        each(link, Parents { prev, goal_prev })
    })
}

fn header_line(goal_id: Option<&str>, found: &Verification, signer: &Signer) -> String {
    let header = Header {
        ddc_bundle: VERSION,
        goal_id: goal_id.map(str::to_owned),
        events: found.events,
        pruned_transcripts: found.pruned_transcripts.unwrap_or(0),
        head: found.head.unwrap_or_default(),
        exported: Timestamp::now(),
        key: signer.key(),
    };
    let mut signed = serde_json::json!(header).to_string();
    signed.pop();
    format!("{signed}{SIGNATURE}{}\"}}\n", hex::encode(signer.sign(signed.as_bytes())))
}

fn event_line(link: &Link, parents: Parents) -> String {
    format!(
        "{}{}{}{TRANSCRIPT}{}}}\n",
        link.hashed_text(parents),
        &HASH[1..],
        link.hash,
        link.transcript.as_deref().unwrap_or("null")
    )
}

/// Holds one line at a time. An error means that this is no bundle at all.
pub fn verify(source: impl BufRead, pins: Pins) -> Result<Verification> {
    let (mut lines, mut found) = (Lines { source, text: vec![], number: 0 }, Verification::default());
    let header = match read_header(&mut lines)? {
        Ok(header) => header,
        Err(reason) => return Ok(Verification { line: Some(1), ..found.broken(1, reason) }),
    };
    (found.goal_id, found.key) = (header.goal_id.clone(), Some(header.key));
    let (mut last_seq, mut first_seq, mut first_pruned) = (0, None, None);
    let mut after_pin = None;
    while lines.advance()? {
        let line = EventLine::split(&lines.text);
        // In one goal's bundle the numbers have gaps, so only a line's own can name it.
        let seq =
            line.as_ref().map(|line| line.seq).filter(|_| header.goal_id.is_some()).unwrap_or(last_seq + 1);
        let is_past_the_end = found.events == header.events;
        match line
            .ok_or("it is not a whole event")
            .and_then(|line| line.check(header.goal_id.is_some(), found.head.unwrap_or_default()))
        {
            Ok((hash, is_pruned)) if !is_past_the_end => {
                after_pin = after_pin.or((pins.head.is_some() && found.head == pins.head).then_some(seq));
                found.count(hash, is_pruned);
                (last_seq, first_seq, first_pruned) =
                    (seq, first_seq.or(Some(seq)), first_pruned.or(is_pruned.then_some(seq)));
            }
            checked => {
                return Ok(Verification {
                    line: Some(lines.number),
                    ..found.broken(seq, checked.err().unwrap_or("it comes after the signed end"))
                });
            }
        }
    }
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
    Ok(match faults.into_iter().find(|(applies, ..)| *applies) {
        Some((_, seq, reason)) => found.broken(seq, reason),
        None => Verification { ok: true, ..found },
    })
}

/// The inner error is a damaged bundle's.
fn read_header(lines: &mut Lines<impl BufRead>) -> Result<Result<Header, &'static str>> {
    lines.advance()?;
    let text = String::from_utf8_lossy(&lines.text).trim_start_matches('\u{feff}').to_owned();
    let signed = || {
        let (message, signature) = text.strip_suffix("\"}")?.rsplit_once(SIGNATURE)?;
        let (header, bytes): (Header, [u8; 64]) =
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

/// The lines that are not blank, without their ends.
struct Lines<R> {
    source: R,
    text: Vec<u8>,
    number: u64,
}

impl<R: BufRead> Lines<R> {
    fn advance(&mut self) -> Result<bool> {
        loop {
            self.text.clear();
            self.number += 1;
            let length = self
                .source
                .by_ref()
                .take(if self.number == 1 { 1 << 20 } else { LONGEST_LINE })
                .read_until(b'\n', &mut self.text)
                .map_err(Error::input)?;
            self.text.truncate(self.text.trim_ascii_end().len());
            if length == 0 || !self.text.is_empty() && (self.number > 1 || self.text != "\u{feff}".as_bytes())
            {
                return Ok(length > 0);
            }
        }
    }
}

/// Found from the end of the line, where nothing that an agent wrote can imitate the fields, and without parsing the rest.
struct EventLine<'a> {
    seq: i64,
    hashed: &'a [u8],
    transcript_hash: Option<&'a [u8]>,
    prev: &'a [u8],
    goal_prev: &'a [u8],
    hash: &'a [u8],
    transcript: &'a [u8],
}

impl<'a> EventLine<'a> {
    fn split(line: &'a [u8]) -> Option<Self> {
        let hex_after = |text: &'a [u8], label: &str| {
            let (rest, digits) = text.split_at_checked(text.len().checked_sub(64)?)?;
            Some((rest.strip_suffix(label.as_bytes())?, digits))
        };
        let line = line.strip_suffix(b"}")?;
        let without_one = line
            .strip_suffix(b"null")
            .and_then(|rest| rest.strip_suffix(TRANSCRIPT.as_bytes()))
            .map(<[u8]>::len);
        let (sealed, transcript) =
            line.split_at(without_one.or_else(|| memchr::memmem::rfind(line, TRANSCRIPT.as_bytes()))?);
        let (rest, hash) = hex_after(sealed, HASH)?;
        let hashed = &sealed[..=rest.len()];
        let (rest, goal_prev) = hex_after(rest, r#"","goal_prev":""#)?;
        let (rest, prev) = hex_after(rest, r#","prev":""#)?;
        let transcript_hash = rest
            .strip_suffix(b"\"")
            .and_then(|rest| hex_after(rest, r#","transcript_hash":""#))
            .map(|(_, digits)| digits);
        let seq = str::from_utf8(line.strip_prefix(br#"{"seq":"#)?.split(|byte| *byte == b',').next()?)
            .ok()?
            .parse()
            .ok()?;
        Some(Self {
            seq,
            hashed,
            transcript_hash,
            prev,
            goal_prev,
            hash,
            transcript: &transcript[TRANSCRIPT.len()..],
        })
    }

    /// Its hash, and whether its transcript has been pruned.
    fn check(&self, is_of_one_goal: bool, before: Digest) -> Result<(Digest, bool), &'static str> {
        let (hash, is_absent) = (Digest::of(self.hashed), self.transcript == b"null");
        if hash.hex() != self.hash {
            Err("it has been edited")
        } else if before.hex() != if is_of_one_goal { self.goal_prev } else { self.prev } {
            Err("an event has been removed, added or moved here")
        } else if !is_absent && self.transcript_hash != Some(&Digest::of(self.transcript).hex()) {
            Err("its transcript has been edited")
        } else {
            Ok((hash, is_absent && self.transcript_hash.is_some()))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Of two goals' events, one of which has had its transcript pruned.
    fn bundle(goal_id: Option<&str>) -> String {
        let (mut found, mut lines, mut prev, mut heads) =
            (Verification::default(), String::new(), Digest::default(), HashMap::new());
        for seq in 1..9 {
            let (goal, kind) =
                (["a", "b"][seq as usize % 2], ["tool_call", "external", "tool_call"][seq as usize % 3]);
            let data = json!({"output": format!("字{TRANSCRIPT}null}}"), "inner": {"hash": prev, "transcript": null}});
            let parents = Parents { prev, goal_prev: heads.get(goal).copied().unwrap_or_default() };
            let mut link = Link::new(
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
