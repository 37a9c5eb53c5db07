//! Removing the tokens from a tool's settings, so that a child can still have the rest.

use ddc_redact::{is_secret_setting, without_url_logins};
use ddc_text::pattern;
use ddc_text::pattern::Captures;

#[derive(Clone, Copy, PartialEq)]
pub enum SettingsFormat {
    /// INI, YAML, XML or properties, with one setting on each line.
    Lines,
    /// Git's INI, which can include other files.
    Git,
    Toml,
}

/// Settings that hold no token come back unchanged.
pub fn without_tokens(settings: &str, format: SettingsFormat) -> String {
    let text = without_url_logins(settings);
    // A conda channel has its token in its path.
    let text = pattern!(r"(https?://[^\s/]+)/t/[\w-]{8,}/").replace_all(&text, "$1/");
    let as_toml = if format == SettingsFormat::Toml { toml_without_tokens(&text) } else { None };
    as_toml.unwrap_or_else(|| lines_without_tokens(&xml_without_passwords(&text)))
}

/// A value that only names a variable is no token. Git's signing key is a public one.
fn is_token(name: &str, value: &str) -> bool {
    let is_harmless = value.starts_with(['$', '%'])
        || ["", "true", "false"].contains(&value)
        || ["signingkey", "helper"].iter().any(|harmless| name.eq_ignore_ascii_case(harmless));
    !is_harmless && (name.ends_with("AuthIdent") || is_bundler_host(name) || is_secret_setting(name, value))
}

/// Bundler keeps a login under the name of its host, with `__` for each dot.
fn is_bundler_host(name: &str) -> bool {
    name.contains("__")
        && name.starts_with("BUNDLE_")
        && !pattern!(r"^BUNDLE_(?:(?:BUILD|MIRROR|LOCAL)__|GEM__[A-Z]+(?:_[A-Z]+)*$)").is_match(name)
}

/// Returns `None` if the text is not TOML.
fn toml_without_tokens(text: &str) -> Option<String> {
    let original: toml::Table = text.parse().ok()?;
    let mut table = original.clone();
    remove_tokens(&mut table, "");
    Some(if table == original { text.to_owned() } else { table.to_string() })
}

fn remove_tokens(table: &mut toml::Table, table_name: &str) {
    table.retain(|name, value| {
        match value {
            // Cargo's `[env]` can give a variable as `NAME = { value = "..." }`, which is not valid without the value.
            toml::Value::String(text) if name == "value" && is_token(table_name, text) => text.clear(),
            toml::Value::String(text) => return !is_token(name, text),
            toml::Value::Table(inner) => remove_tokens(inner, name),
            toml::Value::Array(items) => {
                items
                    .iter_mut()
                    .filter_map(toml::Value::as_table_mut)
                    .for_each(|inner| remove_tokens(inner, name));
            }
            _ => {}
        }
        true
    });
}

/// Empties the elements in which Maven keeps a login.
fn xml_without_passwords(text: &str) -> String {
    const NAMES: &str = "(?:password|passphrase|httpHeaders)";
    let emptied = |found: &Captures<'_>| {
        let names_a_variable = found[2].trim_start().starts_with("${");
        if names_a_variable { found[0].to_owned() } else { [&found[1], &found[3]].concat() }
    };
    pattern!("(?s)(<", NAMES, ">)(.*?)(</", NAMES, ">)").replace_all(text, emptied).into_owned()
}

fn lines_without_tokens(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut kept, mut lines) = (String::new(), text.split_inclusive('\n').peekable());
    while let Some(line) = lines.next() {
        if !sets_a_token(line) {
            kept.push_str(line);
            continue;
        }
        // The value may go on after a backslash, or in a YAML block.
        let (is_block, mut last) = (pattern!(r": [|>]-?\s*$").is_match(line), line);
        while let Some(next) =
            lines.next_if(|next| last.trim_end().ends_with('\\') || is_block && indent(next) > indent(line))
        {
            last = next;
        }
    }
    kept
}

fn sets_a_token(line: &str) -> bool {
    let setting = pattern!(r#"^[\s#;]*(?:<add key=")?"?(\S*?)"?(?:\s*=|: | value=| ")\s*["']?(.*)"#);
    setting.captures(line).is_some_and(|found| {
        let value = found[2].trim_end().trim_end_matches(['"', '\'']);
        // Removing the line that opens a list or a table would break the file.
        !value.starts_with(['[', '{']) && is_token(&found[1], value)
    })
}

#[cfg(test)]
mod tests {
    use super::{SettingsFormat, without_tokens};

    #[test]
    fn tokens_go_and_other_settings_stay() {
        for (settings, expected) in [
            (
                "@a:registry=https://r.example/\n//r.example/:_authToken=t0k\n_auth = dTpw\n",
                "@a:registry=https://r.example/\n",
            ),
            ("index-url = https://me@corp:pw@r.example/simple\n", "index-url = https://r.example/simple\n"),
            ("[url \"https://t0k@example.com/\"]\n", "[url \"https://example.com/\"]\n"),
            ("nodeLinker: pnp\nnpmAuthToken: t0k\nnpmAuthIdent: me:pw\n", "nodeLinker: pnp\n"),
            ("<id>a</id><password>pw</password>", "<id>a</id><password></password>"),
            ("org.gradle.caching=true\nnexusPassword=pw\n", "org.gradle.caching=true\n"),
            ("npmAuthToken: >-\n  t0k\nnodeLinker: pnp\n", "nodeLinker: pnp\n"),
            (" - https://conda.example/t/ab-0123456789/main\n", " - https://conda.example/main\n"),
            ("<password>\n<![CDATA[p<w]]></password>", "<password></password>"),
            ("BUNDLE_GEM__TEST: \"rspec\"\nBUNDLE_GEM__FURY__IO: \"t0k\"\n", "BUNDLE_GEM__TEST: \"rspec\"\n"),
            ("<add key=\"ClearTextPassword\" value=\"pw\" />\n", ""),
            ("BUNDLE_JOBS: \"4\"\nBUNDLE_GEMS__EXAMPLE__COM: \"me:pw\"\n", "BUNDLE_JOBS: \"4\"\n"),
        ] {
            assert_eq!(without_tokens(settings, SettingsFormat::Lines), expected);
        }
        for settings in [
            "//r.example/:_authToken=${NPM_TOKEN}\nalways-auth=true\n",
            "<password>${env.PASSWORD}</password>",
            "[user]\n\tsigningkey = ABCD1234\n\temail = me@example.com\n[url \"ssh://git@example.com/\"]\n",
        ] {
            assert_eq!(without_tokens(settings, SettingsFormat::Lines), settings);
        }
    }

    #[test]
    fn toml_loses_its_tokens_and_keeps_its_structure() {
        let harmless =
            "global-credential-providers = [\n  'cargo:token',\n]\ncache-keys = [{ file = 'a' }]\n";
        for format in [SettingsFormat::Lines, SettingsFormat::Toml] {
            assert_eq!(without_tokens(harmless, format), harmless);
        }
        let settings =
            harmless.to_owned() + "'@a' = { token = 't0k', url = 'u' }\n[env]\nAPI_TOKEN = { value = 't0k' }";
        let expected = harmless.to_owned() + "'@a'.url = 'u'\nenv.API_TOKEN.value = ''";
        assert_eq!(without_tokens(&settings, SettingsFormat::Toml).parse::<toml::Table>(), expected.parse());
    }
}
