//! The caller's settings that are sent with a job, and the temporary home in which a host runs that job.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use ddc_config::matrix::Matrix;
use ddc_config::overlay;
use ddc_core::{Context, Error, Result};
use ddc_process::Scratch;
use ddc_store::Home;
use serde::{Deserialize, Serialize};
use toml::{Table, Value, toml};

const CONFIG: &str = "config.toml";
const MODEL_FILES: [&str; 2] = ["models.toml", Matrix::FILE];
/// A caller cannot set these, since they hold or name keys, run commands unconfined, or loosen confinement.
const HOST_ONLY_TABLES: [&str; 3] = ["runtimes", "notify", "temporal"];
const HOST_ONLY_KEYS: [(&str, &str); 5] = [
    ("container", "writable"),
    ("container", "hidden"),
    ("dispatch", "judge_command"),
    ("dispatch", "judge_env"),
    ("goal_loop", "check_env"),
];
/// The folder in a host's home that holds its jobs' homes.
pub const JOB_HOMES: &str = "guests";

/// Files of the caller's home, by their paths in it.
#[derive(Serialize, Deserialize)]
pub struct CallerSettings(BTreeMap<PathBuf, String>);

/// A temporary home for one job. It lies inside the host's own home, which is hidden from every child.
pub struct JobHome {
    pub home: Home,
    _folder: Scratch,
}

impl CallerSettings {
    pub fn of(home: &Home) -> Result<Self> {
        let agents = home.agents().into_iter().flat_map(|agent| {
            ["agent.toml", "SOUL.md"].map(|name| Path::new("agents").join(&agent).join(name))
        });
        let mut files = BTreeMap::new();
        for name in agents.chain([CONFIG].into_iter().chain(MODEL_FILES).map(PathBuf::from)) {
            let text = ddc_document::read_optional(&if name == Path::new(CONFIG) {
                home.config_file()
            } else {
                home.dir().join(&name)
            })?;
            match text {
                _ if is_settings(&name) => {
                    files.insert(name, portable(&text.unwrap_or_default())?.to_string())
                }
                text => text.and_then(|text| files.insert(name, text)),
            };
        }
        Ok(Self(files))
    }

    /// Makes a home that has the host's settings, overlaid with those of the caller's that a caller may set.
    pub fn create_home(&self, host: &Home, shared_folder: Option<&Path>) -> Result<JobHome> {
        let folder = Scratch::create_in(&host.folder(JOB_HOMES)?)?;
        let (home, mut files) = (folder.folder("home")?, Self::of(host)?.0);
        for (name, text) in &self.0 {
            if !name.components().all(|part| matches!(part, Component::Normal(_))) {
                return Err(Error::input(format!("the caller's settings name {}", name.display())));
            }
            files.insert(
                name.clone(),
                if is_settings(name) { portable(text)?.to_string() } else { text.clone() },
            );
        }
        let mut settings =
            ddc_document::parse_toml(&ddc_document::read_optional(&host.config_file())?.unwrap_or_default())?;
        overlay(&mut settings, ddc_document::parse_toml(&files[Path::new(CONFIG)])?);
        let mut hidden = host.settings(None)?.container.hidden;
        hidden.extend(
            [host.dir().to_owned(), host.config_file()]
                .into_iter()
                .chain(shared_folder.map(Path::to_owned))
                .filter(|path| path.exists()),
        );
        let hidden = Value::try_from(hidden).context("cannot write the settings")?;
        // Sub-goals and forecasts need the caller's store.
        let imposed = toml! {
            container.hidden = hidden
            goal_loop.resume_on_restart = "auto"
            goal_loop.planner_enabled = false
            task_forward_model.enabled = false
        };
        overlay(&mut settings, imposed);
        files.insert(CONFIG.into(), settings.to_string());
        for (name, text) in files {
            let file = home.join(name);
            let written =
                fs::create_dir_all(file.parent().unwrap_or(&file)).and_then(|()| fs::write(&file, text));
            written.with_context(|| format!("cannot write {}", file.display()))?;
        }
        Ok(JobHome { home: Home::locate(Some(&home), None)?, _folder: folder })
    }
}

fn is_settings(name: &Path) -> bool {
    name.ends_with(CONFIG) || name.ends_with("agent.toml")
}

/// Removes what a caller may not set. A caller can ask for the strict form of confinement, and cannot turn it off.
fn portable(settings: &str) -> Result<Table> {
    let mut table = ddc_document::parse_toml(settings)?;
    table.retain(|name, _| !HOST_ONLY_TABLES.contains(&name));
    for (section, keys) in
        table.iter_mut().filter_map(|(name, keys)| Some((name.as_str(), keys.as_table_mut()?)))
    {
        keys.retain(|key, value| {
            let is_imposed =
                ["resume_on_restart", "planner_enabled"].contains(&key) || section == "task_forward_model";
            !HOST_ONLY_KEYS.contains(&(section, key))
                && !is_imposed
                && (key != "sandbox_enabled" || value.as_bool() == Some(true))
        });
    }
    Ok(table)
}
