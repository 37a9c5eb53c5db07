//! Keeping a child's output in bounded memory.

use std::collections::VecDeque;

/// How much is kept of each end of a stream, unless a job asks for more.
const USUAL_END_BYTES: usize = 512 << 10;
const LONGEST_LINE: usize = 8 << 20;

/// The beginning and the end of a stream.
pub struct BoundedCapture {
    end_bytes: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: u64,
}

impl Default for BoundedCapture {
    fn default() -> Self {
        Self::keeping(USUAL_END_BYTES)
    }
}

impl BoundedCapture {
    pub fn keeping(end_bytes: usize) -> Self {
        Self { end_bytes, head: Vec::new(), tail: VecDeque::new(), omitted: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (for_head, for_tail) = bytes.split_at(bytes.len().min(self.end_bytes - self.head.len()));
        self.head.extend(for_head);
        self.tail.extend(for_tail);
        let excess = self.tail.len().saturating_sub(self.end_bytes);
        self.tail.drain(..excess);
        self.omitted += excess as u64;
    }

    pub fn into_text(mut self) -> String {
        if self.omitted == 0 {
            self.head.extend(self.tail);
            return String::from_utf8_lossy(&self.head).into_owned();
        }
        // Cutting between lines or words leaves no part of a secret that masking would fail to recognise.
        let tail = self.tail.make_contiguous();
        let head_end =
            self.head.len() - nearest_break(self.head.iter().rev()).map_or(0, |distance| distance + 1);
        let tail_start = nearest_break(tail.iter()).unwrap_or(0);
        let omitted = self.omitted + (self.head.len() - head_end + tail_start) as u64;
        let (head, tail) =
            (String::from_utf8_lossy(&self.head[..head_end]), String::from_utf8_lossy(&tail[tail_start..]));
        ddc_text::join_ends(&head, omitted, &tail)
    }
}

/// Returns the distance to the nearest line break, or else to the nearest space. If there is neither, it returns a
/// distance that is longer than any secret.
fn nearest_break<'a>(bytes: impl ExactSizeIterator<Item = &'a u8> + Clone) -> Option<usize> {
    const REACH: usize = 8 << 10;
    let find = |is_break: fn(&u8) -> bool| bytes.clone().take(REACH).position(is_break);
    find(|byte| *byte == b'\n')
        .or_else(|| find(u8::is_ascii_whitespace))
        .or((bytes.len() > REACH).then_some(REACH))
}

/// Splits a stream into lines, and skips any that is too long to hold.
#[derive(Default)]
pub struct LineSplitter {
    partial: Vec<u8>,
    too_long: bool,
}

impl LineSplitter {
    pub fn push(&mut self, bytes: &[u8], mut on_line: impl FnMut(&str)) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.too_long |= self.partial.len() + piece.len() > LONGEST_LINE;
            if !self.too_long {
                self.partial.extend(piece);
            }
            if piece.ends_with(b"\n") {
                self.end_line(&mut on_line);
            }
        }
    }

    pub fn end_line(&mut self, mut on_line: impl FnMut(&str)) {
        if !self.too_long && !self.partial.is_empty() {
            on_line(String::from_utf8_lossy(&self.partial).trim_end());
        }
        self.partial.clear();
        self.too_long = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_long_stream_keeps_both_ends_and_says_so() {
        let mut capture = BoundedCapture::default();
        capture.push(b"first\n");
        (0..300).for_each(|_| capture.push(&b"filler \xff\n".repeat(1_000)));
        capture.push(b"last");
        let text = capture.into_text();
        assert!(text.starts_with("first\n") && text.ends_with("last") && text.contains("bytes cut"));
        assert!(text.len() < 3 * USUAL_END_BYTES);
    }

    #[test]
    fn an_endless_line_is_passed_over() {
        let (mut lines, mut seen) = (LineSplitter::default(), vec![]);
        for chunk in [&b"a\n"[..], &vec![b'x'; LONGEST_LINE], b"x\nb\n"] {
            lines.push(chunk, |line| seen.push(line.to_owned()));
        }
        assert_eq!(seen, ["a", "b"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn lines_do_not_depend_on_how_the_bytes_arrive(text in "[a中🙂\n]{0,60}", size in 1..9usize) {
            let (mut lines, mut seen) = (LineSplitter::default(), vec![]);
            text.as_bytes().chunks(size).for_each(|chunk| lines.push(chunk, |line| seen.push(line.to_owned())));
            lines.end_line(|line| seen.push(line.to_owned()));
            prop_assert_eq!(seen, text.lines().collect::<Vec<_>>());
        }
    }
}
