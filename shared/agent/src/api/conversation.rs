//! The messages of one call: sending them, counting what they cost, and keeping them through a failure.

use ddc_core::failure::{Failure, FailureKind, Retries, RetryPolicy};
use ddc_event::Progress;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::reply::{self, Message, REASONING_FIELDS};
use super::server::{OUTAGE_TRIES, Server, sleep_until};
use super::truncation::{self, PromptSize};
use crate::runtime::{Call, Meter};

/// The system prompt and the task.
const OPENING_MESSAGES: usize = 2;
/// They span two minutes, since giving up loses a conversation that has been paid for.
const LATER_OUTAGE_TRIES: u32 = 8;
const MOST_CUT_REPLIES: u32 = 3;
const CUT_REPLY_NOTE: &str =
    "\n\nYour last reply was cut off, and none of it was used. Send a shorter one, or take smaller steps.";

/// A field of the request that says what form the reply may take.
type Form<'a> = Option<(&'a str, &'a Value)>;

pub struct Conversation<'a> {
    server: &'a Server,
    model: &'a str,
    call: &'a Call<'a>,
    meter: &'a mut Meter,
    deadline: Timestamp,
    messages: Vec<Value>,
    /// Some servers refuse the very fields that they send.
    takes_reasoning: bool,
    last_whole_prompt: Option<PromptSize>,
    /// These two count from the last whole reply.
    tries: Retries,
    cut_replies: u32,
}

impl<'a> Conversation<'a> {
    pub fn new(server: &'a Server, model: &'a str, call: &'a Call<'a>, meter: &'a mut Meter) -> Self {
        Self {
            server,
            model,
            call,
            meter,
            deadline: Timestamp::now().checked_add(call.request.timeout).unwrap_or(Timestamp::MAX),
            messages: vec![],
            takes_reasoning: true,
            last_whole_prompt: None,
            tries: Retries::default(),
            cut_replies: 0,
        }
    }

    pub fn open(&mut self, system: &str, task: &str) {
        self.messages =
            vec![json!({"role": "system", "content": system}), json!({"role": "user", "content": task})];
        self.last_whole_prompt = None;
    }

    pub fn push(&mut self, message: Value) {
        self.messages.push(message);
    }

    pub fn push_reply(&mut self, message: &Message) {
        self.push(message.handed_back(self.takes_reasoning));
    }

    /// A reply in text, in the schema's shape if the server can enforce one.
    pub async fn answer(&mut self, schema: Option<&Value>) -> Result<Message, Failure> {
        let format = schema.map(|schema| {
            json!({"type": "json_schema", "json_schema": {"name": "reply", "strict": true, "schema": schema}})
        });
        match self.complete(format.as_ref().map(|format| ("response_format", format))).await {
            Err(failure) if schema.is_some() && is_refusal_of("response_format", &failure) => {
                self.complete(None).await
            }
            message => message,
        }
    }

    /// A whole reply to the whole conversation.
    pub async fn complete(&mut self, form: Form<'_>) -> Result<Message, Failure> {
        if let Some(flag) = self.call.limit.remaining().spent_flag() {
            return Err(Failure::new(
                FailureKind::OverBudget,
                format!("it was stopped at the cap of {flag}"),
            ));
        }
        let reply = match self.send(self.request(&self.messages, form)).await {
            Err(failure) if let Some(messages) = self.without_refused_reasoning(&failure) => {
                let reply = self.send(self.request(&messages, form)).await?;
                (self.messages, self.takes_reasoning) = (messages, false);
                reply
            }
            reply => reply?,
        };
        let message = Message::of(&reply)?;
        self.refuse_cut_prompt(&reply, form).await?;
        (self.tries, self.cut_replies) = (Retries::default(), 0);
        Ok(message)
    }

    /// Returns once the request is worth making again, and otherwise gives the failure back.
    pub async fn recover(&mut self, failure: Failure) -> Result<(), Failure> {
        let has_begun = self.messages.len() > OPENING_MESSAGES;
        let most_tries = match failure.kind {
            FailureKind::ContextOverflow if self.shorten_messages() || self.drop_turns() => return Ok(()),
            FailureKind::LimitReached if self.cut_replies + 1 < MOST_CUT_REPLIES => {
                self.ask_for_a_shorter_reply();
                return Ok(());
            }
            FailureKind::Unavailable if has_begun => LATER_OUTAGE_TRIES,
            FailureKind::Unavailable => OUTAGE_TRIES,
            // Handing this to the driver would start the conversation, and its cost, all over again.
            _ if has_begun => RetryPolicy::default().most_tries,
            _ => return Err(failure),
        };
        let time = self.tries.count(
            RetryPolicy { most_tries, ..RetryPolicy::default() },
            failure.clone(),
            Timestamp::now(),
        )?;
        if time >= self.deadline {
            return Err(failure);
        }
        let cause = ddc_text::one_line(&failure.to_string(), 200);
        self.call
            .observer
            .progress(Progress::Notice(&format!("Waiting until {time:.0} to carry on: {cause}")));
        sleep_until(time).await;
        Ok(())
    }

    fn request(&self, messages: &[Value], form: Form<'_>) -> Value {
        let mut body = Value::Object(self.server.extra_fields.clone());
        (body["model"], body["messages"]) = (json!(self.model), json!(messages));
        if let Some(effort) = self.call.effort {
            body["reasoning_effort"] = json!(effort);
        }
        if let Some((name, value)) = form {
            body[name] = value.clone();
        }
        body
    }

    async fn send(&mut self, request: Value) -> Result<Value, Failure> {
        let reply = self.server.complete(&request).await?;
        self.meter.usage = self.meter.usage + reply::usage(&reply);
        if let Some(model) = reply["model"].as_str() {
            self.meter.answered_by = Some(model.to_owned());
        }
        self.call.observer.progress(self.meter.progress());
        reply::error(&reply).map_or(Ok(reply), Err)
    }

    /// `None` unless the failure names a field of reasoning that was sent.
    fn without_refused_reasoning(&self, failure: &Failure) -> Option<Vec<Value>> {
        let was_sent = |field: &str| self.messages.iter().any(|message| message.get(field).is_some());
        REASONING_FIELDS.iter().find(|field| is_refusal_of(field, failure) && was_sent(field))?;
        let mut messages = self.messages.clone();
        for message in messages.iter_mut().filter_map(Value::as_object_mut) {
            message.retain(|name, _| !REASONING_FIELDS.contains(&name.as_str()));
        }
        Some(messages)
    }

    async fn refuse_cut_prompt(&mut self, reply: &Value, form: Form<'_>) -> Result<(), Failure> {
        let Some(size) = PromptSize::of(&self.messages, reply) else { return Ok(()) };
        let has_only_the_prompt = self.call.request.workplace.is_none();
        if (size.is_doubtful(self.last_whole_prompt) || has_only_the_prompt && size.is_sparse())
            && self.send_padded(form).await?.is_some_and(|reply| size.was_cut(&reply))
        {
            let hint = "give the model a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH)";
            let message = format!("the server cut the prompt to {} tokens; {hint}", size.tokens);
            return Err(Failure::new(FailureKind::ContextOverflow, message));
        }
        self.last_whole_prompt = Some(size);
        Ok(())
    }

    /// The same request with a longer task, for its count alone. `None` if the server says that this is too long,
    /// which one that cuts prompts would not.
    async fn send_padded(&mut self, form: Form<'_>) -> Result<Option<Value>, Failure> {
        let mut request = self.request(&self.messages, form);
        append(&mut request["messages"][OPENING_MESSAGES - 1], &truncation::padding());
        let mut brief = request.clone();
        brief["max_tokens"] = 1.into();
        let reply = match self.send(brief).await {
            // Some models take no such limit, and some servers fail on a reply that is so short.
            Err(failure) if matches!(failure.kind, FailureKind::Crashed | FailureKind::Unavailable) => {
                self.send(request).await
            }
            reply => reply,
        };
        match reply {
            Err(failure) if failure.kind == FailureKind::ContextOverflow => Ok(None),
            reply => reply.map(Some),
        }
    }

    /// The note joins the last message, because some templates refuse two of a user's in a row.
    fn ask_for_a_shorter_reply(&mut self) {
        if let Some(last) = self.messages.last_mut().filter(|_| self.cut_replies == 0) {
            append(last, CUT_REPLY_NOTE);
        }
        self.cut_replies += 1;
    }

    /// Makes room by cutting the earlier half of the long messages. False when there is nothing left to cut.
    fn shorten_messages(&mut self) -> bool {
        const KEPT_BYTES: usize = 300;
        let contents = self.messages[OPENING_MESSAGES..].iter_mut().map(|message| &mut message["content"]);
        let mut long: Vec<_> = contents
            .filter(|content| content.as_str().is_some_and(|text| text.len() > 2 * KEPT_BYTES))
            .collect();
        long.truncate(long.len().div_ceil(2));
        for content in &mut long {
            **content = json!(ddc_text::excerpt(content.as_str().unwrap_or_default(), KEPT_BYTES));
        }
        !long.is_empty()
    }

    /// Reasoning and calls must go back unchanged or not at all, so this drops the earlier half of the turns whole.
    fn drop_turns(&mut self) -> bool {
        let starts =
            Vec::from_iter((0..self.messages.len()).filter(|at| self.messages[*at]["role"] == "assistant"));
        let first_kept = starts.get(starts.len() / 2).copied().unwrap_or(OPENING_MESSAGES);
        self.messages.drain(OPENING_MESSAGES..first_kept).count() > 0
    }
}

/// Each server has words and a status of its own for a field that it does not take, but all of them name it.
pub fn is_refusal_of(field: &str, failure: &Failure) -> bool {
    matches!(failure.kind, FailureKind::Crashed | FailureKind::Unavailable | FailureKind::UnknownModel)
        && failure.message.contains(field)
}

fn append(message: &mut Value, text: &str) {
    message["content"] = json!(format!("{}{text}", message["content"].as_str().unwrap_or_default()));
}
