//! Removes credentials from a view's copy of a git repository. A CI checkout keeps its token in git's settings.

use std::borrow::Cow;
use std::path::Path;

use ddc_text::pattern;

/// A setting is a credential if its name, in lower case, ends with one of these.
const SECRET_KEY_ENDINGS: [&str; 6] = ["extraheader", "password", "smtppass", "token", "secret", "apikey"];

/// Whether a file's name marks it as a store of credentials, such as `git credential-store` writes.
pub fn is_credential_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().contains("credential"))
}

/// Returns the text of a git config file without the settings that are credentials, and without the logins in its URLs.
pub fn scrub_config(config: &[u8]) -> Vec<u8> {
    let (mut scrubbed, mut setting) = (Vec::new(), Vec::new());
    let mut lines = config.split_inclusive(|byte| *byte == b'\n').peekable();
    while let Some(line) = lines.next() {
        setting.extend_from_slice(line);
        // A backslash at the end of a line continues the value on the next line.
        if !line.trim_ascii_end().ends_with(b"\\") || lines.peek().is_none() {
            scrubbed.extend(edit_as_text(&std::mem::take(&mut setting), scrub_setting));
        }
    }
    scrubbed
}

/// Returns a reflog without the logins in its URLs. `git pull URL` records its arguments there as they were typed.
pub fn scrub_reflog(log: &[u8]) -> Vec<u8> {
    edit_as_text(log, without_logins)
}

/// Bytes that are not UTF-8 stay as they are unless the edit changes something.
fn edit_as_text(bytes: &[u8], edit: impl Fn(&str) -> Cow<'_, str>) -> Vec<u8> {
    let text = String::from_utf8_lossy(bytes);
    let edited = edit(&text);
    if edited == text { bytes.to_vec() } else { edited.into_owned().into_bytes() }
}

fn scrub_setting(line: &str) -> Cow<'_, str> {
    // A setting may follow its section's header on the same line.
    let header_end = line.find(']').filter(|_| line.trim_start().starts_with('[')).map_or(0, |at| at + 1);
    let (header, setting) = line.split_at(header_end);
    if is_credential(setting) { format!("{}\n", without_logins(header)).into() } else { without_logins(line) }
}

fn is_credential(setting: &str) -> bool {
    let Some((key, value)) = setting.split_once('=') else { return false };
    match key.trim_matches([' ', '\t', '#', ';']).to_ascii_lowercase().as_str() {
        "pass" => true,
        // A credential helper can be a line of shell that prints the password.
        "helper" => value.contains("password"),
        // An included file may exist only to hold the token.
        "path" => is_credential_file(value.trim().as_ref()),
        key => SECRET_KEY_ENDINGS.iter().any(|ending| key.ends_with(ending)),
    }
}

/// Over HTTP a token may stand in the user's place, so the whole login goes. Other URLs keep a user that has no
/// password.
fn without_logins(text: &str) -> Cow<'_, str> {
    if !text.contains("://") || !text.contains('@') {
        return text.into();
    }
    pattern!(r#"(?i)(https?://)[^/\s"]*@|(://)[^/\s":]*:[^/\s"]*@"#).replace_all(text, "$1$2")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_and_other_settings_stay() {
        for (config, expected) in [
            ("\turl = https://me:p@ss@h.invalid/a@b.git\n", "\turl = https://h.invalid/a@b.git\n"),
            ("[url \"https://token@h.invalid/\"]\n", "[url \"https://h.invalid/\"]\n"),
            ("\tproxy = socks5://me:pass@h.invalid\n", "\tproxy = socks5://h.invalid\n"),
            ("[http] extraHeader = Authorization: \\\n basic abc\n[a]\n", "[http]\n[a]\n"),
            ("\thelper = \"!f() { echo password=abc; }; f\"\n", "\n"),
            ("\tpath = /runner/git-credentials-1.config\n", "\n"),
        ] {
            assert_eq!(String::from_utf8(scrub_config(config.as_bytes())).unwrap(), expected);
        }
        let harmless =
            b"\turl = ssh://git@h.invalid/a\n\tname = Ren\xe9\n\tsigningKey = AB12\n\thelper = cache";
        assert_eq!(scrub_config(harmless), harmless);
    }
}
