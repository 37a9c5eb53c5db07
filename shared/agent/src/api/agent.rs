//! The loop of ddc's own agent: ask for an action, carry it out, report back.

use ddc_config::{ToolAccess, ToolCalling};
use ddc_core::evidence::{ToolCall, ToolStatus};
use ddc_core::failure::Failure;
use ddc_event::Progress;
use ddc_template::prompt;
use serde_json::json;

use super::Api;
use super::action::Action;
use super::conversation::{Conversation, is_refusal_of};
use super::tools::Toolbox;
use crate::counter::Counter;
use crate::runtime::{Call, Workplace, tool_finished, tool_started};

/// A model that asks for the same thing this many times running is going nowhere.
const MOST_REPEATS: usize = 3;

pub struct Agent<'a> {
    call: &'a Call<'a>,
    conversation: Conversation<'a>,
    toolbox: Toolbox<'a>,
    counter: Counter<'a>,
    max_turns: u32,
    /// Actions are asked for as JSON in a forced schema, and not as tool calls.
    forced: bool,
    history: Vec<Result<Action, String>>,
}

impl<'a> Agent<'a> {
    pub fn new(
        api: &'a Api,
        call: &'a Call<'a>,
        workplace: Workplace<'a>,
        conversation: Conversation<'a>,
    ) -> Self {
        let toolbox = Toolbox { workplace, environment: &api.environment, sandbox: call.request.sandbox };
        let forced = api.tool_calling == ToolCalling::Schema;
        Self {
            call,
            conversation,
            toolbox,
            counter: Counter::new(workplace.tool_host),
            max_turns: api.max_turns.min(call.request.max_turns.unwrap_or(u32::MAX)),
            forced,
            history: vec![],
        }
    }

    /// Running out of turns is no failure: what was done by then is there to be judged.
    pub async fn run(mut self) -> Result<String, Failure> {
        self.open();
        let mut turns = 0;
        while turns < self.max_turns {
            match if self.forced { self.forced_turn().await } else { self.native_turn().await } {
                Ok(Some(reply)) => return Ok(reply),
                Ok(None) if self.is_repeating() => {
                    return Ok("(The agent was stopped for repeating itself.)".into());
                }
                Ok(None) => turns += 1,
                Err(failure) => self.conversation.recover(failure).await?,
            }
        }
        Ok(format!("(The agent was stopped after {} turns.)", self.max_turns))
    }

    fn open(&mut self) {
        let request = self.call.request;
        let system = prompt::render(
            include_str!("system.jinja"),
            json!({
                "system": request.system,
                "forced": self.forced,
                "tools": Vec::from_iter(Action::offered(&self.counter).map(|tool| tool.name)),
            }),
        );
        let may_read = self.counter.capabilities().gate("read") == ToolAccess::Open;
        let (listing, shown) =
            if may_read { self.toolbox.survey(request.prompt) } else { Default::default() };
        let shown =
            Vec::from_iter(shown.iter().map(|(path, text)| json!({"path": path, "text": text.trim_end()})));
        let variables = json!({"listing": listing, "shown": shown, "prompt": request.prompt});
        let task = prompt::render(include_str!("opening.jinja"), variables);
        self.conversation.open(&system, &task);
    }

    async fn native_turn(&mut self) -> Result<Option<String>, Failure> {
        let tools = Action::tool_definitions(&self.counter);
        let mut message = match self.conversation.complete(Some(("tools", &tools))).await {
            // Ollama, llama.cpp and vLLM each say so in their own words when a model cannot call tools.
            Err(failure) if self.history.is_empty() && is_refusal_of("tool", &failure) => Default::default(),
            message => message?,
        };
        message.tool_calls.iter_mut().for_each(|calls| calls.retain(|call| call["function"].is_object()));
        let calls = message.tool_calls.as_deref().unwrap_or_default();
        message
            .content
            .iter()
            .filter(|_| !calls.is_empty() || !self.history.is_empty())
            .for_each(|text| self.call.observer.progress(Progress::Said(text)));
        if calls.is_empty() && self.history.is_empty() {
            // A small model often describes the fix and makes none. Under a schema it has to act or finish.
            self.forced = true;
            self.open();
            return Ok(None);
        } else if calls.is_empty() {
            return Ok(Some(message.content.unwrap_or_default()));
        }
        self.conversation.push_reply(&message);
        for call in calls {
            let result = self.perform(Action::from_tool_call(&call["function"])).await;
            self.conversation.push(json!({"role": "tool", "tool_call_id": call["id"], "content": result}));
        }
        Ok(None)
    }

    async fn forced_turn(&mut self) -> Result<Option<String>, Failure> {
        let mut message = self.conversation.answer(Some(&Action::step_schema(&self.counter))).await?;
        // A call that gets no result makes the history invalid.
        message.tool_calls = None;
        let reply = message.content.clone().unwrap_or_default();
        let action = match reply.find('{') {
            Some(start) if reply.contains("\"action\"") || reply.contains("\"thought\"") => {
                Action::from_step(&reply[start..])
            }
            _ => return Ok(Some(reply)),
        };
        if let Ok(Action::Finish { reply }) = action {
            return Ok(Some(reply));
        }
        self.conversation.push_reply(&message);
        let result = self.perform(action).await;
        self.conversation.push(json!({"role": "user", "content": result}));
        Ok(None)
    }

    /// Returns what the model is told. A mistake is told too, so that it can be put right.
    async fn perform(&mut self, action: Result<Action, String>) -> String {
        self.history.push(action.clone());
        let action = match action {
            Ok(action) => action,
            Err(mistake) => {
                return format!("That action could not be read: {mistake}. Send it again, whole.");
            }
        };
        let (tool, subject) = action.summary();
        let call = ToolCall::new(tool, subject, "", ToolStatus::Ok);
        tool_started(self.call.observer, tool, &call);
        let as_told = |told: Result<String, String>| {
            told.map_or_else(|output| (ToolStatus::Failed, output), |output| (ToolStatus::Ok, output))
        };
        let (status, output) = match &action {
            Action::TeamHandoff { packet } => {
                as_told(self.counter.serve(tool, json!({"packet": packet})).await)
            }
            _ => match self.admit(tool, subject).await {
                Ok(()) => as_told(self.toolbox.perform(&action).await),
                Err(refusal) => (ToolStatus::Denied, refusal),
            },
        };
        self.call.observer.progress(Progress::ToolOutput(&output));
        tool_finished(self.call.observer, tool, call.ended(&output, status));
        output
    }

    /// This agent has no tool for asking, so reaching for a scoped tool is its request for a grant.
    async fn admit(&self, tool: &str, subject: &str) -> Result<(), String> {
        if self.counter.capabilities().gate(tool) == ToolAccess::Scoped {
            self.counter.request_grant(tool, subject).await?;
        }
        self.counter.admit(tool, subject).await
    }

    fn is_repeating(&self) -> bool {
        self.history
            .last_chunk::<MOST_REPEATS>()
            .is_some_and(|last| last.iter().all(|action| *action == last[0]))
    }
}
