//! A model that is ready to be asked: a runtime, a model id, an effort and a price.

use std::time::Duration;

use ddc_config::price::Prices;
use ddc_config::{Capabilities, ToolAccess};
use ddc_core::assertion::canonical_tool_name;
use ddc_core::call::ModelCall;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::model::{Effort, ModelRef};
use ddc_core::team::RoleBinding;
use ddc_core::usage::Cap;
use ddc_core::{Error, Result};

use crate::call::{CallContext, Meter, ModelRequest, WorkspaceAccess};
use crate::call_tracker::CallTracker;
use crate::caller::Caller;
use crate::channel::ToolChannel;
use crate::runtime::Runtime;

const SHARE_POLL_INTERVAL: Duration = Duration::from_millis(100);

pub struct Model {
    pub name: ModelRef,
    /// Models of one family tend to share their blind spots.
    pub family: String,
    pub(crate) effort: Option<Effort>,
    pub(crate) prices: Prices,
    pub(crate) runtime: Box<dyn Runtime>,
}

pub struct Answer {
    pub text: String,
    /// The runtime and the model that really answered, if the runtime reports it, or else the one that was asked.
    pub by: ModelRef,
}

impl Model {
    pub fn binding(&self) -> RoleBinding {
        let ModelRef { runtime, model } = self.name.clone();
        RoleBinding { runtime, model, effort: self.effort, family: self.family.clone(), chosen_by: None }
    }

    /// Checks whether a call could start, and returns a short description of the runtime.
    pub async fn probe(&self) -> Result<String> {
        self.runtime.accepts(self.name.model.as_deref())?;
        self.probe_runtime().await
    }

    /// Checks the runtime as `probe` does, but does not require that a model has been named.
    pub async fn probe_runtime(&self) -> Result<String> {
        self.runtime.probe(self.name.model.as_deref()).await
    }

    /// The version of the runtime's program, or `None` if it has no program that tells one.
    pub async fn version(&self) -> Option<Result<String>> {
        self.runtime.version(self.name.model.as_deref()).await
    }

    /// A short description of how its calls are confined.
    pub fn confinement(&self) -> &'static str {
        match self.runtime.cli().map(|cli| cli.built_in.states) {
            Some([]) => "confined; open its state folder with `writable`",
            Some(_) => "confined, with a fresh state folder for each call",
            None => "confined",
        }
    }

    /// Refuses a cap that this model's calls could not be held to.
    pub fn check_cap(&self, cap: Cap) -> Result<()> {
        let has_price = self.name.model.iter().any(|model| self.prices.of(model).is_some());
        let will_be_named = self.name.model.is_none() && self.runtime.names_its_model();
        if cap.max_usd.is_none() || has_price || will_be_named || self.runtime.may_report_cost() {
            Ok(())
        } else {
            Err(self.unpriced(None))
        }
    }

    /// Refuses lists of tools that this runtime could not enforce.
    pub fn check_capabilities(&self, capabilities: &Capabilities) -> Result<()> {
        let (runtime, known) = (&self.name.runtime, self.runtime.tools_it_can_withhold());
        let is_known = |tool: &&String| {
            known.iter().any(|known| canonical_tool_name(known) == canonical_tool_name(tool))
        };
        if known.is_empty()
            && (capabilities.allowed_tools.is_some() || capabilities.native_tools_named().next().is_some())
        {
            return Err(Error::input(format!("{runtime} cannot withhold a tool, as [capabilities] asks"))
                .hint("use claude or an openai_compat runtime, or drop those lists"));
        }
        let is_gated =
            |tool: &&String| matches!(capabilities.gate(tool), ToolAccess::Scoped | ToolAccess::Approval);
        if let Some(tool) =
            capabilities.native_tools_named().find(is_gated).filter(|_| !self.runtime.can_gate_tools())
        {
            return Err(Error::input(format!(
                "{runtime} cannot make `{tool}` wait for a person, as [capabilities] asks"
            ))
            .hint("use claude or an openai_compat runtime, or deny the tool"));
        }
        match capabilities.native_tools_named().find(|tool| !is_known(tool)) {
            Some(tool) => {
                Err(Error::input(format!("[capabilities] names `{tool}`, which is no tool of {runtime}'s"))
                    .hint(ddc_text::suggestion(tool, known)))
            }
            None => Ok(()),
        }
    }

    fn unpriced(&self, answered_by: Option<&String>) -> Error {
        let error = Error::input(format!(
            "--max-usd cannot be measured for {}, which reports no cost and has no price",
            self.name
        ));
        match self.name.model.as_ref().or(answered_by) {
            Some(model) => error.hint(Prices::lines_to_add(model)),
            None => error.hint(format!(
                "name its model, as in {}:gpt-5.5; for one that ddc has no price for, {}",
                self.name,
                Prices::lines_to_add("MODEL")
            )),
        }
    }

    /// Makes one call and reports it to the caller's observer, even if it fails or this future is dropped.
    pub async fn ask(&self, request: ModelRequest<'_>, caller: Caller<'_>) -> Result<Answer, Failure> {
        let record = match caller.replies.and_then(|replies| replies.take(request.role, &self.name)) {
            Some(record) => {
                tracing::debug!(
                    "{} is not called as {}, since its reply from before the interruption is on record",
                    self.name,
                    request.role
                );
                record
            }
            None => self.call(request, caller).await?,
        };
        if let Some(failure) = record.failure {
            return Err(Failure {
                message: format!("{} as {}: {}", self.name, request.role, failure.message),
                ..failure
            });
        }
        let by = ModelRef { model: record.answered_by.or(self.name.model.clone()), ..self.name.clone() };
        Ok(Answer { text: record.reply.unwrap_or_default(), by })
    }

    async fn call(&self, request: ModelRequest<'_>, caller: Caller<'_>) -> Result<ModelCall, Failure> {
        if caller.limit.share(1).is_none() {
            tracing::debug!(
                "the call to {} waits, because the calls under way hold all of the cap",
                self.name
            );
        }
        let share = loop {
            match caller.limit.share(1) {
                Some(share) => break share,
                None => tokio::time::sleep(SHARE_POLL_INTERVAL).await,
            }
        };
        let allowance = caller.limit.remaining();
        if let Some(flag) = allowance.spent_flag() {
            return Err(Failure::new(
                FailureKind::OverBudget,
                format!("The cap of {flag} was reached. Only a higher one lets the goal go on."),
            ));
        }
        let scratch = request.sandbox.call_folder(&self.name.runtime)?;
        let has_use = |workplace: &WorkspaceAccess<'_>| {
            self.runtime.always_has_tools() || workplace.tool_host.needs_tools()
        };
        let request = ModelRequest { workplace: request.workplace.filter(has_use), ..request };
        let tools = if request.workplace.is_some() { "with tools" } else { "without tools" };
        tracing::debug!("calling {} as {}, {tools}", self.name, request.role);
        let channel = request
            .workplace
            .map(|workplace| ToolChannel::open(workplace.tool_host, scratch.path()))
            .transpose()?;
        let tracker = CallTracker::start(&self.name, self.effort, &self.prices, request, caller, share);
        let (model, effort) = (self.name.model.as_deref(), self.effort);
        let call = CallContext {
            request,
            model,
            effort,
            scratch: scratch.path(),
            channel: channel.as_ref(),
            observer: &tracker,
            limit: &tracker,
            share,
            prices: &self.prices,
        };
        let mut meter = Meter::default();
        let reply = tokio::select! {
            biased;
            reply = self.runtime.call(&call, &mut meter) => reply,
            () = tracker.overspent() => Err(Failure::new(FailureKind::OverBudget, "it was stopped at the cap")),
            never = ToolChannel::serve(channel.as_ref()) => match never {},
        };
        let has_only_tokens = meter.usage.output_tokens.is_some()
            && meter.usage.cost_usd.is_none()
            && tracker.price().is_none();
        let record = tracker.finish(
            meter,
            reply.map(|reply| {
                channel.iter().fold(reply, |reply, channel| channel.run_tools.with_summary(reply))
            }),
        );
        // Only the end of a call shows whether a program reports its cost. The reply is on record, so it is not paid
        // for again.
        if allowance.max_usd.is_some() && has_only_tokens {
            Err(self.unpriced(record.answered_by.as_ref()).into())
        } else {
            Ok(record)
        }
    }
}
