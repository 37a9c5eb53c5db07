//! The loop of ddc's own agent: ask for an action, carry it out, report back.

use ddc_config::{ToolAccess, ToolCalling};
use ddc_core::evidence::{ToolCall, ToolStatus};
use ddc_core::failure::Failure;
use ddc_event::Progress;
use ddc_process::Environment;
use ddc_template::prompt;
use serde_json::json;

use super::action::AgentAction;
use super::conversation::{Conversation, ReplyFormat};
use super::tools::ToolExecutor;
use crate::call::{CallContext, WorkspaceAccess, tool_finished, tool_started};
use crate::run_tools::RunTools;

/// The agent is stopped once it has asked for the same action this many times in a row.
const MOST_REPEATS: usize = 3;

/// What a runtime's definition says about its agent.
pub struct AgentSettings {
    pub tool_calling: ToolCalling,
    pub max_turns: u32,
    /// The variables for the agent's shell commands. The API key is not among them.
    pub environment: Environment,
}

pub struct AgentLoop<'a> {
    call: &'a CallContext<'a>,
    conversation: Conversation<'a>,
    executor: ToolExecutor<'a>,
    run_tools: RunTools<'a>,
    max_turns: u32,
    /// Whether actions are asked for as JSON in a schema, and not as tool calls.
    uses_schema: bool,
    history: Vec<Result<AgentAction, String>>,
}

impl<'a> AgentLoop<'a> {
    pub fn new(
        settings: &'a AgentSettings,
        call: &'a CallContext<'a>,
        workplace: WorkspaceAccess<'a>,
        conversation: Conversation<'a>,
    ) -> Self {
        let executor =
            ToolExecutor { workplace, environment: &settings.environment, sandbox: call.request.sandbox };
        let uses_schema = settings.tool_calling == ToolCalling::Schema;
        Self {
            call,
            conversation,
            executor,
            run_tools: RunTools::new(workplace.tool_host),
            max_turns: settings.max_turns.min(call.request.max_turns.unwrap_or(u32::MAX)),
            uses_schema,
            history: vec![],
        }
    }

    /// Works until the final reply. Running out of turns is no failure, since the work so far can be judged.
    pub async fn run(mut self) -> Result<String, Failure> {
        self.open();
        let mut turns = 0;
        while turns < self.max_turns {
            match if self.uses_schema { self.schema_turn().await? } else { self.tool_call_turn().await? } {
                Some(reply) => return Ok(reply),
                None if self.is_repeating() => {
                    return Ok("(The agent was stopped for repeating itself.)".into());
                }
                None => turns += 1,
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
                "forced": self.uses_schema,
                "tools": Vec::from_iter(AgentAction::offered(&self.run_tools).map(|tool| tool.name)),
            }),
        );
        let may_read = self.run_tools.capabilities().gate("read") == ToolAccess::Open;
        let (listing, shown) =
            if may_read { self.executor.project_overview(request.prompt) } else { Default::default() };
        let shown =
            Vec::from_iter(shown.iter().map(|(path, text)| json!({"path": path, "text": text.trim_end()})));
        let variables = json!({"listing": listing, "shown": shown, "prompt": request.prompt});
        let task = prompt::render(include_str!("opening.jinja"), variables);
        self.conversation.open(&system, &task);
    }

    async fn tool_call_turn(&mut self) -> Result<Option<String>, Failure> {
        let tools = AgentAction::tool_definitions(&self.run_tools);
        let mut message = self.conversation.next_reply(ReplyFormat::Tools(&tools)).await?;
        message.tool_calls.iter_mut().for_each(|calls| calls.retain(|call| call["function"].is_object()));
        let calls = message.tool_calls.as_deref().unwrap_or_default();
        message
            .content
            .iter()
            .filter(|_| !calls.is_empty() || !self.history.is_empty())
            .for_each(|text| self.call.observer.progress(Progress::Said(text)));
        if calls.is_empty() && self.history.is_empty() {
            // A small model often describes the fix and makes none. Under a schema it has to act or finish.
            tracing::debug!(
                "the model called no tool in its first reply, so it is asked again for actions in a schema"
            );
            self.uses_schema = true;
            self.open();
            return Ok(None);
        } else if calls.is_empty() {
            return Ok(Some(message.content.unwrap_or_default()));
        }
        self.conversation.push_reply(&message);
        for call in calls {
            let result = self.perform(AgentAction::from_tool_call(&call["function"])).await;
            self.conversation.push(json!({"role": "tool", "tool_call_id": call["id"], "content": result}));
        }
        Ok(None)
    }

    async fn schema_turn(&mut self) -> Result<Option<String>, Failure> {
        let schema = AgentAction::step_schema(&self.run_tools);
        let mut message = self.conversation.next_reply(ReplyFormat::Text(Some(&schema))).await?;
        // A call that gets no result makes the history invalid.
        message.tool_calls = None;
        let reply = message.content.clone().unwrap_or_default();
        let action = match reply.find('{') {
            Some(start) if reply.contains("\"action\"") || reply.contains("\"thought\"") => {
                AgentAction::from_step(&reply[start..])
            }
            _ => return Ok(Some(reply)),
        };
        if let Ok(AgentAction::Finish { reply }) = action {
            return Ok(Some(reply));
        }
        self.conversation.push_reply(&message);
        let result = self.perform(action).await;
        self.conversation.push(json!({"role": "user", "content": result}));
        Ok(None)
    }

    /// Carries out an action and returns the result for the model. An unreadable action gets an explanation, so that
    /// the model can correct it.
    async fn perform(&mut self, action: Result<AgentAction, String>) -> String {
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
        let with_status = |result: Result<String, String>| {
            result.map_or_else(|output| (ToolStatus::Failed, output), |output| (ToolStatus::Ok, output))
        };
        let (status, output) = match &action {
            AgentAction::TeamHandoff { packet } => {
                with_status(self.run_tools.serve(tool, json!({"packet": packet})).await)
            }
            _ => match self.authorize(tool, subject).await {
                Ok(()) => with_status(self.executor.perform(&action).await),
                Err(refusal) => (ToolStatus::Denied, refusal),
            },
        };
        self.call.observer.progress(Progress::ToolOutput(&output));
        tool_finished(self.call.observer, tool, call.ended(&output, status));
        output
    }

    /// Checks whether a tool may be used. This agent has no tool for requesting a grant, so using a scoped tool counts
    /// as the request.
    async fn authorize(&self, tool: &str, subject: &str) -> Result<(), String> {
        if self.run_tools.capabilities().gate(tool) == ToolAccess::Scoped {
            self.run_tools.request_grant(tool, subject).await?;
        }
        self.run_tools.authorize(tool, subject).await
    }

    fn is_repeating(&self) -> bool {
        self.history
            .last_chunk::<MOST_REPEATS>()
            .is_some_and(|last| last.iter().all(|action| *action == last[0]))
    }
}
