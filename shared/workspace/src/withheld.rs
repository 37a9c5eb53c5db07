//! Finding the withheld variables that a failing check needs.
//!
//! The check is run again with placeholders in them. Their real values would let it do what withholding is there to prevent.

use ddc_check_output::attempt::{CheckAttempt, TRACE_MARK, names};
use ddc_core::Result;
use ddc_core::evidence::{CheckResult, Digest, ExitStatus};
use ddc_event::Progress;
use ddc_process::{Access, Environment, Withheld};

use crate::mentions::mentioned_variables;
use crate::{CheckRunner, View};

const MOST_NAMED: usize = 10;

impl CheckRunner<'_> {
    /// Why one of the checks cannot pass, if that is for want of a variable. `earlier` is any snapshot of the view.
    pub async fn unmet_need(
        &self,
        view: &View,
        earlier: Digest,
        results: &[CheckResult],
    ) -> Result<Option<String>> {
        for (command, result) in self.contract.all_checks().zip(results) {
            let needed = self.needed_by(view, earlier, command, result).await?;
            if let Some(advice) = advice(needed.iter().map(|variable| &variable.name)) {
                return Ok(Some(format!("{} needs {advice}", result.name())));
            }
        }
        self.warn_of_mentioned_variables(view, earlier).map(|()| None)
    }

    /// A placeholder cannot show that a test was skipped, or that a step which is not reached yet needs a variable.
    fn warn_of_mentioned_variables(&self, view: &View, snapshot: Digest) -> Result<()> {
        let withheld = Environment::withheld(&self.settings.check_env);
        let commands = Vec::from_iter(self.contract.all_checks().map(String::as_str));
        if withheld.is_empty() || commands.is_empty() {
            return Ok(());
        }
        let variables = Vec::from_iter(withheld.iter().map(|variable| variable.name.as_str()));
        let mentioned = mentioned_variables(view.workspace(), snapshot, &commands, &variables)?;
        if let Some(advice) = advice(&mentioned) {
            self.observer.progress(Progress::Notice(&format!(
                "Tests may be skipped or fail: the checks or their files mention {advice}."
            )));
        }
        Ok(())
    }

    async fn needed_by(
        &self,
        view: &View,
        earlier: Digest,
        command: &str,
        result: &CheckResult,
    ) -> Result<Vec<Withheld>> {
        let mut suspects = Environment::withheld(&self.settings.check_env);
        // The work may be to make the code do without it.
        let asked = || self.contract.criteria.iter().chain([&self.contract.goal]);
        suspects.retain(|suspect| !asked().any(|text| names(text, &suspect.name)));
        if suspects.is_empty() || result.passed() || result.exit == ExitStatus::TimedOut {
            return Ok(vec![]);
        }
        let (workspace, first) = (view.workspace(), CheckAttempt::of(result));
        let now = workspace.snapshot(earlier)?;
        // Most checks fail at the start, and a test suite is too slow to repeat for variables that nothing speaks of.
        if first.has_run_tests() {
            let mut unnamed = suspects.clone();
            unnamed.retain(|it| !names(command, &it.name) && !names(&result.output, &it.name));
            workspace.each_text(now, |text| {
                unnamed.retain(|it| !(text.contains(&it.name) && names(text, &it.name)));
                !unnamed.is_empty()
            })?;
            suspects.retain(|suspect| !unnamed.contains(suspect));
        }
        if suspects.is_empty() {
            return Ok(vec![]);
        }

        self.observer.progress(Progress::Action("seeing whether a check needs a withheld variable"));
        let fork = view.is_open_to_people().then(|| view.fork(now)).transpose()?;
        let (view, _turn) = (fork.as_ref().unwrap_or(view), self.wait_for_turn(view).await?);
        let needed = self.try_placeholders(view, command, first, suspects).await;
        view.bring(view.workspace().snapshot(now)?, now).and(needed)
    }

    async fn try_placeholders(
        &self,
        view: &View,
        command: &str,
        first: CheckAttempt,
        suspects: Vec<Withheld>,
    ) -> Result<Vec<Withheld>> {
        // A guard in the command itself may fail without a word.
        let is_traced = suspects.iter().any(|suspect| names(command, &suspect.name));
        let command =
            if is_traced { format!("PS4='{TRACE_MARK}'; set -x; {command}") } else { command.to_owned() };
        let attempt = async |given: &[Withheld]| {
            let environment =
                given.iter().fold(self.environment(), |all, it| all.with(&it.name, &it.placeholder));
            self.run_with(view, &command, self.dir, Access::Check, environment)
                .await
                .map(|(it, _)| CheckAttempt::of(&it))
        };
        let (all, with_all) =
            (Vec::from_iter(suspects.iter().map(|it| it.name.as_str())), attempt(&suspects).await?);
        if !is_traced && !with_all.got_further_than(&first, &all) {
            return Ok(vec![]);
        }
        // The first group is all of them, which clears a check that only differs from one run to the next.
        let (mut needed, mut groups) = (suspects.clone(), vec![&suspects[..]]);
        while let Some(group) = groups.pop() {
            let rest = Vec::from_iter(needed.iter().filter(|it| !group.contains(it)).cloned());
            if !with_all.got_further_than(&attempt(&rest).await?, &all) {
                needed = rest;
            } else if group.len() > 1 {
                groups.extend(group.chunks(group.len().div_ceil(2)));
            }
        }
        Ok(needed)
    }

    /// For a setup that has failed, and whose command or output names some.
    pub(crate) fn advice_on_withheld(&self, failure: &str) -> Option<String> {
        let mut named = Environment::withheld(&self.settings.check_env);
        named.retain(|it| names(failure, &it.name));
        advice(named.iter().map(|variable| &variable.name))
    }
}

fn advice(variables: impl IntoIterator<Item: std::fmt::Display>) -> Option<String> {
    let names = ddc_text::some_of(variables, MOST_NAMED, ", ");
    (!names.is_empty()).then(|| {
        format!("{names}, which ddc withholds as secret; to hand that on, add it to `check_env` under [goal_loop] in config.toml")
    })
}
