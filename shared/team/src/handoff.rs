//! Accepting a member's packets. Who files a packet, and for which goal and round, is taken from the run and never
//! from the packet.

use ddc_config::{Capabilities, Refusal, RefusalCode};
use ddc_core::assertion::canonical_tool_name;
use ddc_core::model::Role;
use ddc_core::team::Packet;
use ddc_event::Event;
use ddc_workspace::View;
use serde_json::{Value, json};

use crate::packet_rules::{packet_bytes, parse_packet, unwrap_packet};
use crate::plan::TaskPlan;
use crate::state::RoundState;

const MOST_PACKETS: usize = 100;

/// The member that hands a packet off.
pub struct PacketSender<'a> {
    pub state: &'a RoundState<'a>,
    pub id: &'a str,
    pub role: Role,
    pub view: &'a View,
}

impl PacketSender<'_> {
    /// Validates a packet and adds it to those that the member has filed. Returns the answer that the member gets.
    pub fn file(&self, given: Value, filed: &mut Vec<Packet>) -> Result<Value, Refusal> {
        self.read(given).and_then(|packet| self.store(packet, filed)).inspect_err(|refusal| {
            tracing::debug!("a packet from {} is refused as `{}`", self.id, refusal.error);
            let (member_id, refusal) = (self.id.to_owned(), refusal.clone());
            self.state.record(Event::TeamPacketSkipped { member_id, refusal });
        })
    }

    fn read(&self, given: Value) -> Result<Packet, Refusal> {
        let (round, role, mut fields) = (self.state.round, self.role, unwrap_packet(given)?);
        let identity = [
            ("from_role", json!(role), RefusalCode::FromRoleMismatch),
            ("goal_id", json!(round.goal_id), RefusalCode::TaskIdMismatch),
            ("round", json!(round.round), RefusalCode::RoundMismatch),
            ("to_role", json!(recipient_of(role)), RefusalCode::InvalidHandoffEdge),
        ];
        for (field, own, code) in identity {
            let claimed = fields
                .insert(field.to_owned(), own.clone())
                .filter(|claimed| !claimed.is_null() && *claimed != own);
            if let Some(claimed) = claimed {
                let code = if field == "to_role" && claimed == json!(role) {
                    RefusalCode::SelfHandoff
                } else {
                    code
                };
                let message = format!(
                    "is {}, but in this run it can only be {own}",
                    ddc_text::one_line(&claimed.to_string(), 80)
                );
                return Err(code.at(field, message, "leave it out, and it is filled in"));
            }
        }
        let mut packet = parse_packet(fields.into())?;
        self.check_scope(&packet)?;
        // An executor's own view is gone when its files are looked for, so its paths are mapped to the round's view.
        for path in packet.artifacts.iter_mut().filter_map(|artifact| artifact.path.as_mut()) {
            if let Ok(inside) = self.view.sandbox().stored(path.as_ref()).strip_prefix(self.view.root()) {
                *path = round
                    .view
                    .sandbox()
                    .for_children()
                    .path(&round.view.root().join(inside))
                    .display()
                    .to_string();
            }
        }
        Ok(packet)
    }

    fn check_scope(&self, packet: &Packet) -> Result<(), Refusal> {
        let offered = Vec::from_iter(self.state.round.settings.capabilities.offered());
        let is_offered = |tool: &String| {
            offered
                .iter()
                .chain(&Capabilities::RUN_TOOLS)
                .any(|offered| canonical_tool_name(offered) == canonical_tool_name(tool))
        };
        let allowed = packet.tool_scope.iter().flat_map(|scope| &scope.allowed);
        allowed.enumerate().find(|(_, tool)| !is_offered(tool)).map_or(Ok(()), |(index, tool)| {
            Err(RefusalCode::TeamToolScopeEscalation.at(
                format!("tool_scope.allowed[{index}]"),
                format!("is `{tool}`, which this agent does not have"),
                format!("leave out `tool_scope`, or choose from {}", offered.join(", ")),
            ))
        })
    }

    fn store(&self, packet: Packet, filed: &mut Vec<Packet>) -> Result<Value, Refusal> {
        let mut packets = filed.clone();
        let slot =
            packets.iter().position(|filed| filed.packet_id == packet.packet_id).unwrap_or(packets.len());
        if slot == MOST_PACKETS {
            return Err(RefusalCode::WriteFailed.at(
                "packet_id",
                format!("is new, and {MOST_PACKETS} packets are filed"),
                "replace one of those",
            ));
        }
        packets.splice(slot..packets.len().min(slot + 1), [packet.clone()]);
        if packet.from_role == Role::Planner && TaskPlan(&packets).ordered().is_none() {
            return Err(RefusalCode::DependencyCycle.at(
                "depends_on",
                "names a sub-task that waits for this one",
                "drop one of the two dependencies",
            ));
        }
        let is_awaited = |id: &&String| {
            packet.from_role == Role::Planner && packets.iter().all(|filed| filed.packet_id != id.trim())
        };
        let not_yet_filed = Vec::from_iter(packet.depends_on.iter().filter(is_awaited));
        let Packet { goal_id, round, from_role, to_role, .. } = &packet;
        let (path, bytes) = (
            format!("{goal_id}/r{round}/{}/{from_role}-to-{to_role}.{slot:02}", self.id),
            packet_bytes(&packet),
        );
        let mut receipt = json!({"ok": true, "path": path, "bytes": bytes});
        if !not_yet_filed.is_empty() {
            receipt["depends_on_not_yet_filed"] = json!(not_yet_filed);
        }
        *filed = packets;
        self.state.record(Event::TeamHandoff {
            member_id: self.id.to_owned(),
            from_role: *from_role,
            to_role: *to_role,
            packet_id: packet.packet_id,
            path,
            bytes,
            constraints: packet.constraints.len(),
            audience: packet.audience,
        });
        Ok(receipt)
    }
}

/// The role that a member of this role hands its packets to.
fn recipient_of(role: Role) -> Role {
    if role == Role::Executor { Role::Verifier } else { Role::Executor }
}
