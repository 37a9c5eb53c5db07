//! A bundle's lines, taken apart without a JSON parser, which would cost more than the hashing.

use std::io::{BufRead, Read};

use ddc_core::evidence::Digest;
use ddc_core::{Error, Result};

use crate::bundle::format::{HASH, TRANSCRIPT};

const LONGEST_LINE: u64 = 256 << 20;

/// The lines that are not blank, without their ends.
pub struct BundleLines<R> {
    pub source: R,
    pub text: Vec<u8>,
    pub number: u64,
}

impl<R: BufRead> BundleLines<R> {
    pub fn advance(&mut self) -> Result<bool> {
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

/// The fields are found from the end of the line, where nothing that an agent wrote can imitate them.
pub struct EventLine<'a> {
    pub seq: i64,
    hashed: &'a [u8],
    transcript_hash: Option<&'a [u8]>,
    prev: &'a [u8],
    goal_prev: &'a [u8],
    hash: &'a [u8],
    transcript: &'a [u8],
}

impl<'a> EventLine<'a> {
    pub fn split(line: &'a [u8]) -> Option<Self> {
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

    /// Checks the line against the hash before it. Gives its own hash, and whether its transcript has been pruned.
    pub fn check(&self, is_of_one_goal: bool, before: Digest) -> Result<(Digest, bool), &'static str> {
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
