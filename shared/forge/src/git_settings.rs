//! Git's settings, as `git config --list --show-origin --null` prints them.

pub struct GitSetting {
    /// It is absolute or starts from the repository's root. A setting from the environment has none.
    pub file: Option<String>,
    /// The section and the name are in lower case.
    pub key: String,
    pub value: String,
}

#[derive(Default)]
pub struct GitSettings(pub Vec<GitSetting>);

impl GitSettings {
    pub fn parse(listing: &str) -> Self {
        let fields = Vec::from_iter(listing.split('\0'));
        let setting = |[origin, entry]: &[&str; 2]| {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            GitSetting {
                file: origin.strip_prefix("file:").map(Into::into),
                key: key.into(),
                value: value.into(),
            }
        };
        Self(fields.as_chunks().0.iter().map(setting).collect())
    }

    pub fn all(&self, key: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |setting| setting.key == key).map(|setting| setting.value.as_str())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).last()
    }

    /// Returns each `X` for which `section.X.name` is set, once.
    pub fn subsections(&self, section: &str, name: &str) -> Vec<&str> {
        let (prefix, suffix) = (format!("{section}."), format!(".{name}"));
        let keys = self.0.iter().map(|setting| setting.key.as_str());
        let mut found =
            Vec::from_iter(keys.filter_map(|key| key.strip_prefix(&prefix)?.strip_suffix(&suffix)));
        found.sort_unstable();
        found.dedup();
        found
    }
}

#[cfg(test)]
impl GitSettings {
    /// Takes `key=value` pairs, separated by commas.
    pub fn in_file(file: &str, pairs: &str) -> Self {
        let entry = |pair: &str| format!("file:{file}\0{}\0", pair.trim().replacen('=', "\n", 1));
        Self::parse(&pairs.split(',').map(entry).collect::<String>())
    }
}
