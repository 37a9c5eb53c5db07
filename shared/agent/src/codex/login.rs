//! codex's subscription login. A confined codex gets a copy that has no refresh token.

use std::cell::RefCell;
use std::path::PathBuf;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ddc_core::Result;
use ddc_process::{StreamState, replace_secret_file};
use futures_channel::mpsc;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::cli::Cli;
use crate::cli::login::{Expiry, Login};

/// The unusable address at which a confined codex tries to renew its login. An error that names it means that the token
/// was refused.
pub const DISABLED_REFRESH_URL: &str = "ddc:none";
pub const FILE: &str = "auth.json";

pub struct CodexLogin<'a> {
    cli: &'a Cli,
    copy: PathBuf,
    uses_keyring: bool,
    /// The login as codex last reported it.
    reported: RefCell<Value>,
    copied: RefCell<Value>,
}

impl<'a> CodexLogin<'a> {
    pub fn new(cli: &'a Cli, copy: PathBuf, uses_keyring: bool) -> Self {
        Self { cli, copy, uses_keyring, reported: RefCell::default(), copied: RefCell::default() }
    }

    /// The user's current login. A keyring's item is named after the state folder, so only the user's own codex can
    /// read it.
    fn current(&self) -> Value {
        let reported =
            Some(self.reported.borrow().clone()).filter(|reported| self.uses_keyring && !reported.is_null());
        reported.unwrap_or_else(|| serde_json::from_str(&self.cli.users_text(FILE)).unwrap_or_default())
    }
}

#[async_trait(?Send)]
impl Login for CodexLogin<'_> {
    fn expiry(&self) -> Expiry {
        let login = self.current();
        let end = claims(login["tokens"]["access_token"].as_str().unwrap_or_default())["exp"].as_i64();
        match end.and_then(|second| Timestamp::from_second(second).ok()) {
            _ if self.cli.environment.get("CODEX_API_KEY").is_some() => Expiry::Never,
            Some(end) => Expiry::At(end),
            None if login["tokens"].is_object() || self.uses_keyring && login.is_null() => Expiry::Unknown,
            None => Expiry::Never,
        }
    }

    async fn renew(&self, is_forced: bool) -> Result<()> {
        let (requests, lines) = mpsc::unbounded();
        for request in [
            json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "ddc", "version": env!("CARGO_PKG_VERSION")}}}),
            json!({"method": "initialized"}),
            json!({"id": 2, "method": "getAuthStatus", "params": {"includeToken": true, "refreshToken": is_forced}}),
        ] {
            let _ = requests.unbounded_send(request.to_string());
        }
        // The server exits when its input closes, so the input stays open until the answer has come.
        let read = |line: &str| {
            let reply: Value = serde_json::from_str(line).unwrap_or_default();
            if reply["id"] == 2 {
                self.reported.replace(as_stored(&reply["result"]));
                requests.close_channel();
            }
            StreamState::More
        };
        self.cli.query(&["app-server", "-c", "features.plugins=false"]).exchange(lines, read).await.map(drop)
    }

    fn update_copy(&self) -> Result<()> {
        let login = without_refresh_tokens(self.current());
        if login.is_object() && self.copied.replace(login.clone()) != login {
            replace_secret_file(&self.copy, &login.to_string())?;
        }
        Ok(())
    }
}

fn claims(token: &str) -> Value {
    let part = token.split('.').nth(1).and_then(|part| BASE64_URL_SAFE_NO_PAD.decode(part).ok());
    serde_json::from_slice(&part.unwrap_or_default()).unwrap_or_default()
}

/// Converts the status that codex reports to the form of its login file.
fn as_stored(status: &Value) -> Value {
    match (status["authMethod"].as_str(), status["authToken"].as_str()) {
        (Some("apikey"), Some(key)) => json!({"auth_mode": "apikey", "OPENAI_API_KEY": key}),
        (_, Some(token)) => {
            let account = &claims(token)["https://api.openai.com/auth"]["chatgpt_account_id"];
            let tokens =
                json!({"id_token": token, "access_token": token, "refresh_token": "", "account_id": account});
            json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": Timestamp::now()})
        }
        _ => Value::Null,
    }
}

pub fn without_refresh_tokens(login: Value) -> Value {
    let Value::Object(fields) = login else { return login };
    let blank = |(name, value): (String, Value)| {
        let value = if name == "refresh_token" { "".into() } else { without_refresh_tokens(value) };
        (name, value)
    };
    Value::Object(fields.into_iter().map(blank).collect())
}
