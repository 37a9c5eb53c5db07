//! The key that a result is stored under, in every version that ddc has used.

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_store::Store;
use serde::de::DeserializeOwned;

use super::inputs::KeyInputs;
use super::{key_v0, key_v1};
use crate::options::Options;

/// Results are written under the current version of a key, and looked for under every version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct CacheKey {
    v1: Digest,
    v0: Digest,
}

impl CacheKey {
    pub(crate) fn of(inputs: &KeyInputs<'_>) -> Self {
        Self { v1: key_v1::digest(inputs), v0: key_v0::digest(inputs) }
    }

    /// The key under which a caller remembers an evaluation that it has started on Temporal.
    pub fn of_remote_evaluation(options: &Options) -> Self {
        let Self { v1, v0 } = Self::of(&KeyInputs::of_command(options));
        let derive = |command| Digest::of(format!("temporal {command} {}", options.dry_run));
        Self { v1: derive(v1), v0: derive(v0) }
    }

    /// The current version of the key.
    pub fn digest(self) -> Digest {
        self.v1
    }

    /// Whether a stored digest is some version of this key.
    pub(crate) fn matches(self, stored: Digest) -> bool {
        [self.v1, self.v0].contains(&stored)
    }

    /// Reads what is stored under the newest version of this key that has anything.
    pub fn read<T: DeserializeOwned>(self, store: &Store) -> Result<Option<T>> {
        match store.eval_result(self.v1)? {
            None => store.eval_result(self.v0),
            found => Ok(found),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use clap::Parser;
    use ddc_config::Settings;
    use ddc_core::model::{ModelRef, Role};
    use serde_json::json;

    use super::*;
    use crate::cache::inputs::{AgentInputs, ModelInputs, TrialSource};
    use crate::case::EvalCase;

    // These inputs are those of tests/released/make.sh, and the pins of version 0 are keys in the store that it wrote.
    const SUITE: &str = "/tmp/ddc-released/evals/suite";
    const CASE: &str = r#"
        [case]
        prompt = 'Write a "polite" greeting.'
        system_prompt = "Be brief."
        timeout_secs = 60
        [expect]
        output_regex = "greet.*"
        max_tool_calls = 3
        [judge]
        rubric = "It is polite."
        min_score = 0.5
    "#;
    const SETTINGS: &str = r#"
        capabilities.denied_tools = ["tasks_complete", "tasks_block"]
        [runtimes.bot]
        kind = "command"
        team = true
        command = ["sh", "/tmp/ddc-released/bot.sh"]
        env = { GREETING = 'a "quoted" wörd' }
        writable = ["/tmp/ddc-released/log"]
    "#;

    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        options: Options,
    }

    fn keys() -> [CacheKey; 6] {
        let path = Path::new(SUITE).join("polite.toml");
        let case = &EvalCase::parse(CASE, &path, &path, "suite").unwrap();
        let settings: &Settings = &ddc_document::parse_located(SETTINGS).unwrap();
        let agent = AgentInputs { settings, soul: None };
        let model = |name: &str| {
            let ModelRef { runtime, model } = name.parse().unwrap();
            let binding = json!({"runtime": runtime, "model": model, "family": runtime});
            ModelInputs { binding: serde_json::from_value(binding).unwrap(), agent }
        };
        let member = json!({"runtime": "bot", "model": "gpt-1", "effort": "low", "family": "openai"});
        let team = json!({"planner": member, "executor": member, "verifier": member, "executor_fanout": 1, "gate": "always_team"});
        let options =
            |flags: &str| Flags::parse_from(["ddc-eval"].into_iter().chain(flags.split_whitespace())).options;
        let comparison = options("--matrix --roles executor,verifier --models bot:small");
        let probe = options(
            "--matrix --team-2x2 --report r.json --verifier-model bot:claude-v --team-effort low --planner-weak bot:p1 \
             --planner-strong bot:p2 --executor-weak bot:gpt-1 --executor-strong bot:gpt-2",
        );
        let source = TrialSource::Model(model("bot:small"));
        [
            KeyInputs::Trial { case, role: Role::Executor, fixture: None, source, repeat: 0 },
            KeyInputs::Grading { case, judge: Some(model("bot")), is_recording: true },
            KeyInputs::Command { options: &comparison, absolute_suites: vec![SUITE.into()] },
            KeyInputs::Command { options: &probe, absolute_suites: vec![SUITE.into()] },
            KeyInputs::Verification {
                case,
                model: model("bot:small"),
                prompt: "Is it done?",
                gold: true,
                repeat: 1,
            },
            KeyInputs::Team {
                case,
                fixture: Some(Digest::of("")),
                team: &serde_json::from_value(team).unwrap(),
                agent,
                repeat: 2,
            },
        ]
        .map(|inputs| CacheKey::of(&inputs))
    }

    fn prefix(digest: Digest) -> String {
        format!("{:.16}", digest.to_string())
    }

    /// If this fails, users would pay again for every stored run. Add a version of the key, and leave the pins alone.
    #[test]
    fn version_1_does_not_change() {
        let pins = [
            "fa2665a6aa4872fe",
            "11da38313e7d33d2",
            "cdab3458395b7f9e",
            "85c73af21c8c9440",
            "cabddd88780fb617",
            "f5c8b1b6234bbd6b",
        ];
        assert_eq!(keys().map(|key| prefix(key.v1)), pins);
    }

    /// The last two keys have inputs of this test's own, and so are not in that store.
    #[test]
    fn version_0_is_what_ddc_0_1_wrote() {
        let pins = [
            "7698c268b6fcb37b",
            "83235bfeae1b83fe",
            "78a45abd554c7180",
            "5f5b34d3db6efb65",
            "b8cf7e5cfb10bc0b",
            "6762b15337ccaa15",
        ];
        assert_eq!(keys().map(|key| prefix(key.v0)), pins);
    }
}
