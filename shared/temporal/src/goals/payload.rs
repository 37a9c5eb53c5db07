//! What a goal's caller and its hosts exchange through the shared store. The serde names do not change.

use std::io::BufWriter;

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_core::goal::Decision;
use ddc_goal::PackedGoal;
use ddc_workspace::{ObjectSet, Workspace};
use serde::{Deserialize, Serialize};

use crate::caller_settings::CallerSettings;
use crate::shared_store::{SharedStore, temporary_file};

#[derive(Serialize, Deserialize)]
pub struct GoalPayload {
    #[serde(rename = "wishes")]
    pub settings: CallerSettings,
    pub start: GoalCheckpoint,
}

#[derive(Serialize, Deserialize)]
pub struct GoalCheckpoint {
    #[serde(rename = "traveller")]
    pub packed: PackedGoal,
    /// These packs together hold the goal's snapshots.
    pub packs: Vec<Digest>,
    /// The signed record of each host that has worked on this job.
    pub bundles: Vec<Digest>,
    /// The decisions that have been applied. A count would not do, since a server that loses the workflow starts a new list.
    #[serde(rename = "obeyed")]
    pub applied_signals: Vec<Digest>,
}

#[derive(Serialize, Deserialize)]
pub struct ForwardedDecision {
    pub decision: Decision,
    /// This gives it another hash than the same decision made earlier.
    pub nonce: u32,
}

/// Uploads those of the goal's snapshots that have not been sent yet, and adds their pack to `packs`.
pub async fn send_snapshots(
    packed: &PackedGoal,
    workspace: &Workspace,
    sent: &mut ObjectSet,
    shared_store: &SharedStore,
    packs: &mut Vec<Digest>,
) -> Result<()> {
    let file = temporary_file()?;
    if workspace.snapshots().pack(
        &packed.snapshots()?,
        &packed.private_objects()?,
        sent,
        &mut BufWriter::new(&file),
    )? {
        packs.push(shared_store.put_file(file).await?);
    }
    Ok(())
}

pub async fn fetch_snapshots(
    packs: &[Digest],
    workspace: &Workspace,
    shared_store: &SharedStore,
) -> Result<()> {
    for pack in packs {
        workspace.snapshots().unpack(shared_store.get_file(*pack).await?)?;
    }
    Ok(())
}
