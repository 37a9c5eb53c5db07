//! A goal's trip is one errand, which lasts until the goal ends or pauses.
//!
//! Its host saves a checkpoint after every step. The caller takes in the last, and a host that follows a dead one starts from it.

mod caller;
mod host;

use std::io::BufWriter;

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_core::goal::Decision;
use ddc_goal::PackedGoal;
use ddc_workspace::{Reach, Workspace};
use serde::{Deserialize, Serialize};

pub use caller::Escort;
pub use host::serve_goals;

use crate::guest::Wishes;
use crate::shelf::{Shelf, temporary_file};

#[derive(Serialize, Deserialize)]
struct Parcel {
    wishes: Wishes,
    start: Checkpoint,
}

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    traveller: PackedGoal,
    /// Together they hold its snapshots.
    packs: Vec<Digest>,
    /// The record of each host of this trip, as that host signed it.
    bundles: Vec<Digest>,
    /// By name, since a server that loses the workflow starts its list afresh.
    obeyed: Vec<Digest>,
}

#[derive(Serialize, Deserialize)]
struct Order {
    decision: Decision,
    /// Keeps it apart from the same decision made earlier.
    nonce: u32,
}

/// Adds a pack of what the traveller needs and has not been sent.
async fn send_snapshots(
    traveller: &PackedGoal,
    workspace: &Workspace,
    sent: &mut Reach,
    shelf: &Shelf,
    packs: &mut Vec<Digest>,
) -> Result<()> {
    let file = temporary_file()?;
    if workspace.pack(
        &traveller.snapshots(),
        &traveller.private_objects(),
        sent,
        &mut BufWriter::new(&file),
    )? {
        packs.push(shelf.put_file(file).await?);
    }
    Ok(())
}

async fn fetch_snapshots(packs: &[Digest], workspace: &Workspace, shelf: &Shelf) -> Result<()> {
    for pack in packs {
        workspace.unpack(shelf.get_file(*pack).await?)?;
    }
    Ok(())
}
