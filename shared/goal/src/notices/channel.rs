//! Where notices are sent.

use std::time::Duration;

use ddc_config::NotifySettings;
use ddc_core::evidence::ExitStatus;
use ddc_core::{Context, Error, Result};
use ddc_process::{Environment, Job};
use serde_json::{Value, json};

const SEND_TIMEOUT: Duration = Duration::from_secs(10);

pub enum NoticeChannel {
    Command { words: Vec<String>, environment: Environment },
    Webhook(String),
}

impl NoticeChannel {
    /// The channels for which notices are queued. A process queues them even if it could not send them itself.
    pub fn names(settings: &NotifySettings) -> Vec<&'static str> {
        let has_webhook = settings.webhook.is_some() || settings.webhook_env.is_some();
        (!settings.command.is_empty())
            .then_some("command")
            .into_iter()
            .chain(has_webhook.then_some("webhook"))
            .collect()
    }

    pub fn all(settings: &NotifySettings) -> Result<Vec<Self>> {
        let mut channels = Vec::new();
        if let Some((program, args)) = settings.command.split_first() {
            let environment = Environment::inherit(&settings.pass_env);
            let refuse = |cause| {
                Error::input(format!("`notify.command` cannot start: {cause}"))
                    .hint("correct it in config.toml")
            };
            let program = environment.find_command(program, args).map_err(refuse)?.display().to_string();
            channels.push(Self::Command { words: [&[program], args].concat(), environment });
        }
        let from_variable = settings.webhook_env.as_ref().map(|name| std::env::var(name).unwrap_or_default());
        if let Some(url) = settings.webhook.clone().or(from_variable) {
            ddc_redact::register(&url);
            if reqwest::Url::parse(&url).is_err() || !url.starts_with("http") {
                return Err(Error::input("the webhook under [notify] is not an http or https address")
                    .hint("set `webhook`, or the variable that `webhook_env` names"));
            }
            channels.push(Self::Webhook(url));
        }
        Ok(channels)
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Command { .. } => "command",
            Self::Webhook(_) => "webhook",
        }
    }

    pub async fn send(&self, notice: &Value) -> Result<()> {
        match self {
            Self::Command { words, environment } => {
                let job = Job::new(
                    &words[0],
                    &std::env::home_dir().filter(|home| home.is_dir()).unwrap_or("/".into()),
                    environment.clone(),
                    SEND_TIMEOUT,
                );
                let finished = job.args(&words[1..]).stdin(&format!("{notice}\n")).run().await?;
                let failure = || {
                    Error::system(format!(
                        "it {}: {}",
                        finished.exit,
                        ddc_text::one_line(&finished.stderr, 200)
                    ))
                };
                if finished.exit == ExitStatus::SUCCESS { Ok(()) } else { Err(failure()) }
            }
            Self::Webhook(url) => {
                let body =
                    json!({"text": for_slack(notice["text"].as_str().unwrap_or_default()), "mrkdwn": false});
                let post = async {
                    ddc_agent::http_client(url)?
                        .post(url)
                        .timeout(SEND_TIMEOUT)
                        .json(&body)
                        .send()
                        .await?
                        .error_for_status()
                };
                post.await.map(drop).map_err(reqwest::Error::without_url).context("cannot post")
            }
        }
    }
}

/// Slack reads `<…>` as a mention or a link, and other chat services read a bare `@name` so.
fn for_slack(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('@', "@\u{2060}")
}
