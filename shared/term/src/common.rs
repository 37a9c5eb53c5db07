//! The options that all five commands share.

use std::path::PathBuf;

use ddc_core::Result;
use ddc_store::Home;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// Print JSON, one document a line
    #[arg(long, global = true)]
    pub json: bool,

    /// Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]
    #[arg(long, global = true, value_name = "DIR")]
    pub home: Option<PathBuf>,

    /// Read this file in place of config.toml
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Say on stderr which commands are run, and what is decided and why
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

impl Common {
    pub fn home(&self) -> Result<Home> {
        Home::locate(self.home.as_deref(), self.config.as_deref())
    }

    /// For an answer that scripts read more often than people do.
    pub fn wants_json(&self) -> bool {
        self.json || !std::io::IsTerminal::is_terminal(&std::io::stdout())
    }

    /// A command line for the operator to type, which reaches the same home and settings as this one.
    pub fn suggest(&self, command: &str) -> String {
        let flags = [("--home", &self.home), ("--config", &self.config)];
        flags
            .iter()
            .filter_map(|(flag, path)| Some((flag, path.as_ref()?.to_string_lossy())))
            .fold(command.to_owned(), |line, (flag, path)| {
                format!("{line} {flag} {}", shlex::try_quote(&path).unwrap_or_default())
            })
    }
}
