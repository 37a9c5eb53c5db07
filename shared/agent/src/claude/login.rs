//! claude's subscription login. A confined claude reads the user's own, and cannot take the lock that renewing it needs.

use std::fs;
use std::path::PathBuf;

use async_trait::async_trait;
use ddc_core::{Context, Result};
use ddc_process::replace_secret_file;
use jiff::Timestamp;
use serde_json::Value;

use crate::cli::Cli;
use crate::cli::login::{Expiry, Login};

/// This variable keeps the login, a file or a keychain item, in place when the state folder moves. An empty value means
/// the default place.
pub const STORE_VARIABLE: &str = "CLAUDE_SECURESTORAGE_CONFIG_DIR";
const FILE: &str = ".credentials.json";
/// The folder that claude makes while it writes that file.
const WRITE_LOCK: &str = ".storage-write.lock";
/// This command needs a good token, and calls no model. `auth status` would renew only at claude's very first start.
const RENEW: &[&str] =
    &["--print", "--safe-mode", "--no-session-persistence", "--strict-mcp-config", "--tools=", "/usage"];
const KEYS: [&str; 3] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];

pub struct ClaudeLogin<'a>(pub &'a Cli);

impl ClaudeLogin<'_> {
    pub fn store_name(&self) -> &str {
        let environment = &self.0.environment;
        environment.get(STORE_VARIABLE).or(environment.get("CLAUDE_CONFIG_DIR")).unwrap_or_default()
    }

    pub fn store(&self) -> PathBuf {
        Some(self.store_name())
            .filter(|name| !name.is_empty())
            .map_or(self.0.in_users_home(".claude"), PathBuf::from)
    }

    pub fn file(&self) -> PathBuf {
        self.store().join(FILE)
    }

    fn stored(&self) -> Value {
        let text = ddc_document::read_regular_file(&self.file()).unwrap_or_default();
        serde_json::from_str(&text).unwrap_or_default()
    }

    /// The MCP servers whose tokens claude would renew before this time, and could then not save.
    pub fn servers_due_before(&self, deadline: Timestamp) -> Vec<String> {
        let stored = self.stored();
        let logins = stored["mcpOAuth"].as_object().into_iter().flat_map(|logins| logins.values());
        let due = logins.filter(|login| expiry_of(login).is_some_and(|end| end < deadline));
        due.filter_map(|login| Some(login["serverName"].as_str()?.to_owned())).collect()
    }

    /// claude has no command that renews a token which looks good, so the refused one is marked as expired.
    fn mark_expired(&self) -> Result<()> {
        let (lock, file) = (self.store().join(WRITE_LOCK), self.file());
        fs::create_dir(&lock).context("claude is writing its login")?;
        let mut stored = self.stored();
        let end = stored.pointer_mut("/claudeAiOauth/expiresAt");
        let written =
            end.map(|end| *end = 1.into()).map(|()| replace_secret_file(&file, &stored.to_string()));
        fs::remove_dir(lock).context("cannot unlock claude's login").and(written.unwrap_or(Ok(())))
    }
}

fn expiry_of(login: &Value) -> Option<Timestamp> {
    login["refreshToken"].as_str().filter(|token| !token.is_empty())?;
    Timestamp::from_millisecond(login["expiresAt"].as_i64()?).ok()
}

#[async_trait(?Send)]
impl Login for ClaudeLogin<'_> {
    fn expiry(&self) -> Expiry {
        match expiry_of(&self.stored()["claudeAiOauth"]) {
            _ if KEYS.iter().any(|key| self.0.environment.get(key).is_some()) => Expiry::Never,
            _ if cfg!(target_os = "macos") => Expiry::Unknown,
            end => end.map_or(Expiry::Never, Expiry::At),
        }
    }

    async fn renew(&self, is_forced: bool) -> Result<()> {
        if is_forced {
            self.mark_expired()?;
        }
        self.0.query(RENEW).run().await.map(drop)
    }
}
