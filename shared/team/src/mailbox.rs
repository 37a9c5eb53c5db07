//! Taking in a member's packets. Who is filing, for which goal and round, comes from the run and not from the packet.

use ddc_agent::PacketReceiver;
use ddc_config::Capabilities;
use ddc_core::assertion::canonical_tool_name;
use ddc_core::model::Role;
use ddc_core::team::{Fidelity, Packet, Refusal, RefusalCode, TaskPlan};
use ddc_event::Event;
use serde_json::{Value, json};

use crate::member::Member;
use crate::packet_rules::{packet_bytes, parse_packet, unwrap_packet};

const MOST_PACKETS: usize = 100;

impl PacketReceiver for Member<'_> {
    fn file(&self, given: Value) -> Result<Value, Refusal> {
        self.saw(Fidelity::McpOnly);
        let report = |refusal: &Refusal| {
            self.round.note(Event::TeamPacketSkipped { member_id: self.id.clone(), refusal: refusal.clone() })
        };
        self.read(given).and_then(|packet| self.keep(packet)).inspect_err(report)
    }
}

impl Member<'_> {
    fn read(&self, given: Value) -> Result<Packet, Refusal> {
        let (mission, role, mut fields) = (self.round.mission, self.assignment.role, unwrap_packet(given)?);
        let identity = [
            ("from_role", json!(role), RefusalCode::FromRoleMismatch),
            ("goal_id", json!(mission.goal_id), RefusalCode::TaskIdMismatch),
            ("round", json!(mission.round), RefusalCode::RoundMismatch),
            ("to_role", json!(role.next_in_team()), RefusalCode::InvalidHandoffEdge),
        ];
        for (field, own, token) in identity {
            let claimed = fields
                .insert(field.to_owned(), own.clone())
                .filter(|claimed| !claimed.is_null() && *claimed != own);
            if let Some(claimed) = claimed {
                let token = if field == "to_role" && claimed == json!(role) {
                    RefusalCode::SelfHandoff
                } else {
                    token
                };
                let message = format!(
                    "is {}, but in this run it can only be {own}",
                    ddc_text::one_line(&claimed.to_string(), 80)
                );
                return Err(token.at(field, message, "leave it out, and it is filled in"));
            }
        }
        let mut packet = parse_packet(fields.into())?;
        self.check_scope(&packet)?;
        // An executor's own view is gone by the time that its files are looked for.
        for path in packet.artifacts.iter_mut().filter_map(|artifact| artifact.path.as_mut()) {
            if let Ok(inside) = self.view.sandbox().stored(path.as_ref()).strip_prefix(self.view.root()) {
                *path = mission
                    .view
                    .sandbox()
                    .for_children()
                    .path(&mission.view.root().join(inside))
                    .display()
                    .to_string();
            }
        }
        Ok(packet)
    }

    fn check_scope(&self, packet: &Packet) -> Result<(), Refusal> {
        let held = Vec::from_iter(self.round.mission.settings.capabilities.offered());
        let is_held = |tool: &String| {
            held.iter()
                .chain(&Capabilities::RUN_TOOLS)
                .any(|held| canonical_tool_name(held) == canonical_tool_name(tool))
        };
        let allowed = packet.tool_scope.iter().flat_map(|scope| &scope.allowed);
        allowed.enumerate().find(|(_, tool)| !is_held(tool)).map_or(Ok(()), |(index, tool)| {
            Err(RefusalCode::TeamToolScopeEscalation.at(
                format!("tool_scope.allowed[{index}]"),
                format!("is `{tool}`, which this agent does not have"),
                format!("leave out `tool_scope`, or choose from {}", held.join(", ")),
            ))
        })
    }

    fn keep(&self, packet: Packet) -> Result<Value, Refusal> {
        let mut packets = self.turn.borrow().packets.clone();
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
        self.turn.borrow_mut().packets = packets;
        self.round.note(Event::TeamHandoff {
            member_id: self.id.clone(),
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
