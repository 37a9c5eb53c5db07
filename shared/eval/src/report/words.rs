//! A report in sentences.

use super::{Doubt, Estimate, Halt, Mode, Report, Winner};

impl Report {
    /// The counts, in one line.
    pub fn tally(&self) -> String {
        let mut parts = match self.exhaustive_runs.filter(|_| self.mode == Mode::Matrix) {
            Some(all) => vec![format!(
                "{} of {all} runs ({:.0}%)",
                self.runs,
                100.0 * self.runs as f64 / all.max(1) as f64
            )],
            None if self.winners.is_some() => vec![ddc_text::count(self.runs, "run")],
            None => {
                vec![format!("{} of {} passed", self.passed, self.total), format!("{} failed", self.failed)]
            }
        };
        let counts = [
            (self.errored, "with no score"),
            (self.flaky.unwrap_or(0), "flaky"),
            (self.reused, "from an earlier run"),
            (self.repeated.unwrap_or(0), "made twice"),
        ];
        parts.extend(
            counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")),
        );
        parts.extend(Some(self.usage.to_string()).filter(|spend| !spend.is_empty()));
        parts.join(", ")
    }

    /// What a person should take away, a sentence or two each.
    pub fn conclusions(&self) -> Vec<String> {
        let (mut lines, mde) = (Vec::new(), self.declared_mde * 100.0);
        if let Some(stats) = self.stats.as_ref().filter(|stats| !stats.suite.is_degenerate()) {
            lines.push(format!("Pass rate {}.", stats.suite.in_percent()));
        }
        if let Some(((any, all), k)) =
            self.pass_at_k.zip(self.pass_hat_k).zip(self.repeats.filter(|repeats| *repeats > 1))
        {
            lines.push(format!("pass@{k} {:.0}%, pass^{k} {:.0}%.", any * 100.0, all * 100.0));
        }
        if let Some(comparison) = self.baseline() {
            let ruling = if comparison.regressed { "a regression" } else { "no regression is shown" };
            let (worse, better) = (comparison.worse.len(), comparison.better.len());
            lines.push(format!(
                "Against the baseline, {worse} worse and {better} better, {}: {ruling}.",
                comparison.difference.in_points()
            ));
        }
        lines.extend(
            self.winners
                .iter()
                .flatten()
                .flat_map(|winner| [Some(winner.ruling(mde)), winner.bargain(mde)])
                .flatten(),
        );
        if let Some(bottleneck) = &self.bottleneck {
            lines.extend(bottleneck.deltas.iter().map(|delta| {
                format!(
                    "As {}, {} over {} is worth {}.",
                    delta.role,
                    delta.model,
                    delta.less,
                    delta.estimate.in_points()
                )
            }));
            lines.extend(
                self.shapley
                    .iter()
                    .map(|shapley| format!("Their interaction is {}.", shapley.interaction.in_points())),
            );
            lines.push(bottleneck.role.map_or("The bottleneck is unresolved.".into(), |role| {
                format!("The bottleneck is the {role}.")
            }));
        }
        lines.extend(self.stopped.map(|halt| match halt {
            Halt::BudgetExhausted => {
                "Stopped at --budget-usd. Raise it and add --resume to go on.".to_owned()
            }
            Halt::Stopped => "Stopped as asked. Add --resume to go on.".to_owned(),
        }));
        lines
    }
}

impl Winner {
    fn ruling(&self, mde: f64) -> String {
        let (role, name) = (self.role, &self.entrant);
        let doubt = match (self.reason, self.more_cases) {
            (None, _) => {
                return format!("As {role}, {name} is within {mde:.0} points of the best on this suite.");
            }
            (Some(Doubt::DegenerateGold), _) => "the work that was shown all passed, or all failed".into(),
            (Some(Doubt::ModelWithdrawn), _) => {
                format!("{name} leads, but a model was withdrawn for its errors")
            }
            (_, Some(more)) => {
                format!("{name} leads, and about {} would settle it", ddc_text::count(more, "more case"))
            }
            _ => format!("{name} leads"),
        };
        format!("As {role}, unresolved: {doubt}.")
    }

    fn bargain(&self, mde: f64) -> Option<String> {
        let cheapest = self.cheapest.as_ref().filter(|_| self.reason != Some(Doubt::DegenerateGold))?;
        let claim = if cheapest.resolved { "is" } else { "so far looks" };
        Some(format!(
            "The cheapest {} of known cost that {claim} within {mde:.0} points of the best is {}, at ${:.4} a run.",
            self.role, cheapest.entrant, cheapest.cost_per_run_usd
        ))
    }
}

impl Estimate {
    /// Such as `62% (48 to 75)`.
    pub fn in_percent(&self) -> String {
        self.describe(|mean| format!("{mean:.0}%"), self.interval())
    }

    fn in_points(&self) -> String {
        self.describe(|mean| format!("{mean:+.0} points"), self.interval().filter(|_| !self.is_degenerate()))
    }

    fn describe(&self, centre: fn(f64) -> String, interval: Option<(f64, f64)>) -> String {
        let interval = interval.map(|(low, high)| format!(" ({:.0} to {:.0})", low * 100.0, high * 100.0));
        self.mean.map_or("unknown".into(), |mean| centre(mean * 100.0) + &interval.unwrap_or_default())
    }
}
