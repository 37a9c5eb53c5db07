//! Telling a command or a webhook of each change of state, without ever holding up the loop.

use std::cell::Cell;
use std::time::{Duration, Instant};

use ddc_config::NotifySettings;
use ddc_core::evidence::ExitStatus;
use ddc_core::ledger::CriteriaLedger;
use ddc_core::{Context, Error, Result};
use ddc_event::StoredEvent;
use ddc_process::{Environment, Job};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::Goals;

const TRIES: u32 = 3;
const SEND_TIMEOUT: Duration = Duration::from_secs(10);
/// Once its own work is done, a command gives the backlog this long, and then only the latest notice its turn.
const BACKLOG_TIME: Duration = Duration::from_secs(4);
const PARTING_TIME: Duration = Duration::from_secs(10);
/// How long a notice that has failed its tries waits for more.
const REST: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// News this old is dropped unsent.
const SHELF_LIFE: Duration = Duration::from_hours(24);

pub enum Channel {
    Command { words: Vec<String>, environment: Environment },
    Webhook(String),
}

impl Channel {
    /// What notices are queued for, even by a process that could not send them.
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

    async fn send(&self, notice: &Value) -> Result<()> {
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

impl Goals {
    /// Sends notices as they come while the work runs, and the last of them after it.
    pub(crate) async fn with_notices<T>(&self, work: impl Future<Output = T>) -> T {
        let (finished, (alive, ended)) = (Cell::new(None), watch::channel(()));
        let attend = async |channel: Option<&Channel>, mut ended: watch::Receiver<()>| {
            let Some(channel) = channel else { return };
            let mut parted = ended.clone();
            let keep_sending = async {
                while finished.get().is_none() {
                    let _ = self.send_unsent(channel, &finished).await;
                    let _ = timeout(POLL_INTERVAL, ended.changed()).await;
                }
                let _ = self.send_unsent(channel, &finished).await;
            };
            tokio::select! {
                () = keep_sending => {}
                () = async { _ = parted.changed().await; sleep(PARTING_TIME).await } => {
                    self.store.unsent(channel.name()).iter().flatten().for_each(|event| self.put_off(event, channel));
                    (self.tell)(&format!("The {} under [notify] is slow. What it has missed stays queued.", channel.name()));
                }
            }
        };
        let work = async {
            let result = work.await;
            finished.set(Some(Instant::now()));
            drop(alive);
            result
        };
        tokio::join!(work, attend(self.channels.first(), ended.clone()), attend(self.channels.get(1), ended))
            .0
    }

    pub async fn send_last_notices(&self) {
        self.with_notices(async {}).await;
    }

    async fn send_unsent(&self, channel: &Channel, finished: &Cell<Option<Instant>>) -> Result<()> {
        let due = || {
            let is_due = |event: &StoredEvent| {
                self.put_off
                    .borrow()
                    .get(&(event.seq, channel.name()))
                    .is_none_or(|since| since.elapsed() > REST)
            };
            self.store.unsent(channel.name()).map(|events| Vec::from_iter(events.into_iter().filter(is_due)))
        };
        if due()?.is_empty() {
            return Ok(());
        }
        let Some(_lease) = self.home.lease_channel(channel.name())? else { return Ok(()) };
        while let [event, later @ ..] = &due()?[..] {
            let must_give_way =
                || !later.is_empty() && finished.get().is_some_and(|time| time.elapsed() > BACKLOG_TIME);
            let is_stale = event.time + SHELF_LIFE < Timestamp::now();
            if is_stale || self.try_to_send(channel, event, must_give_way).await? {
                self.store.mark_sent(event, channel.name())?;
            } else {
                self.put_off(event, channel);
            }
        }
        Ok(())
    }

    fn put_off(&self, event: &StoredEvent, channel: &Channel) {
        self.put_off.borrow_mut().insert((event.seq, channel.name()), Instant::now());
    }

    async fn try_to_send(
        &self,
        channel: &Channel,
        event: &StoredEvent,
        must_give_way: impl Fn() -> bool,
    ) -> Result<bool> {
        let notice = self.describe(event)?;
        for tried in (1..=TRIES).take_while(|_| !must_give_way()) {
            match channel.send(&notice).await {
                Ok(()) => return Ok(true),
                Err(_) if tried < TRIES => sleep(Duration::from_millis(750) * tried).await,
                Err(error) => (self.tell)(&format!(
                    "A notice to the {} under [notify] failed, and stays queued: {error}",
                    channel.name()
                )),
            }
        }
        Ok(false)
    }

    /// The event, with the goal, its status and a few lines for a person beside it.
    fn describe(&self, event: &StoredEvent) -> Result<Value> {
        let (goal, data) = (self.store.find(event.goal_id.as_deref().unwrap_or_default())?, &event.data);
        let (id, status) = (&goal.id, data["status"].as_str().unwrap_or("in_progress"));
        let field = |value: &Value| ddc_text::one_line(value.as_str().unwrap_or_default(), 300);
        let ledger = CriteriaLedger::of(id, goal.contract.numbered_criteria(), &goal.state).lines();
        let (round, cap) = (&data["round"], goal.state.round_cap);
        let (news, detail) = match (event.kind.as_str(), status) {
            ("approval_requested", _) => (
                format!(
                    "asks to use {}; answer with `ddc-goal approve {id}` or `deny`",
                    field(&data["tool"])
                ),
                field(&data["detail"]),
            ),
            ("worker_quiet", _) => (
                format!("is still running, after {} minutes with no sign of progress", data["minutes"]),
                String::new(),
            ),
            ("team_round_started", _) => (
                format!("has a team at work on round {round} of {cap}"),
                data["estimated_minutes"]
                    .as_f64()
                    .map(|minutes| format!("A rough guess is {minutes} minutes."))
                    .unwrap_or_default(),
            ),
            (_, "needs_human") => (
                format!("needs you ({}); see `ddc-goal show {id}`", field(&data["pause"]["reason"])),
                format!(
                    "{}\n{}",
                    field(&data["pause"]["detail"]),
                    ddc_text::one_line(&ledger.unwrap_or_default(), 300)
                ),
            ),
            (_, "in_progress") => (format!("is at work on round {round} of {cap}"), String::new()),
            (_, "review") => ("is in review".to_owned(), String::new()),
            ("goal_started", "revising") => (format!("is at work on round {round} of {cap}"), String::new()),
            (_, "revising") => (
                format!("was rejected in round {round} of {cap}, and goes again"),
                field(&data["verdict"]["feedback"]),
            ),
            (_, "done") => (
                "is done".to_owned(),
                ddc_text::one_line(goal.state.works().last().map_or("", |work| &work.account.reply), 300),
            ),
            (_, other) => (format!("is {other}"), field(&data["verdict"]["feedback"])),
        };
        let title = ddc_text::one_line(&goal.contract.goal, 120);
        let is_late = event.time + REST < Timestamp::now();
        let when = if is_late { format!("At {:.0}: ", event.time) } else { String::new() };
        let mut notice = json!(event);
        (notice["text"], notice["goal"], notice["status"]) =
            (format!("{when}Goal {id} {news}: {title}\n{detail}").trim().into(), title.into(), status.into());
        Ok(notice)
    }
}
