//! Which variables hold a secret, by their names and their values.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::shapes::{self, looks_random};

/// A name with a word that ends in one of these is a secret's.
const ENDINGS: &str = "KEY KEYS TOKEN SECRET SECRETS PASSWORD PASSWORDS PASSWD PASSPHRASE PASSCODE CREDENTIALS CREDS \
    WEBHOOK WEBHOOKS MNEMONIC";
/// At the start of a name these mean something else, as `PW` does Playwright.
const LATER_WORDS: &str = "PW PSW PSWD PSK DSN CRED CREDENTIAL";
const LAST_WORDS: &str = "AUTH AUTHORIZATION PAT COOKIE COOKIES JWT BEARER OTP TOTP SAS SK SALT PEPPER";
/// These are as often about something harmless, so the value must look like a secret too.
const DOUBTFUL_WORDS: &str = "AUTH SESSION HOOK HEADERS LICENSE PRIVATE SIGNING KUBECONFIG";
const LOOK_ALIKES: &str =
    "MONKEY MONKEYS HOTKEY HOTKEYS VALKEY TURKEY HOCKEY BYPASS COMPASS ASKPASS TIKTOKEN";
const COUNTS: &str = "MAX MIN NUM LIMIT BUDGET COUNT";
/// Such a variable says where a secret is, or of what kind.
const ABOUT_A_SECRET: &str = "NAME FILE PATH DIR TYPE HOST";
/// Code may well repeat such a setting, however random it looks.
const SETTINGS: &str = "ID IDS SID SHA HASH COMMIT REVISION VERSION TAG IMAGE MODEL BUCKET REGION USER USERNAME EMAIL \
    DOMAIN ADDRESS ARN PREFIX HEADER ALGORITHM ISSUER AUDIENCE TTL EXPIRY";
const PUBLISHED: &str = "PUBLIC PUBLISHABLE";
const PLACEHOLDERS: &str = "A ABC ADMIN API CHANGE CHANGEME CHANGETHIS DEFAULT DEV DEVELOPMENT DUMMY EXAMPLE FAKE HERE IN \
    KEY LOCAL ME MY NOT PASS PASSWORD PLACEHOLDER POSTGRES PRODUCTION REPLACE ROOT SECRET SET SK TEST TESTING THIS TODO TOKEN YOUR";

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

pub(super) struct Variable<'a> {
    /// Of its name, in upper case.
    words: Vec<String>,
    value: &'a str,
    /// The settings say that it is a secret.
    is_declared: bool,
}

impl<'a> Variable<'a> {
    pub fn new(name: &str, value: &'a str, is_declared: bool) -> Self {
        let words = name.split(['_', '-', '.', ':']).map(str::to_ascii_uppercase).collect();
        Self { words, value, is_declared }
    }

    /// Git's settings and the proxies are needed by every child.
    pub fn is_withheld(&self) -> bool {
        let is_needed = self.is_a_git_setting() || self.words.len() > 1 && self.ends_with("PROXY");
        self.is_declared
            || self.words == ["SSH", "AUTH", "SOCK"]
            || !is_needed && (self.has_secret_name() || !self.credentials().is_empty())
    }

    /// What to mask: the credentials inside its value, and all of that if the name marks it. In an env file, so does a random look.
    pub fn secrets(&self, is_in_a_file: bool) -> Vec<&'a str> {
        let is_marked = self.has_secret_name() && !self.ends_with(ABOUT_A_SECRET) && !self.is_a_git_setting();
        let is_random = is_in_a_file && looks_random(self.value.as_bytes()) && !self.value.contains(' ');
        let whole = (self.is_declared || is_marked || is_random).then_some(self.value);
        whole.into_iter().chain(self.credentials()).collect()
    }

    /// Whether a file could have this secret of its own only by copying it, and should not.
    pub fn is_unmistakable(&self, secret: &str) -> bool {
        let is_filler =
            |word: &str| is_among(word, PLACEHOLDERS) || word.bytes().all(|byte| b"xX".contains(&byte));
        let is_a_part = self.credentials().contains(&secret);
        if secret.split(|c: char| !c.is_ascii_alphabetic()).all(is_filler) || self.has(PUBLISHED) {
            false
        } else if is_a_part || self.is_declared {
            true
        } else if self.ends_with(SETTINGS) || self.ends_with(ABOUT_A_SECRET) {
            false
        } else if secret.contains("://") {
            self.has("WEBHOOK WEBHOOKS HOOK DSN") && has_random_word(secret)
        } else if self.has_secret_name() {
            // `SORT_KEY=created_at` is a name, and a passphrase is made of words too.
            let is_wording = secret.bytes().all(|byte| byte.is_ascii_lowercase() || b"_-.: ".contains(&byte));
            !is_wording || secret.len() >= 20 || !self.ends_with("KEY KEYS TOKEN COOKIE")
        } else {
            secret.len() >= 16 && has_random_word(secret)
        }
    }

    fn has_secret_name(&self) -> bool {
        let is_a_number = self.value.parse::<u32>().is_ok();
        let is_a_folder =
            self.value.starts_with('/') || matches!(&self.words[..], [it] if is_among(it, "PWD OLDPWD"));
        let marks = |(position, word): (usize, &String)| {
            let is_last = position + 1 == self.words.len();
            // `API_KEY2` is the second of its kind.
            let word = word.trim_end_matches(|c: char| c.is_ascii_digit());
            !is_among(word, LOOK_ALIKES)
                && (ENDINGS.split(' ').any(|ending| word.ends_with(ending))
                    || (is_last || position > 0) && is_among(word, LATER_WORDS)
                    || is_last && is_among(word, LAST_WORDS)
                    || word.ends_with("PASS") && (is_last || position > 0 && self.value.len() > 5)
                    || word.ends_with("PWD") && !is_a_folder
                    || word.ends_with("TOKENS") && !is_a_number && !self.has(COUNTS)
                    || is_among(word, DOUBTFUL_WORDS) && self.has_secret_look())
        };
        !(self.has(COUNTS) && is_a_number) && self.words.iter().enumerate().any(marks)
    }

    fn has_secret_look(&self) -> bool {
        let is_a_place =
            self.value.starts_with(['/', '~']) || self.value.contains(":/tmp/") || self.value.contains("=/");
        let is_a_login_page = self.value.contains("://") && !self.has("HOOK");
        !is_a_place && !is_a_login_page && !self.ends_with(SETTINGS) && has_random_word(self.value)
    }

    /// Such as the password in a URL, a connection string, a list of options or JSON.
    fn credentials(&self) -> Vec<&'a str> {
        let mut found = Vec::from_iter(shapes::find(self.value).into_iter().map(|span| &self.value[span]));
        if self.value.contains(['=', '"']) {
            static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
                let name = r#"(?i)(?:passw(?:or)?d|\bpwd|secret|token|(?:api|account|access)[_-]?key|"auth)"#;
                let value = r#"(?:=|": ?")['"{]?([^\s;&,'"}$/][^\s;&,'"}]{3,})"#;
                Regex::new(&[name, value].concat()).expect("the pattern is valid")
            });
            found.extend(ASSIGNMENT.captures_iter(self.value).filter_map(|it| Some(it.get(1)?.as_str())));
        }
        found
    }

    fn is_a_git_setting(&self) -> bool {
        matches!(&self.words[..], [git, config, key, _] if [git, config, key] == ["GIT", "CONFIG", "KEY"])
    }

    fn has(&self, list: &str) -> bool {
        self.words.iter().any(|word| is_among(word, list))
    }

    fn ends_with(&self, list: &str) -> bool {
        self.words.last().is_some_and(|word| is_among(word, list))
    }
}

fn has_random_word(value: &str) -> bool {
    value
        .split(|c: char| !c.is_ascii_alphanumeric())
        .any(|word| word.len() >= 10 && looks_random(word.as_bytes()))
}

/// The variables that an env file sets, less those that it only computes. A quoted value may span lines.
pub(super) fn assignments(text: &str) -> Vec<(&str, &str)> {
    let (mut found, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let (line, next) = rest.split_once('\n').unwrap_or((rest, ""));
        let assignment = line
            .split_once('=')
            .map(|(name, _)| (name, rest[name.len() + 1..].trim_start_matches([' ', '\t'])));
        rest = next;
        let Some((name, after)) = assignment else { continue };
        let quote = after.chars().next().filter(|first| "\"'`".contains(*first));
        // What is commented out may still be a secret, but ends with its line.
        let within = if name.contains('#') { after.lines().next().unwrap_or_default() } else { after };
        let value = match quote.and_then(|quote| within[1..].split_once(quote)) {
            Some((quoted, _)) => quoted,
            None => after.lines().next().unwrap_or_default().split(" #").next().unwrap_or_default().trim(),
        };
        if !value.starts_with("$(") && !value.starts_with("${") {
            found.push((
                name.split_whitespace().next_back().unwrap_or_default().trim_start_matches('#'),
                value,
            ));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variable(line: &str) -> Variable<'_> {
        let (name, value) = line.split_once('=').unwrap();
        Variable::new(name, value, false)
    }

    #[test]
    fn tells_secret_variables_from_their_look_alikes() {
        let by_name = "OPENAI_API_KEY GITHUB_TOKEN PGPASSWORD npm_config__auth SSH_AUTH_SOCK MYSQL_PWD STRIPE_KEYS DB_PW \
            NEXUS_CREDS SSHPASS SENTRY_DSN API_TOKENS API_KEY2 CI_JOB_JWT HASH_SALT spring.datasource.password";
        for name in by_name.split(' ') {
            assert!(Variable::new(name, "x", false).is_withheld(), "{name}");
        }
        for line in [
            "DATABASE_URL=postgres://app:s3cr3t@db/x",
            "STORAGE=AccountName=a;AccountKey=abcd==;",
            "ConnectionStrings__Main=Server=db;Uid=app;Pwd=swordfish;",
            "PG=host=db password=swordfish",
            "JAVA_OPTS=-Xmx1g -Ddb.password=swordfish",
            "BLOB=https://a.blob.core.windows.net/c?sv=2024&sig=a1b2c3d4e5f6g7h8i9",
            "ERRORS=https://0123456789abcdef0123a4b5@o1.ingest.sentry.io/2",
            "ALERTS=https://discord.com/api/webhooks/1234/abcdefgh",
            "DEPLOY_HOOK_URL=https://api.example.com/deploy/a1b2c3d4e5f6",
            "BW_SESSION=a1b2c3d4e5f6==",
            "OTEL_EXPORTER_OTLP_HEADERS=x-honeycomb-team=a1b2c3d4e5f6",
            r#"DOCKER_CONFIG_JSON={"auths":{"r":{"auth":"dXNlcjpwYXNz"}}}"#,
        ] {
            assert!(variable(line).is_withheld(), "{line}");
        }
        for line in [
            "PATH=/opt/token:/usr/bin",
            "PWD=/tmp",
            "OLDPWD=/tmp",
            "INIT_PWD=/tmp",
            "GIT_AUTHOR_NAME=x",
            "TOKENIZERS_PARALLELISM=false",
            "MAX_TOKENS=4k",
            "CONTEXT_TOKENS=4096",
            "TOKEN_LIMIT=4096",
            "PW_TEST_REPORTER=list",
            "GIT_CONFIG_KEY_0=user.name",
            "GIT_ASKPASS=/usr/bin/ask",
            "VALKEY_URL=redis://cache",
            "REMOTE=ssh://git@example.com/a",
            "HTTPS_PROXY=http://me:s3cr3t@proxy",
            "LS_COLORS=di=1;34:*passwd=0;38",
            "DESKTOP_SESSION=gnome",
            "TERM_SESSION_ID=w0t0p0a1b2c3d4",
            "DBUS_SESSION_BUS_ADDRESS=unix:path=/run/bus,guid=a1b2c3d4e5f6",
            "KUBECONFIG=/home/a1b2c3d4e5f6/config",
        ] {
            assert!(!variable(line).is_withheld(), "{line}");
        }
    }

    #[test]
    fn a_setting_or_a_placeholder_is_not_taken_for_a_copied_secret() {
        let unmistakable = |line| {
            let variable = variable(line);
            variable.secrets(true).into_iter().any(|secret| variable.is_unmistakable(secret))
        };
        for line in ["MAPS=q7w8e9r0t1y2u3i4o5", "DB_PASSWORD=correct-horse", "DB=mysql://app:Tr0ub4dor@db"] {
            assert!(unmistakable(line), "{line}");
        }
        for line in [
            "SORT_KEY=created_at",
            "DB_PASSWORD=password123",
            "API_KEY=your-api-key-here",
            "TOKEN_URL=https://login.example.com/oauth2/token",
            "WEBHOOK_URL=http://localhost:3000/hooks",
            "GIT_COMMIT=a1b2c3d4e5f6a7b8c9d0",
            "STRIPE_PUBLISHABLE_KEY=pk_live_a1b2c3d4e5",
        ] {
            assert!(!unmistakable(line), "{line}");
        }
    }

    #[test]
    fn reads_the_forms_of_an_env_file() {
        let text = "export A='x #y' # z\nB = two words # z\n#C=old\nD=$(pass d)\nE=\"one\ntwo\"\nF=\nG=last";
        assert_eq!(
            assignments(text),
            [("A", "x #y"), ("B", "two words"), ("C", "old"), ("E", "one\ntwo"), ("F", ""), ("G", "last")]
        );
    }
}
