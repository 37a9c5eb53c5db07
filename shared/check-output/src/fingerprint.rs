//! Telling whether a check failed in the same way as before.

use std::sync::LazyLock;

use ddc_core::evidence::Digest;
use regex::bytes::{Regex, RegexBuilder};

/// Identifies a check's output apart from what differs between two runs of the same failure:
/// times, temporary paths, addresses, thread ids, build chatter, and the order of parallel tests.
pub fn fingerprint_output(output: &str, workspace: &str) -> Option<Digest> {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        let source = concat!(
            r"(?m)^\s*(?:Compiling|Downloading|Downloaded|Updating|Locking|Blocking) .*$",
            r"|(?:\d{4}-\d\d-\d\d[T ])?\b\d\d?:\d\d:\d\d(?:[.,]\d+)?",
            r"|\b(?:\d+ ?m(?:in)? ?)?\d+(?:[.,]\d+)? ?(?:[nmu]?s|(?u:µ)s|secs?|seconds?|milliseconds?)\b",
            r"|\bduration(?:_ms)?[:=]? ?[\d.]+|\b(?:pid|seed)[:= ]+\d+|' \(\d+\) panicked|\b0x[0-9a-f]{8,}",
            r#"|(?:/private)?(?:/var/folders|(?:/var)?/te?mp)/[^\s'":]*"#,
        );
        RegexBuilder::new(source).unicode(false).case_insensitive(true).build().expect("the pattern is valid")
    });
    // The workspace may itself lie in a temporary folder, and its file names are not noise.
    let output = output.replace(workspace, ".");
    let steady = NOISE.replace_all(output.as_bytes(), b"");
    let mut lines: Vec<&[u8]> = steady.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).collect();
    lines.retain(|line| !line.is_empty());
    lines.sort_unstable();
    (!lines.is_empty()).then(|| Digest::of(lines.join(&b'\n')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn check_output_ignores_noise_but_not_counts() {
        let of = |output| fingerprint_output(output, "/tmp/work");
        assert_eq!(
            of(
                "   Compiling a v1\na FAILED\nb FAILED in /tmp/x1/f\nthread 't' (81) panicked\n2 failed in 0.31s"
            ),
            of("b FAILED in /tmp/y2/f\na FAILED\nthread 't' (97) panicked\n2 failed in 1m 2.5s"),
        );
        assert_ne!(of("10 failed in 0.3s"), of("6 failed in 0.3s"));
        assert_ne!(of("error in /tmp/work/a.py"), of("error in /tmp/work/b.py"));
        assert_eq!(of(" \n"), None);
    }
}
