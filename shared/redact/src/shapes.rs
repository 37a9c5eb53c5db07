//! Secrets that are known by their look, and the ordinary code that looks like them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

/// A kind of secret. Group 1 of the pattern is hidden. The pattern is compiled only once some text
/// holds one of the lower-case cues, which keeps start-up quick.
struct Shape {
    cues: &'static [&'static str],
    pattern: LazyLock<Regex>,
    /// Spares a match that is ordinary code, which a judge needs to read.
    is_code: fn(&Captures<'_>) -> bool,
}

const NAME: &str = concat!(
    r"(?:(?i:token|secret|passw(?:or)?d|(?:api|session|private|signing|access|secret|encryption)[_-]?key",
    r"|credentials?|cookie|\bauth|authorization)|_KEY|_PASS)",
);
const GAP: &str = r"(?:\s|\\n|\\r)+";
/// What may stand between the lines of a key: white space, line numbers, or the joints of string literals.
const JOINT: &str = r#"(?:[\s"'+,]|\\n|\\r|\d{1,6}(?:[\t:|]|(?u:→)))+"#;
static KEY_LINES: LazyLock<String> = LazyLock::new(|| {
    format!(r"(?:{JOINT}[-+]?[A-Za-z0-9+/=]{{16,}})+(?:{JOINT}-?[A-Za-z0-9+/]+=+|{GAP}[-+]?[A-Za-z0-9+/=]+)?")
});
/// A word's start, also right after a colour code or an escaped line break.
const START: &str = r"(?:\b|[\d\[]m|\\[nrt])";
const NAME_CUES: &[&str] = &["token", "secret", "pass", "key", "credential", "cookie", "auth"];

macro_rules! shape {
    ($cues:expr, $pattern:expr) => {
        shape!($cues, $pattern, |_| false)
    };
    ($cues:expr, $pattern:expr, $is_code:expr) => {
        Shape { cues: $cues, pattern: LazyLock::new(|| compile(&($pattern))), is_code: $is_code }
    };
}

static SHAPES: [Shape; 15] = [
    shape!(
        &["private key"],
        format!(
            r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?:{GAP}[A-Za-z-]+: [ -\[\]-~]*)*{})",
            *KEY_LINES
        )
    ),
    // A private key with its beginning cut off, as in the tail of a long output.
    shape!(
        &["private key"],
        format!(
            r"([A-Za-z0-9+/=]{{16,}}(?:{}|{JOINT}[-+]?[A-Za-z0-9+/=]+)?){JOINT}[-+]?-----END [A-Z ]*PRIVATE KEY",
            *KEY_LINES
        )
    ),
    shape!(&["basic ", "token "], r"\b(?:Basic|Token) ([A-Za-z0-9+/_-]{12,}=*)", |found| !looks_encoded(
        &found[1]
    )),
    shape!(
        &[
            "sk-",
            "k_live_",
            "xox",
            "xapp-",
            "ghp_",
            "gho_",
            "ghs_",
            "ghu_",
            "github_pat_",
            "glpat-",
            "akia",
            "aiza",
            "eyj"
        ],
        START.to_owned()
            + r"((?:sk-ant-|sk-proj-|[sr]k_live_|xox[abp]-|xapp-|gh[opsu]_|github_pat_|glpat-)[\w-]{8,}|sk-\w{20,}|AKIA[A-Z0-9]{12,}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)"
    ),
    shape!(
        &["bearer "],
        r"\bBearer ([\w.~+/=-]*\d[\w.~+/=-]{7,}|[\w.~+/=-]{7,}\d[\w.~+/=-]*|[\w.~+/=-]{20,})"
    ),
    shape!(
        &["authorization"],
        r#"(?i)authorization["']?\s*[:=]\s*["']?(?:basic|bearer|token) ([\w.~+/=-]{6,})"#
    ),
    shape!(&["://"], r#"://[^\s/:@"']*:([^\s/@"'${<][^\s/"']*)@"#),
    shape!(&["/bot", "hooks.slack.com"], r"/bot\d+:([\w-]{20,})|hooks\.slack\.com/services/([\w/]+)"),
    shape!(
        &[
            "hf_",
            "npm_",
            "pypi-",
            "gsk_",
            "xai-",
            "sk-or-",
            "whsec_",
            "shpat_",
            "dop_v1_",
            "dckr_pat_",
            "hvs."
        ],
        START.to_owned()
            + r"((?:(?:hf|npm|gsk|whsec|shpat|dop_v1|dckr_pat)_|pypi-|xai-|sk-or-v1-|hvs\.)[A-Za-z0-9]{24}[\w-]*)"
    ),
    // A key in the place of a user's name, as in Sentry's DSN.
    shape!(&["://"], r"://([A-Za-z0-9]{20,})@", |found| !looks_random(&found[1])),
    shape!(
        &["hook", "hc-ping.com"],
        r"(?:discord(?:app)?\.com/api/webhooks|webhook\.office\.com/webhookb2|hooks\.zapier\.com/hooks/catch|hooks\.slack\.com/(?:triggers|workflows)|hc-ping\.com)/([\w/@-]{8,})"
    ),
    shape!(&["accountkey=", "sig="], r"\bAccountKey=([\w+/]{8,}=*)|[?&]sig=([\w%+/=-]{16,})"),
    // A connection string's password comes after another of its settings.
    shape!(&[";pwd=", ";password="], r#"=[^;=\n]*;(?i:pwd|password)=([^\s;"'`${}<%(\\]+)(?:$|[\s;"'`\\])"#),
    // A secret's name with a quoted literal that has no placeholders.
    shape!(
        NAME_CUES,
        format!(r#"{NAME}\\?["']?[ \t]*[:=][ \t]*\\?["']([^\s"'\\${{}}<>][^\n"'\\{{}}<>]{{5,}})\\?["']"#),
        is_plain_setting
    ),
    // A secret's name with an unquoted value, as in an env file, a header or a URL. Calls and indexing are code, not values.
    shape!(
        NAME_CUES,
        format!(r#"{NAME}[ \t]*[:=][ \t]*([\w+/.~!@#%^-][\w+/=.~!@#%^$-]{{5,}})(?:$|[\s&;"',`])"#),
        is_assignment
    ),
];

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("secret patterns are valid")
}

/// Returns the spans of the secrets that are recognised by their shape. They are in no order, and may overlap.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let lower_case = text.to_ascii_lowercase();
    let mut spans = Vec::new();
    for shape in &SHAPES {
        if shape.cues.iter().any(|cue| lower_case.contains(cue)) {
            let found = shape.pattern.captures_iter(text.as_bytes()).filter(|found| !(shape.is_code)(found));
            spans
                .extend(found.filter_map(|found| found.get(1).or(found.get(2))).map(|secret| secret.range()));
        }
    }
    spans
}

fn is_identifier(value: &[u8]) -> bool {
    value.iter().all(|byte| byte.is_ascii_alphabetic() || b"_.".contains(byte))
}

/// Whether a quoted literal is harmless, such as `token = "IDENTIFIER"`, `SORT_KEY = "created_at"` or a form's label.
/// A password is hidden however plain it is.
fn is_plain_setting(found: &Captures<'_>) -> bool {
    let (all, value) = (found[0].to_ascii_lowercase(), &found[1]);
    let is_named = |names: &[&str]| names.iter().any(|name| all.starts_with(name.as_bytes()));
    if value.contains(&b' ') {
        let words = Vec::from_iter(value.split(|byte| *byte == b' '));
        let is_a_message = ["password", "is", "must", "too", "not", "required", "invalid", "your"]
            .iter()
            .any(|word| words.contains(&word.as_bytes()));
        !is_named(&["passw"])
            || is_a_message
            || !words.concat().iter().all(u8::is_ascii_alphanumeric)
            || value[0].is_ascii_uppercase()
    } else if is_named(&["_key"]) {
        !looks_random(value) && (value.len() < 16 || !looks_encoded(value))
    } else if is_named(&["token", "auth", "cookie", "credential"]) {
        value.len() < 16 && value.iter().all(|byte| byte.is_ascii_alphabetic() || b"_.-[]".contains(byte))
    } else {
        all.starts_with(&value.to_ascii_lowercase())
    }
}

/// Whether an unquoted value is code.
/// That holds for `token=next_token`, `password: String` and `CACHE_KEY = make_key2`, but not for `PASSWORD=swordfish`.
fn is_assignment(found: &Captures<'_>) -> bool {
    let (name, rest) =
        found[0].split_at(found.get(1).map_or(0, |value| value.start()) - found.get_match().start());
    let value = &found[1];
    let is_env_line = name.iter().all(|byte| byte.is_ascii_uppercase() || b"_=".contains(byte));
    let is_written_as_data =
        (name.ends_with(b"=") || name.ends_with(b": ")) && !rest.ends_with(b",") && !rest.ends_with(b"`");
    let is_a_name = |part: &[u8]| {
        part.first().is_some_and(u8::is_ascii_alphabetic)
            && part.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
            && !looks_random(part)
    };
    let is_a_path = value.contains(&b'.') && value.split(|byte| *byte == b'.').all(is_a_name);
    let is_a_type = name.ends_with(b": ")
        && is_a_name(value)
        && value[0].is_ascii_uppercase()
        && value.last().is_some_and(u8::is_ascii_lowercase);
    let is_a_count = name.to_ascii_lowercase().starts_with(b"token")
        && value.len() < 10
        && value.iter().all(u8::is_ascii_digit);
    if is_written_as_data {
        is_a_count
            || !is_env_line
                && (is_a_path || is_a_type || is_identifier(value) && !is_plain_password(name, rest))
    } else {
        !looks_random(value)
    }
}

/// Whether a plain word is a password. It is in `password: swordfish` at the end of a line, but not in
/// `password: string` or `secret=secret`.
fn is_plain_password(name: &[u8], value: &[u8]) -> bool {
    let [name, word] = [name, value.trim_ascii_end()].map(String::from_utf8_lossy);
    let is_code = [
        "pass",
        "secret",
        "string",
        "bytes",
        "number",
        "boolean",
        "unknown",
        "object",
        "undefined",
        "required",
        "optional",
    ]
    .iter()
    .any(|part| word.contains(part));
    ["pass", "secret"].iter().any(|start| name.to_lowercase().starts_with(start))
        && !value.ends_with(b" ")
        && word.bytes().all(|byte| byte.is_ascii_lowercase())
        && !is_code
}

/// Whether the value looks like Base64 or hex. A word, such as the one in `Basic authentication`, does not.
fn looks_encoded(value: &[u8]) -> bool {
    let capitals = value.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    value.ends_with(b"=")
        || looks_random(value)
        || (value.len() / 4..value.len() * 3 / 4).contains(&capitals)
        || value.iter().filter(|byte| byte.is_ascii_digit()).count() > 3
}

/// Whether letters and digits alternate more often than they do in a name, or the value is too long to be one.
pub fn looks_random(value: &[u8]) -> bool {
    let turns =
        value.windows(2).filter(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic()).count();
    !value.contains(&b'.') && (turns >= 2 || value.len() >= 30 && !value.contains(&b'_'))
}

#[cfg(test)]
mod tests {
    use crate::mask::mask;

    #[test]
    fn masks_each_kind_of_secret() {
        let key = format!("-----BEGIN RSA PRIVATE KEY-----\n+{0}\n+{0}\n+AB==\n+-----END", "QUJD".repeat(16));
        for (text, expected) in [
            ("use sk-ant-api03-abcdefgh now", "use *** now"),
            ("id AKIAIOSFODNN7EXAMPLE", "id ***"),
            ("Authorization: Basic dXNlcjpwYXNz", "Authorization: Basic ***"),
            ("curl -H 'X: Bearer abc123def456'", "curl -H 'X: Bearer ***'"),
            ("postgres://app:s3cr3t@db/x", "postgres://app:***@db/x"),
            (r#"{"api_key": "abcdef", "n": 1}"#, r#"{"api_key": "***", "n": 1}"#),
            ("password = '密碼密碼'", "password = '***'"),
            ("DB_PASSWORD=swordfish\nPORT=1", "DB_PASSWORD=***\nPORT=1"),
            (
                "aws_secret_access_key = wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
                "aws_secret_access_key = ***",
            ),
            ("api_key = abc123def456ghi\nDB_PASS=swordfish", "api_key = ***\nDB_PASS=***"),
            ("charge(sk_live_4eC39HqLyjWD)", "charge(***)"),
            ("GET /a?access_token=a1b2c3d4&x=1", "GET /a?access_token=***&x=1"),
            ("https://hooks.slack.com/services/T0/B0/xyz", "https://hooks.slack.com/services/***"),
            ("auth: Basic dXNlcjpwYXNzd29yZA== and Token 9944b09199c62bcf", "auth: Basic *** and Token ***"),
            ("db:\n  password: swordfish\n", "db:\n  password: ***\n"),
            (
                "https://api.telegram.org/bot1234:AAHdqTcvCH1vGWJxfSeofSAs0K5PALDsaw/x",
                "https://api.telegram.org/bot1234:***/x",
            ),
            ("jwt eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.c2ln", "jwt ***"),
            (
                "cut\nQUJDQUJDQUJDQUJDQUJD\nAB==\n-----END PRIVATE KEY-----",
                "cut\n***\n-----END PRIVATE KEY-----",
            ),
            (
                "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\nQUJDQUJDQUJDQUJDQUJD",
                "-----BEGIN RSA PRIVATE KEY-----***",
            ),
            ("\x1b[32mghp_a1b2c3d4e5\x1b[0m and \\nghp_a1b2c3d4e5", "\x1b[32m***\x1b[0m and \\n***"),
            ("api_key     = a1b2c3d4e5\npassword:   a1b2c3d4e5f6", "api_key     = ***\npassword:   ***"),
            ("DB_PASSWORD=Tr0ub4dor$3xyz", "DB_PASSWORD=***"),
            (r#"{"password": "pa$$w0rd123"}"#, r#"{"password": "***"}"#),
            (r#"password: "correct horse battery""#, r#"password: "***""#),
            ("api_key=abc123def456ghi789,region=x", "api_key=***,region=x"),
            ("`API_KEY=a1b2c3d4e5f6` secret:a1b2c3d4e5f6", "`API_KEY=***` secret:***"),
            (r#"STRIPE_KEY = "a1b2c3d4e5f6""#, r#"STRIPE_KEY = "***""#),
            ("Server=db;Pwd=swordfish;Port=1", "Server=db;Pwd=***;Port=1"),
            ("AccountName=a;AccountKey=QUJDQUJD==;", "AccountName=a;AccountKey=***;"),
            ("https://a1b2c3d4e5f6a7b8c9d0@o1.ingest.sentry.io/2", "https://***@o1.ingest.sentry.io/2"),
            ("https://discord.com/api/webhooks/12/abcdefgh", "https://discord.com/api/webhooks/***"),
            ("postgres://app:p@ss1w0rd9@db", "postgres://app:***@db"),
            (
                "1\t-----BEGIN PRIVATE KEY-----\n  2\tQUJDQUJDQUJDQUJDQUJD\n  3\tAB==\n",
                "1\t-----BEGIN PRIVATE KEY-----***\n",
            ),
            (
                "\"-----BEGIN PRIVATE KEY-----\\n\" +\n \"QUJDQUJDQUJDQUJDQUJD\\n\";",
                "\"-----BEGIN PRIVATE KEY-----***\\n\";",
            ),
            (&key, "-----BEGIN RSA PRIVATE KEY-----***\n+-----END"),
        ] {
            assert_eq!(mask(text), expected);
            assert_eq!(mask(expected), expected, "masking twice changes nothing more");
        }
    }

    #[test]
    fn leaves_ordinary_code_alone() {
        for code in [
            "token = next(tokens)",
            "login(password=password, token=self.token )",
            "password: String,",
            "password: string\n",
            "Basic authentication, and Token IdentifierKind",
            "CACHE_KEY = make_key_sha256",
            "token = self.tokens2",
            r#"auth = "github""#,
            "let secret = load_secret();",
            r#"api_key = "${API_KEY}""#,
            r#"token = "IDENTIFIER""#,
            "Bearer tokens expire; see http://localhost:8080/a@b",
            r#"const SORT_KEY = "created_at", STORAGE_KEY = 'todos-v1';"#,
            r#"fetch(u, {credentials: "same-origin"})"#,
            "let token: Base64Token = x;",
            r#"{"password": "Password", "unk_token": "[UNKNOWN]"}"#,
            r#"password: "Enter your password""#,
            "f(max_token=100000 )",
            "secret: process.env.S3_SECRET\n",
            "if token == another_token2 {",
            "a=1;pwd=$(pwd); hf_hub_download(npm_config_registry)",
            r#"f"Server={host};Pwd={password};""#,
            "task-runner-configuration-for-everything",
        ] {
            assert_eq!(mask(code), code);
        }
    }
}
