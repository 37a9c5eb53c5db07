//! Opening the store for reading.

use ddc_core::Result;
use ddc_report::LoadedGoal;
use ddc_store::StoreReader;
use ddc_term::Common;

/// Also gives the whole id of the goal whose id begins with `prefix`.
pub fn open(common: &Common, prefix: Option<&str>) -> Result<(StoreReader, Option<String>)> {
    let store = ddc_goal::open_for_reading(&common.home()?, prefix)?;
    let id = prefix.map(|prefix| store.find(prefix).map(|goal| goal.id)).transpose()?;
    Ok((store, id))
}

pub fn load_goal(common: &Common, prefix: &str) -> Result<(StoreReader, LoadedGoal)> {
    let store = ddc_goal::open_for_reading(&common.home()?, Some(prefix))?;
    let goal = LoadedGoal::load(&store, store.find(prefix)?)?;
    Ok((store, goal))
}
