//! Which variables hold a secret, by their names and their values.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex_lite::Regex;

use crate::shapes::{self, looks_random};
use crate::url;
use crate::values::{
    has_random_word, is_among, is_common_word, is_file_path, is_placeholder, is_plain_word, reads_as_words,
};

/// A name is a secret's if one of its words ends in one of these.
const ENDINGS: &str = "KEY KEYS TOKEN SECRET SECRETS PASSWORD PASSWORDS PASSWD PASSPHRASE PASSCODE CREDENTIALS CREDS \
    WEBHOOK WEBHOOKS MNEMONIC";
/// These mark a secret except at the start of a name, where `PW`, for one, means Playwright.
const LATER_WORDS: &str = "PW PSW PSWD PSK DSN CRED CREDENTIAL";
const LAST_WORDS: &str = "AUTH AUTHORIZATION PAT COOKIE COOKIES JWT BEARER OTP TOTP SAS SK SALT PEPPER";
/// These are as often about something harmless, so the value must look like a secret too.
const DOUBTFUL_WORDS: &str = "AUTH SESSION HOOK HEADERS LICENSE PRIVATE SIGNING KUBECONFIG";
const LOOK_ALIKES: &str =
    "MONKEY MONKEYS HOTKEY HOTKEYS VALKEY TURKEY HOCKEY BYPASS COMPASS ASKPASS TIKTOKEN";
const COUNTS: &str = "MAX MIN NUM LIMIT BUDGET COUNT";
/// A name that ends in one of these says where a secret is, or of what kind.
const ABOUT_A_SECRET: &str = "NAME FILE PATH DIR TYPE HOST SCHEME PROVIDER PROVIDERS HELPER COMMAND";
/// A name that ends in one of these is a setting's, which code may well repeat however random it looks.
const SETTINGS: &str = "ID IDS SID SHA HASH COMMIT REVISION VERSION TAG IMAGE MODEL BUCKET REGION USER USERNAME EMAIL \
    DOMAIN ADDRESS ARN PREFIX HEADER ALGORITHM ISSUER AUDIENCE TTL EXPIRY";
const PUBLISHED: &str = "PUBLIC PUBLISHABLE";
/// With one of these in its name, a key is one by which data is looked up, unless its value is random.
const LOOKUP_WORDS: &str = "CACHE SORT PARTITION PRIMARY FOREIGN ROUTING STORAGE ROW RANGE INDEX LOOKUP LOCK QUEUE \
    OBJECT PROJECT CONFIG FEATURE FLAG STATE CONTEXT";
/// People choose the values of such variables themselves, so a plain word can be the secret.
const PASSWORD_ENDINGS: &str = "PASSWORD PASSWD PASSPHRASE PASSCODE PASS PWD PW SECRET";

pub struct Variable<'a> {
    /// The words of the name, in upper case.
    words: Vec<String>,
    value: &'a str,
    /// ddc's settings say that this variable is a secret.
    is_declared: bool,
}

impl<'a> Variable<'a> {
    pub fn new(name: &str, value: &'a str, is_declared: bool) -> Self {
        let words = name.split(['_', '-', '.', ':']).map(str::to_ascii_uppercase).collect();
        Self { words, value, is_declared }
    }

    /// A proxy is never withheld, since no child could reach the network without it.
    pub fn is_withheld(&self) -> bool {
        let is_a_proxy = self.words.len() > 1 && self.ends_with("PROXY");
        self.is_declared
            || self.words == ["SSH", "AUTH", "SOCK"]
            || !is_a_proxy && (self.has_secret_name() || !self.credentials().is_empty())
    }

    pub fn is_secret_setting(&self) -> bool {
        self.is_declared || self.is_marked_by_name() || !self.credentials().is_empty()
    }

    /// Returns the texts to mask. They are the credentials inside the value, and the whole value if its name marks
    /// it. In an env file a value that looks random counts whatever its name.
    pub fn secrets(&self, is_in_a_file: bool) -> Vec<String> {
        let looks_like_a_key = || {
            let is_text_or_url = self.value.contains(' ') || self.value.contains("://");
            looks_random(self.value.as_bytes()) && !is_text_or_url && !reads_as_words(self.value)
        };
        let mut secrets = self.secret_parts();
        if self.is_declared || self.is_marked_by_name() || is_in_a_file && looks_like_a_key() {
            secrets.push(self.value.to_owned());
        }
        secrets.retain(|secret| !is_plain_word(secret) || self.is_chosen_password(secret));
        secrets
    }

    /// Whether a file could hold this secret of the variable only by copying it, and should not.
    pub fn is_unmistakable(&self, secret: &str) -> bool {
        if is_placeholder(secret) || self.has(PUBLISHED) {
            false
        } else if self.is_declared || self.secret_parts().iter().any(|part| part == secret) {
            true
        } else if self.ends_with(SETTINGS) || self.ends_with(ABOUT_A_SECRET) {
            false
        } else if secret.contains("://") {
            self.has("WEBHOOK WEBHOOKS HOOK DSN") && has_random_word(secret)
        } else if self.has_secret_name() {
            // A short key in lower case is likely to be a name. A long one may be a passphrase.
            let is_wording = secret.bytes().all(|byte| byte.is_ascii_lowercase() || b"_-.: ".contains(&byte));
            !is_wording || secret.len() >= 20 || !self.ends_with("KEY KEYS TOKEN COOKIE")
        } else {
            secret.len() >= 16 && has_random_word(secret)
        }
    }

    /// Whether the name says that the value itself is a secret, and the value does not show otherwise.
    fn is_marked_by_name(&self) -> bool {
        let is_a_lookup_key = || {
            self.ends_with("KEY KEYS")
                && self.has(LOOKUP_WORDS)
                && !self.has("SECRET")
                && reads_as_words(self.value)
        };
        self.has_secret_name()
            && !self.ends_with(ABOUT_A_SECRET)
            && !is_file_path(self.value)
            && !is_a_lookup_key()
    }

    /// Whether a plain word is a password of the user's own. One that repeats the user or the database of its URL is not.
    fn is_chosen_password(&self, word: &str) -> bool {
        let names_a_password =
            |last: &String| PASSWORD_ENDINGS.split(' ').any(|ending| last.ends_with(ending));
        let is_a_password = word != self.value || self.words.last().is_some_and(names_a_password);
        is_a_password && !is_common_word(word) && self.value.matches(word).count() == 1
    }

    /// Returns the secrets inside the value, each also as it reads with a URL's escapes decoded.
    fn secret_parts(&self) -> Vec<String> {
        let mut parts = self.credentials();
        // A variable is not withheld for these, since the address of a gateway or a mirror often has such a part.
        if !self.ends_with(SETTINGS) && !self.has(PUBLISHED) {
            parts.extend(url::random_parts(self.value));
        }
        let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        parts.into_iter().flat_map(|part| [part.to_owned(), decoded(part)]).collect()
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
        let is_a_count = self.has(COUNTS) && is_a_number;
        !is_a_count && !self.names_a_git_setting() && self.words.iter().enumerate().any(marks)
    }

    fn has_secret_look(&self) -> bool {
        let is_a_place =
            self.value.starts_with(['/', '~']) || self.value.contains(":/tmp/") || self.value.contains("=/");
        let is_a_login_page = self.value.contains("://") && !self.has("HOOK");
        !is_a_place && !is_a_login_page && !self.ends_with(SETTINGS) && has_random_word(self.value)
    }

    /// Returns the credentials inside the value, such as the password in a URL, a connection string, a list of options or JSON.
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

    /// `GIT_CONFIG_KEY_0` holds the name of a setting, and no key.
    fn names_a_git_setting(&self) -> bool {
        matches!(&self.words[..], [git, config, key, _] if [git, config, key] == ["GIT", "CONFIG", "KEY"])
    }

    fn has(&self, list: &str) -> bool {
        self.words.iter().any(|word| is_among(word, list))
    }

    fn ends_with(&self, list: &str) -> bool {
        self.words.last().is_some_and(|word| is_among(word, list))
    }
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
            variable.secrets(true).iter().any(|secret| variable.is_unmistakable(secret))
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
}
