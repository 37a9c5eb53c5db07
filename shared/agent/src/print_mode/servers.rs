//! The file of MCP servers, which has the same form for copilot and kimi.

use serde_json::json;

use crate::call::CallContext;
use crate::cli::launch::Launch;
use crate::cli::{Cli, settings};

/// Writes the user's file of MCP servers, with those of the project's files in it too.
pub fn add_servers(
    launch: &mut Launch<'_>,
    call: &CallContext<'_>,
    cli: &Cli,
    name: &str,
    projects: &[&str],
) {
    let (users, projects) = (settings::read(&cli.users_file(name)), settings::of_project(call, projects));
    let of_projects = projects.iter().map(|file| &file["mcpServers"]);
    launch.file(
        name,
        json!({"mcpServers": settings::servers(of_projects, &users["mcpServers"], &cli.keys, "env")}),
    );
}
