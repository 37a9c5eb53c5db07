//! Enforcing a policy on macOS.

use std::ffi::OsStr;
use std::process::Command;

use crate::policy::Policy;

const OFFLINE: &str = r#"(deny network*) (allow network-inbound network-bind (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"#;

pub fn command(policy: &Policy, program: &OsStr) -> Command {
    let mut command = Command::new("/usr/bin/sandbox-exec");
    command.arg("-p").arg(profile(policy)).arg(program);
    command
}

/// The last rule that matches holds, so paths are written from the shortest to the longest.
fn profile(policy: &Policy) -> String {
    let kinds = [
        (&policy.writable, "(allow file-read-data file-write* PATH)"),
        (&policy.read_only, "(allow file-read-data PATH) (deny file-write* PATH)"),
        (&policy.hidden, "(deny file-read-data file-write* PATH)"),
    ];
    let mut rules = Vec::from_iter(
        kinds.into_iter().flat_map(|(paths, rule)| paths.iter().map(move |path| (path, rule))),
    );
    rules.sort_by_key(|(path, _)| path.as_os_str().len());
    let mut lines = vec![
        r#"(version 1) (allow default) (deny file-write*) (allow file-write* (regex #"^/dev/(ttys|fd/)"))"#
            .to_owned(),
    ];
    lines.push("(deny signal) (allow signal (target same-sandbox))".to_owned());
    lines.extend(
        rules
            .into_iter()
            .map(|(path, rule)| rule.replace("PATH", &format!("(subpath {})", serde_json::json!(path)))),
    );
    lines.extend(policy.offline.then(|| OFFLINE.to_owned()));
    let deny_socket = |path| {
        format!("(deny network-outbound (remote unix-socket (path-literal {})))", serde_json::json!(path))
    };
    lines.extend(policy.sockets.iter().map(deny_socket));
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inner_rule_follows_the_outer_one_and_paths_are_quoted() {
        let policy = Policy {
            writable: vec!["/t/a\"b/work".into(), "/t".into()],
            hidden: vec!["/t/a\"b".into()],
            ..Policy::default()
        };
        let expected = [
            r#"(allow file-read-data file-write* (subpath "/t"))"#,
            r#"(deny file-read-data file-write* (subpath "/t/a\"b"))"#,
            r#"(allow file-read-data file-write* (subpath "/t/a\"b/work"))"#,
        ];
        assert_eq!(Vec::from_iter(profile(&policy).lines().skip(2)), expected);
    }
}
