//! Rewriting the paths in a text, for files and commands that are used in another folder than the one they name.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A mapping of paths. Each pair is a folder and the folder that takes its place.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Relocation(Vec<(PathBuf, PathBuf)>);

impl Relocation {
    pub fn and(mut self, from: &Path, to: &Path) -> Self {
        self.0.extend((from != to).then(|| (from.to_owned(), to.to_owned())));
        self
    }

    pub fn reversed(&self) -> Self {
        Self(self.0.iter().map(|(from, to)| (to.clone(), from.clone())).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn path(&self, path: &Path) -> PathBuf {
        self.word(path.as_os_str()).into()
    }

    pub fn word(&self, word: &OsStr) -> OsString {
        OsString::from_vec(self.bytes(word.as_bytes()))
    }

    pub fn text(&self, text: &str) -> String {
        String::from_utf8_lossy_owned(self.bytes(text.as_bytes()))
    }

    /// Rewrites each path in the text. The longest matching folder decides, so a path is not rewritten twice even if
    /// the new folder lies inside the old one.
    pub fn bytes(&self, text: &[u8]) -> Vec<u8> {
        let is_in_a_name =
            |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte) || !byte.is_ascii();
        let (mut rewritten, mut done) = (Vec::with_capacity(text.len()), 0);
        for start in (0..text.len()).filter(|at| text[*at] == b'/') {
            if start < done || text[..start].last().is_some_and(is_in_a_name) {
                continue;
            }
            let rules = self.0.iter().flat_map(|(from, to)| [(to, to), (from, to)]);
            let rules = rules.map(|(from, to)| (from.as_os_str().as_bytes(), to.as_os_str().as_bytes()));
            let is_named = |(from, _): &(&[u8], _)| {
                text[start..].strip_prefix(*from).is_some_and(|rest| !rest.first().is_some_and(is_in_a_name))
            };
            if let Some((from, to)) = rules.filter(is_named).max_by_key(|(from, _)| from.len()) {
                rewritten.extend_from_slice(&text[done..start]);
                rewritten.extend_from_slice(to);
                done = start + from.len();
            }
        }
        rewritten.extend_from_slice(&text[done..]);
        rewritten
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_are_rewritten_and_none_twice() {
        let relocation = Relocation::default().and("/a/b".as_ref(), "/a/b/view".as_ref());
        for (text, expected) in [
            ("/a/b", "/a/b/view"),
            ("#!/a/b/bin:/a/b 'file:///a/b'", "#!/a/b/view/bin:/a/b/view 'file:///a/b/view'"),
            ("/a/bc /x/a/b /a/b.txt /a/b/view/f", "/a/bc /x/a/b /a/b.txt /a/b/view/f"),
        ] {
            assert_eq!(relocation.text(text), expected);
        }
        assert_eq!(relocation.reversed().text("/a/b/view/f /a/b/g"), "/a/b/f /a/b/g");
    }
}
