//! Checking each settings file by itself, then laying an agent's over the global one, field by field.

use toml::{Table, Value};

use super::Settings;
use crate::{Error, Result, document};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Global,
    Agent,
}

/// One settings file whose keys and values are all known.
#[derive(Debug, Default)]
pub struct Layer(Table);

/// Keys from polling designs that people may carry over.
const NO_POLLING: [(&str, &str); 3] =
    [("goal_loop", "tick_secs"), ("goal_loop", "stalled_secs"), ("dispatch", "enabled")];

/// An agent must not choose its own judge, or redefine the runtime that the judge runs on.
const GLOBAL_ONLY: [&str; 5] = ["dispatch", "dispatch_guard", "runtimes", "notify", "temporal"];

impl Layer {
    pub fn parse(source: &str, scope: Scope) -> Result<Self> {
        let table = document::parse_toml(source)?;
        let has =
            |(section, key): &&(&str, &str)| table.get(*section).is_some_and(|keys| keys.get(key).is_some());
        if let Some((section, key)) = NO_POLLING.iter().find(has) {
            return Err(Error::input(format!("`{section}.{key}` has no meaning here")).hint(
                "remove it: ddc has no tick and no claim, and works whenever `ddc-goal run` is running",
            ));
        }
        if let Some(section) =
            GLOBAL_ONLY.iter().find(|section| scope == Scope::Agent && table.contains_key(**section))
        {
            return Err(Error::input(format!("`[{section}]` is the same for every agent"))
                .hint("move it to config.toml"));
        }
        document::typed::<Settings>(table.clone())?;
        Ok(Self(table))
    }
}

impl Settings {
    pub fn cascade(global: Layer, agent: Layer) -> Result<Self> {
        let mut table = global.0;
        overlay(&mut table, agent.0);
        document::typed(table)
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
