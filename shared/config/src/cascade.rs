//! Checking each settings file by itself, then laying an agent's over the global one, field by field.

use ddc_core::{Error, Result};
use toml::{Table, Value};

use crate::settings::Settings;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileScope {
    Global,
    Agent,
}

/// One settings file whose keys and values are all known.
#[derive(Debug, Default)]
pub struct SettingsLayer(Table);

/// People may carry these keys over from tools that poll, so they get an explanation of their own.
const POLLING_KEYS: [(&str, &str); 3] =
    [("goal_loop", "tick_secs"), ("goal_loop", "stalled_secs"), ("dispatch", "enabled")];

/// An agent must not choose its own judge, or redefine the runtime that the judge runs on.
const GLOBAL_ONLY: [&str; 5] = ["dispatch", "dispatch_guard", "runtimes", "notify", "temporal"];

impl SettingsLayer {
    pub fn parse(source: &str, scope: FileScope) -> Result<Self> {
        let table = ddc_document::parse_toml(source)?;
        let has =
            |(section, key): &&(&str, &str)| table.get(*section).is_some_and(|keys| keys.get(key).is_some());
        if let Some((section, key)) = POLLING_KEYS.iter().find(has) {
            return Err(Error::input(format!("`{section}.{key}` has no meaning here")).hint(
                "remove it: ddc has no tick and no claim, and works whenever `ddc-goal run` is running",
            ));
        }
        if let Some(section) =
            GLOBAL_ONLY.iter().find(|section| scope == FileScope::Agent && table.contains_key(**section))
        {
            return Err(Error::input(format!("`[{section}]` is the same for every agent"))
                .hint("move it to config.toml"));
        }
        ddc_document::typed::<Settings>(table.clone())?;
        Ok(Self(table))
    }
}

impl Settings {
    pub fn cascade(global: SettingsLayer, agent: SettingsLayer) -> Result<Self> {
        let mut table = global.0;
        overlay(&mut table, agent.0);
        ddc_document::typed(table)
    }
}

pub fn overlay(base: &mut Table, top: Table) {
    for (key, value) in top {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(top)) => overlay(base, top),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}
