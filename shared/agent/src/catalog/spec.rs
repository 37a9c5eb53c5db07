//! The types in which the catalog describes a CLI.

use ddc_config::RuntimeKind;
use ddc_core::model::Effort;

use super::families::ModelFamily;
use super::state_folder::StateFolderSpec;

/// A CLI that ddc has built in.
pub struct CliSpec {
    /// The runtime's name, which is also the name of its kind.
    pub name: &'static str,
    pub kind: RuntimeKind,
    pub aliases: &'static [&'static str],
    pub program: &'static str,
    /// The family of models that the CLI's vendor makes.
    pub family: Option<&'static ModelFamily>,
    /// Whether it serves other families' models too.
    pub serves_other_families: bool,
    /// The arguments that choose the model and the effort. `{}` stands for the value.
    pub model_args: &'static [&'static str],
    pub effort_args: &'static [&'static str],
    pub highest_effort: Option<Effort>,
    pub largest_window: Option<u64>,
    pub env: &'static [(&'static str, &'static str)],
    /// The CLI's secret variables, besides those of its family.
    pub secrets: &'static [&'static str],
    /// When the first variable is set, the CLI needs the second, although that looks like another vendor's.
    pub conditional_secrets: &'static [(&'static str, &'static str)],
    /// The variables to remove from the CLI's environment. It sets some for its own children, and they would confuse a
    /// new instance. Others would make it trust the repository.
    pub removed_variables: &'static [&'static str],
    pub states: &'static [StateFolderSpec],
    /// How to run the CLI, if it has no runtime of its own in this crate.
    pub print_mode: Option<PrintMode>,
    pub install: &'static str,
}

impl CliSpec {
    /// A CLI with default values, for a catalog entry to override.
    pub(super) const fn new(name: &'static str, kind: RuntimeKind, install: &'static str) -> Self {
        Self {
            name,
            kind,
            aliases: &[],
            program: name,
            family: None,
            serves_other_families: false,
            model_args: &["--model", "{}"],
            effort_args: &[],
            highest_effort: None,
            largest_window: None,
            env: &[],
            secrets: &[],
            conditional_secrets: &[],
            removed_variables: &[],
            states: &[],
            print_mode: None,
            install,
        }
    }

    pub fn serves(&self, family: &ModelFamily) -> bool {
        self.serves_other_families || self.family.is_some_and(|own| own.name == family.name)
    }
}

/// How to run a CLI in its print mode, and where its output has the reply, the tool calls and the usage.
pub struct PrintMode {
    /// The arguments for every role. `{seconds}` stands for the call's time limit. What follows `{file}` is written to
    /// a file, whose path is passed.
    pub args: &'static [&'static str],
    pub worker_args: &'static [&'static str],
    pub judge_args: &'static [&'static str],
    /// If set, these and the prompt are the last arguments. Otherwise the prompt goes to stdin.
    pub prompt_flags: Option<&'static [&'static str]>,
    pub model_variable: Option<&'static str>,
    /// Where the reply is. The last match counts. Without a selector, the reply is all of stdout.
    pub reply: Option<TextSelector>,
    pub error: Option<TextSelector>,
    pub tool: Option<ToolCallSelector>,
    /// The JSON Pointers to the counts of input, output and cached tokens.
    pub usage: Option<[&'static str; 3]>,
}

/// Selects the text at the JSON Pointer `at`, in a line that meets every condition of `when`. A condition is a pointer
/// and the value that it must have, or must not have if that starts with `!`.
pub struct TextSelector {
    pub when: &'static [(&'static str, &'static str)],
    pub at: &'static str,
}

/// Selects a tool call that has ended. `input` and `output` are JSON Pointers into the same line.
pub struct ToolCallSelector {
    pub name: TextSelector,
    pub input: &'static str,
    pub output: &'static [&'static str],
    /// The JSON Pointer to the call's state, followed by the state's values for success and for failure.
    pub state: (&'static str, &'static str, &'static str),
}
