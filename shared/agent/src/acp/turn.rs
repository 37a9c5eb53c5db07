//! What an agent reports of one turn.

use std::collections::HashMap;

use agent_client_protocol::v1::schema::{
    self as acp, ContentBlock, PermissionOptionKind, PromptResponse, RequestPermissionOutcome,
    RequestPermissionRequest, RequestPermissionResponse, SelectedPermissionOutcome, SessionUpdate,
    StopReason, ToolCallContent, ToolCallId, ToolCallStatus, ToolCallUpdate, ToolKind,
};
use ddc_core::evidence::{ToolCall, ToolStatus};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::usage::Usage;
use ddc_event::Progress;

use super::connection::AgentMessage;
use crate::call::{CallContext, Meter, tool_finished, tool_started};
use crate::cli::output::extend_reply;
use crate::reported_usage::{is_credible_cost, with_cache_taken_from_input};
use crate::tool_names;

pub struct AcpTurn<'a> {
    call: &'a CallContext<'a>,
    /// What the agent has said since its last tool call.
    reply: String,
    open_calls: HashMap<ToolCallId, acp::ToolCall>,
    meter: Meter,
}

impl<'a> AcpTurn<'a> {
    pub fn new(call: &'a CallContext<'a>) -> Self {
        Self { call, reply: String::new(), open_calls: HashMap::new(), meter: Meter::default() }
    }

    pub fn handle(&mut self, message: AgentMessage) {
        match message {
            AgentMessage::Permission(request, responder) => {
                drop(responder.respond(RequestPermissionResponse::new(self.decide(*request))))
            }
            AgentMessage::Update(update) => self.read(*update),
        }
    }

    fn read(&mut self, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                let text = text_of(&chunk.content);
                self.call.observer.progress(Progress::Said(text));
                extend_reply(&mut self.reply, text);
            }
            SessionUpdate::ToolCall(tool) => {
                self.reply.clear();
                let id = tool.tool_call_id.clone();
                self.open_calls.insert(id.clone(), tool);
                self.follow(ToolCallUpdate::new(id, Default::default()));
            }
            SessionUpdate::ToolCallUpdate(update) if self.open_calls.contains_key(&update.tool_call_id) => {
                self.follow(update);
            }
            SessionUpdate::UsageUpdate(update) => {
                let dollars = update.cost.filter(|cost| cost.currency == "USD").map(|cost| cost.amount);
                self.meter.usage.cost_usd = dollars.filter(|cost| *cost > 0.0 && is_credible_cost(cost));
                self.call.observer.progress(self.meter.progress());
            }
            _ => {}
        }
    }

    /// Brings a tool call up to date, and reports it if it is over.
    fn follow(&mut self, ToolCallUpdate { tool_call_id: id, fields, .. }: ToolCallUpdate) -> ToolCall {
        let tool = self.open_calls.entry(id.clone()).or_insert_with(|| acp::ToolCall::new(id.clone(), ""));
        tool.update(fields);
        let call = describe(tool);
        if matches!(tool.status, ToolCallStatus::Completed | ToolCallStatus::Failed) {
            self.open_calls.remove(&id);
            tool_finished(self.call.observer, &id.0, call.clone());
        } else {
            tool_started(self.call.observer, &id.0, &call);
        }
        call
    }

    /// Answers a request for permission. A role without a workplace is allowed nothing.
    fn decide(&mut self, request: RequestPermissionRequest) -> RequestPermissionOutcome {
        let id = request.tool_call.tool_call_id.clone();
        let call = self.follow(request.tool_call);
        let is_allowed = self.call.channel.is_some_and(|channel| {
            let native = ddc_config::Capabilities::NATIVE_TOOLS;
            !native.contains(&&*call.tool)
                || channel.run_tools.capabilities().offered().any(|tool| tool == call.tool)
        });
        if !is_allowed && self.open_calls.remove(&id).is_some() {
            tool_finished(self.call.observer, &id.0, call.ended("", ToolStatus::Denied));
        }
        let kinds = match is_allowed {
            true => [PermissionOptionKind::AllowOnce, PermissionOptionKind::AllowAlways],
            false => [PermissionOptionKind::RejectOnce, PermissionOptionKind::RejectAlways],
        };
        let chosen = kinds.iter().find_map(|kind| request.options.iter().find(|option| option.kind == *kind));
        chosen.map_or(RequestPermissionOutcome::Cancelled, |option| {
            RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
        })
    }

    pub fn finish(
        self,
        ending: Result<PromptResponse, Failure>,
        meter: &mut Meter,
    ) -> Result<String, Failure> {
        *meter = self.meter;
        let ending = ending?;
        if let Some(tokens) = ending.usage {
            let usage = Usage {
                input_tokens: Some(tokens.input_tokens),
                output_tokens: Some(tokens.output_tokens),
                cache_read_tokens: tokens.cached_read_tokens,
                cache_write_tokens: tokens.cached_write_tokens,
                ..meter.usage
            };
            // Only the total tells whether an agent counts cached input twice.
            let is_counted_twice = usage.total_tokens() > Some(tokens.total_tokens);
            meter.usage = if is_counted_twice { with_cache_taken_from_input(usage) } else { usage };
        }
        match ending.stop_reason {
            StopReason::EndTurn => Ok(self.reply),
            StopReason::Refusal => {
                Err(Failure::new(FailureKind::Blocked, format!("the agent refused. {}", self.reply)))
            }
            StopReason::MaxTokens | StopReason::MaxTurnRequests => {
                Err(Failure::new(FailureKind::LimitReached, "the agent stopped at a limit of its own"))
            }
            _ => Err(Failure::new(FailureKind::Crashed, "the agent cancelled its turn")),
        }
    }
}

fn describe(tool: &acp::ToolCall) -> ToolCall {
    let name = match tool.kind {
        ToolKind::Execute => "Bash",
        ToolKind::Read => "Read",
        ToolKind::Edit | ToolKind::Delete | ToolKind::Move => "Edit",
        ToolKind::Search => "Grep",
        ToolKind::Fetch => "WebFetch",
        _ => tool.name.as_ref().unwrap_or(&tool.title),
    };
    let call = match (&tool.raw_input, tool.locations.first()) {
        (_, Some(location)) if name != "Bash" => {
            ToolCall::new(name, &location.path.to_string_lossy(), "", ToolStatus::Ok)
        }
        (Some(input), _) => tool_names::call(name, input),
        (None, _) => ToolCall::new(name, &tool.title, "", ToolStatus::Ok),
    };
    let texts = tool.content.iter().filter_map(|content| match content {
        ToolCallContent::Content(content) => Some(text_of(&content.content)),
        _ => None,
    });
    // Agents differ on whether a command that exits badly has failed.
    let status = match tool.status {
        ToolCallStatus::Failed => ToolStatus::Failed,
        _ if call.is_command() => ToolStatus::Ran,
        _ => ToolStatus::Ok,
    };
    call.ended(&Vec::from_iter(texts).join("\n"), status)
}

fn text_of(block: &ContentBlock) -> &str {
    if let ContentBlock::Text(text) = block { &text.text } else { "" }
}
