//! The messages of one call: sending them, counting what they cost, and keeping them through a failure.

use ddc_core::failure::{Failure, FailureKind, RetryPolicy};
use ddc_event::Progress;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::client::{ChatClient, OUTAGE_TRIES};
use super::reply::{self, ChatMessage, REASONING_FIELDS};
use super::retry::retry_before;
use super::truncation::{self, PromptSize};
use crate::call::{CallContext, Meter};

/// The number of messages that open a conversation: the system prompt and the task.
const OPENING_MESSAGES: usize = 2;
/// The tries during an outage in mid-conversation. They span two minutes, since giving up loses what has been paid for.
const LATER_OUTAGE_TRIES: u32 = 8;
const MOST_CUT_REPLIES: u32 = 3;
const CUT_REPLY_NOTE: &str =
    "\n\nYour last reply was cut off, and none of it was used. Send a shorter one, or take smaller steps.";

/// A field of the request that says what form the reply may take.
type FormatField<'a> = Option<(&'a str, &'a Value)>;

/// The kind of reply that the model is asked for.
#[derive(Clone, Copy)]
pub enum ReplyFormat<'a> {
    /// Text, which follows the schema if there is one and the server can enforce it.
    Text(Option<&'a Value>),
    /// Text, or calls to these tools.
    Tools(&'a Value),
}

pub struct Conversation<'a> {
    client: &'a ChatClient,
    model: &'a str,
    call: &'a CallContext<'a>,
    meter: &'a mut Meter,
    deadline: Timestamp,
    messages: Vec<Value>,
    /// Whether reasoning is sent back in the history. Some servers refuse the very fields that they send.
    takes_reasoning: bool,
    last_whole_prompt: Option<PromptSize>,
}

impl<'a> Conversation<'a> {
    pub fn new(
        client: &'a ChatClient,
        model: &'a str,
        call: &'a CallContext<'a>,
        meter: &'a mut Meter,
    ) -> Self {
        Self {
            client,
            model,
            call,
            meter,
            deadline: Timestamp::now().checked_add(call.request.timeout).unwrap_or(Timestamp::MAX),
            messages: vec![],
            takes_reasoning: true,
            last_whole_prompt: None,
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

    pub fn push_reply(&mut self, message: &ChatMessage) {
        self.push(message.for_history(self.takes_reasoning));
    }

    /// Gets the model's next reply. It shortens a history that is too long, and asks again for a reply that was cut off.
    pub async fn next_reply(&mut self, format: ReplyFormat<'_>) -> Result<ChatMessage, Failure> {
        let mut cut_replies = 0;
        loop {
            let failure = match self.ask_with_retries(format).await {
                Ok(message) => return Ok(message),
                Err(failure) => failure,
            };
            match failure.kind {
                FailureKind::ContextOverflow if self.shorten_messages() || self.drop_turns() => {
                    tracing::debug!(
                        "the conversation is over the model's context, so its earlier part is shortened"
                    );
                }
                FailureKind::LimitReached if cut_replies + 1 < MOST_CUT_REPLIES => {
                    tracing::debug!("the reply was cut off, so the model is asked for a shorter one");
                    // The note joins the last message, because some templates refuse two user messages in a row.
                    if let Some(last) = self.messages.last_mut().filter(|_| cut_replies == 0) {
                        append(last, CUT_REPLY_NOTE);
                    }
                    cut_replies += 1;
                }
                _ => return Err(failure),
            }
        }
    }

    /// An outage is always waited out. Other transient failures are left to the caller until the conversation has
    /// begun; after that, the caller's retry would start the conversation, and its cost, all over again.
    async fn ask_with_retries(&mut self, format: ReplyFormat<'_>) -> Result<ChatMessage, Failure> {
        let (has_begun, deadline, observer) = (self.has_begun(), self.deadline, self.call.observer);
        let announce = |failure: &Failure, time: Timestamp| {
            let cause = ddc_text::one_line(&failure.to_string(), 200);
            observer.progress(Progress::Notice(&format!("Waiting until {time:.0} to carry on: {cause}")));
        };
        let most_tries = if has_begun { LATER_OUTAGE_TRIES } else { OUTAGE_TRIES };
        let outage_policy = RetryPolicy { most_tries, ..RetryPolicy::USUAL };
        let is_outage = |failure: &Failure| failure.kind == FailureKind::Unavailable;
        let through_outages = async || {
            retry_before(deadline, outage_policy, is_outage, async || self.ask(format).await, announce).await
        };
        let is_retried = |failure: &Failure| has_begun && !is_outage(failure);
        retry_before(deadline, RetryPolicy::USUAL, is_retried, through_outages, announce).await
    }

    fn has_begun(&self) -> bool {
        self.messages.len() > OPENING_MESSAGES
    }

    /// Asks for a reply in this format, and falls back if the server does not support the format.
    async fn ask(&mut self, format: ReplyFormat<'_>) -> Result<ChatMessage, Failure> {
        match format {
            ReplyFormat::Text(None) => self.complete(None).await,
            ReplyFormat::Text(Some(schema)) => {
                let format = json!({"type": "json_schema", "json_schema": {"name": "reply", "strict": true, "schema": schema}});
                match self.complete(Some(("response_format", &format))).await {
                    Err(failure) if is_refusal_of("response_format", &failure) => {
                        tracing::debug!(
                            "the server refuses `response_format`, so the request is sent without a schema"
                        );
                        self.complete(None).await
                    }
                    message => message,
                }
            }
            ReplyFormat::Tools(tools) => match self.complete(Some(("tools", tools))).await {
                // Ollama, llama.cpp and vLLM each say so in their own words when a model cannot call tools.
                Err(failure) if !self.has_begun() && is_refusal_of("tool", &failure) => {
                    tracing::debug!("the server refuses `tools`, which counts as a reply that calls none");
                    Ok(ChatMessage::default())
                }
                message => message,
            },
        }
    }

    /// Sends the conversation. It fails unless both the prompt and the reply were whole.
    async fn complete(&mut self, format_field: FormatField<'_>) -> Result<ChatMessage, Failure> {
        if let Some(flag) = self.call.limit.remaining().spent_flag() {
            return Err(Failure::new(
                FailureKind::OverBudget,
                format!("it was stopped at the cap of {flag}"),
            ));
        }
        let reply = match self.send(self.request(&self.messages, format_field)).await {
            Err(failure) if let Some(messages) = self.without_refused_reasoning(&failure) => {
                tracing::debug!(
                    "the server refuses the model's reasoning in the history, so it is left out from now on"
                );
                let reply = self.send(self.request(&messages, format_field)).await?;
                (self.messages, self.takes_reasoning) = (messages, false);
                reply
            }
            reply => reply?,
        };
        let message = ChatMessage::of(&reply)?;
        self.refuse_cut_prompt(&reply, format_field).await?;
        Ok(message)
    }

    fn request(&self, messages: &[Value], format_field: FormatField<'_>) -> Value {
        let mut body = Value::Object(self.client.extra_fields.clone());
        (body["model"], body["messages"]) = (json!(self.model), json!(messages));
        if let Some(effort) = self.call.effort {
            body["reasoning_effort"] = json!(effort);
        }
        if let Some((name, value)) = format_field {
            body[name] = value.clone();
        }
        body
    }

    async fn send(&mut self, request: Value) -> Result<Value, Failure> {
        let reply = self.client.complete(&request).await?;
        self.meter.usage = self.meter.usage + reply::usage(&reply);
        if let Some(model) = reply["model"].as_str() {
            self.meter.answered_by = Some(model.to_owned());
        }
        self.call.observer.progress(self.meter.progress());
        reply::error(&reply).map_or(Ok(reply), Err)
    }

    /// The history without its reasoning, or `None` unless the failure names a reasoning field that was sent.
    fn without_refused_reasoning(&self, failure: &Failure) -> Option<Vec<Value>> {
        let was_sent = |field: &str| self.messages.iter().any(|message| message.get(field).is_some());
        REASONING_FIELDS.iter().find(|field| is_refusal_of(field, failure) && was_sent(field))?;
        let mut messages = self.messages.clone();
        for message in messages.iter_mut().filter_map(Value::as_object_mut) {
            message.retain(|name, _| !REASONING_FIELDS.contains(&name.as_str()));
        }
        Some(messages)
    }

    async fn refuse_cut_prompt(
        &mut self,
        reply: &Value,
        format_field: FormatField<'_>,
    ) -> Result<(), Failure> {
        let Some(size) = PromptSize::of(&self.messages, reply) else { return Ok(()) };
        let has_only_the_prompt = self.call.request.workplace.is_none();
        if (size.is_doubtful(self.last_whole_prompt) || has_only_the_prompt && size.is_sparse())
            && self.send_padded(format_field).await?.is_some_and(|reply| size.was_cut(&reply))
        {
            let hint = "give the model a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH)";
            let message = format!("the server cut the prompt to {} tokens; {hint}", size.tokens);
            return Err(Failure::new(FailureKind::ContextOverflow, message));
        }
        self.last_whole_prompt = Some(size);
        Ok(())
    }

    /// Sends the request again with a longer task, only to get its token count. Returns `None` if the server says that
    /// this is too long, which a server that cuts prompts would not.
    async fn send_padded(&mut self, format_field: FormatField<'_>) -> Result<Option<Value>, Failure> {
        tracing::debug!(
            "the prompt's token count could mean that it was cut, so a padded request is sent to compare"
        );
        let mut request = self.request(&self.messages, format_field);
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

    /// Shortens the earlier half of the long messages. Returns false if there is nothing left to shorten.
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

/// Whether the server refused this field of the request. Each server has its own words and status for that, but all
/// name the field.
fn is_refusal_of(field: &str, failure: &Failure) -> bool {
    matches!(failure.kind, FailureKind::Crashed | FailureKind::Unavailable | FailureKind::UnknownModel)
        && failure.message.contains(field)
}

fn append(message: &mut Value, text: &str) {
    message["content"] = json!(format!("{}{text}", message["content"].as_str().unwrap_or_default()));
}
