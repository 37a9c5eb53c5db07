//! Setting up the sandbox so that it hides the login of each agent CLI.

use std::path::Path;

use ddc_config::Settings;
use ddc_core::Result;
use ddc_process::{Environment, Sandbox, SandboxOptions};

use crate::catalog::BUILT_IN;

/// Prepares the sandbox for the children of a run in this workspace, unless confinement is turned off.
pub async fn sandbox(
    settings: &Settings,
    root: &Path,
    home: &Path,
    config_file: &Path,
    is_off: bool,
) -> Result<Sandbox> {
    let most_hops = settings.dispatch_guard.max_hop_depth;
    if is_off {
        return Sandbox::off(root, home).within_hops(most_hops);
    }
    let environment = Environment::inherit(&[""; 0]);
    let logins = BUILT_IN
        .iter()
        .flat_map(|cli| cli.states)
        .flat_map(|state| state.secret_files(&environment))
        .collect();
    Sandbox::prepare(SandboxOptions { root, home, config_file, logins, settings: &settings.container })
        .await?
        .within_hops(most_hops)
}
