//! codex's subscription login. A confined codex gets a copy that has no refresh token.

use std::cell::RefCell;
use std::path::PathBuf;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ddc_core::Result;
use ddc_process::Reading;
use futures_channel::mpsc;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::cli::login::{Expiry, Login};
use crate::cli::{self, Cli};

/// Where a confined codex would send its refresh token. It names this address when its token has been refused.
pub const NOWHERE: &str = "ddc:none";
pub const FILE: &str = "auth.json";

pub struct Subscription<'a> {
    cli: &'a Cli,
    copy: PathBuf,
    uses_keyring: bool,
    /// The login, as codex last told it.
    told: RefCell<Value>,
    copied: RefCell<Value>,
}

impl<'a> Subscription<'a> {
    pub fn new(cli: &'a Cli, copy: PathBuf, uses_keyring: bool) -> Self {
        Self { cli, copy, uses_keyring, told: RefCell::default(), copied: RefCell::default() }
    }

    /// A keyring's item is named after the state folder, so only the user's own codex can read it.
    fn current(&self) -> Value {
        let told = Some(self.told.borrow().clone()).filter(|told| self.uses_keyring && !told.is_null());
        told.unwrap_or_else(|| serde_json::from_str(&self.cli.users_text(FILE)).unwrap_or_default())
    }
}

#[async_trait(?Send)]
impl Login for Subscription<'_> {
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
        // It ends with its input, and answers nothing after that.
        let read = |line: &str| {
            let reply: Value = serde_json::from_str(line).unwrap_or_default();
            if reply["id"] == 2 {
                self.told.replace(as_stored(&reply["result"]));
                requests.close_channel();
            }
            Reading::More
        };
        self.cli.query(&["app-server", "-c", "features.plugins=false"]).talk(lines, read).await.map(drop)
    }

    fn hand_over(&self) -> Result<()> {
        let login = without_refresh_tokens(self.current());
        if login.is_object() && self.copied.replace(login.clone()) != login {
            cli::replace_secret_file(&self.copy, &login.to_string())?;
        }
        Ok(())
    }
}

fn claims(token: &str) -> Value {
    let part = token.split('.').nth(1).and_then(|part| BASE64_URL_SAFE_NO_PAD.decode(part).ok());
    serde_json::from_slice(&part.unwrap_or_default()).unwrap_or_default()
}

/// From codex's account of its login to the form of its file.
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
