//! Reading a packet, and holding it to its caps. A packet that is over a cap is refused whole, never cut.

use ddc_config::{Refusal, RefusalCode};
use ddc_core::assertion::Assertion;
use ddc_core::model::Role;
use ddc_core::team::Packet;
use serde_json::{Value, json};

const LARGEST_PACKET_BYTES: usize = 16_384;
const LAST_ROUND: u32 = 10_000;
const MOST_ASSERTIONS_OF_A_KIND: usize = 6;
const PROVIDER_FIELDS: [&str; 9] = [
    "transcript",
    "messages",
    "tool_use",
    "tool_calls",
    "function_call",
    "functionCall",
    "thinking",
    "reasoning",
    "encrypted_content",
];
const MINIMAL_PACKET: &str = r#"{"packet_id": "a", "objective": "...", "output_format": "files"}"#;

/// Returns the packet's fields. A caller may give them directly, under the key `packet`, or as JSON in a string.
pub fn unwrap_packet(given: Value) -> Result<serde_json::Map<String, Value>, Refusal> {
    let refuse = |code: RefusalCode, message: &str| {
        code.at("packet", message, format!("the least is {MINIMAL_PACKET}"))
    };
    match given {
        Value::Object(mut fields) if fields.len() == 1 && fields.contains_key("packet") => {
            unwrap_packet(fields["packet"].take())
        }
        Value::Object(fields) if !fields.is_empty() => Ok(fields),
        Value::Null | Value::Object(_) => Err(refuse(RefusalCode::MissingPacket, "is missing")),
        Value::String(text) => match serde_json::from_str(&text) {
            Ok(Value::Object(fields)) => Ok(fields),
            _ => Err(refuse(RefusalCode::InvalidPacket, "is a string that holds no JSON object")),
        },
        _ => Err(refuse(RefusalCode::InvalidPacket, "is not an object")),
    }
}

pub fn parse_packet(given: Value) -> Result<Packet, Refusal> {
    let mut fields = unwrap_packet(given)?;
    // Models write null for what they mean to leave out.
    fields.retain(|_, value| !value.is_null());
    if let Some(format) = fields.get_mut("output_format")
        && let Some(kind) = format.as_str()
    {
        *format = json!({"kind": kind.trim().to_lowercase()});
    }
    let json = Value::Object(fields);
    if let Some(field) = provider_field(&json) {
        let hint = "remove it: a packet holds conclusions and references, never a conversation";
        return Err(RefusalCode::ForbiddenProviderField.at(field, "belongs to a model's transcript", hint));
    }
    let packet: Packet = ddc_document::located(json).map_err(|(field, error)| {
        RefusalCode::InvalidPacket.at(
            field,
            format!("is wrong: {}", error.message),
            error.hint.unwrap_or(format!("the least is {MINIMAL_PACKET}")),
        )
    })?;
    check(&packet).map(|()| packet)
}

pub fn packet_bytes(packet: &Packet) -> usize {
    json!(packet).to_string().len()
}

fn check(packet: &Packet) -> Result<(), Refusal> {
    check_text("packet_id", &packet.packet_id, usize::MAX)?;
    check_text("goal_id", &packet.goal_id, usize::MAX)?;
    check_text("objective", &packet.objective, 1_000)?;
    if packet.goal_id.contains(['/', '\\', '\0']) || matches!(packet.goal_id.as_str(), "." | "..") {
        return Err(RefusalCode::InvalidPathComponent.at(
            "goal_id",
            "could not be the name of a file",
            "give the goal's id",
        ));
    } else if packet.round > LAST_ROUND {
        return Err(RefusalCode::InvalidPacket.at(
            "round",
            format!("is over {LAST_ROUND}"),
            "give the goal's round",
        ));
    }
    check_roles(packet)?;
    check_count("constraints", packet.constraints.len(), 12)?;
    for (index, constraint) in packet.constraints.iter().enumerate() {
        let (field, id) = (format!("constraints[{index}]"), constraint.id.trim().to_lowercase());
        check_text(&format!("{field}.id"), &constraint.id, 64)?;
        check_text(&format!("{field}.text"), &constraint.text, 200)?;
        if packet.constraints[..index].iter().any(|earlier| earlier.id.trim().to_lowercase() == id) {
            let message = format!("repeats `{}`", constraint.id);
            return Err(RefusalCode::DuplicateConstraintId.at(
                field + ".id",
                message,
                "give each constraint an id of its own",
            ));
        }
    }
    check_count("audience", packet.audience.len(), 16)?;
    for (index, name) in packet.audience.iter().enumerate() {
        check_text(&format!("audience[{index}]"), name, 64)?;
    }
    check_assertions(&packet.acceptance)?;
    check_count("evidence_index", packet.evidence_index.len(), 32)?;
    match packet_bytes(packet) {
        ..=LARGEST_PACKET_BYTES => Ok(()),
        bytes => Err(RefusalCode::PacketTooLarge.at(
            "packet",
            format!("has {bytes} bytes, and the cap is {LARGEST_PACKET_BYTES}"),
            "put long material in a file, and name that under `artifacts`",
        )),
    }
}

fn check_roles(packet: &Packet) -> Result<(), Refusal> {
    let hint = "the roles are planner, executor, verifier and utility";
    for (field, role) in [("from_role", packet.from_role), ("to_role", packet.to_role)] {
        if !role.is_member() && role != Role::Utility {
            return Err(RefusalCode::InvalidPacket.at(field, format!("cannot be `{role}`"), hint));
        }
    }
    if packet.from_role == packet.to_role {
        return Err(RefusalCode::SelfHandoff.at(
            "to_role",
            "is the same as `from_role`",
            "name the role that comes next",
        ));
    }
    Ok(())
}

fn provider_field(json: &Value) -> Option<String> {
    let join = |head: String, rest: String| {
        if rest.starts_with('[') { head + &rest } else { format!("{head}.{rest}") }
    };
    match json {
        Value::Object(fields) => fields.iter().find_map(|(name, value)| {
            if PROVIDER_FIELDS.contains(&name.as_str()) {
                Some(name.clone())
            } else {
                Some(join(name.clone(), provider_field(value)?))
            }
        }),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| Some(join(format!("[{index}]"), provider_field(item)?))),
        _ => None,
    }
}

fn check_text(field: &str, text: &str, cap: usize) -> Result<(), Refusal> {
    match text.chars().count() {
        _ if text.trim().is_empty() => Err(RefusalCode::BlankField.at(field, "is blank", "fill it in")),
        length if length > cap => Err(RefusalCode::FieldTooLong.at(
            field,
            format!("has {length} characters, and the cap is {cap}"),
            "shorten it",
        )),
        _ => Ok(()),
    }
}

fn check_count(field: &str, count: usize, cap: usize) -> Result<(), Refusal> {
    let refusal = || {
        RefusalCode::TooManyItems.at(
            field,
            format!("has {count} items, and the cap is {cap}"),
            "merge or drop some",
        )
    };
    if count > cap { Err(refusal()) } else { Ok(()) }
}

fn check_assertions(assertions: &[Assertion]) -> Result<(), Refusal> {
    for (index, assertion) in assertions.iter().enumerate() {
        let of_its_kind = assertions.iter().filter(|other| other.kind == assertion.kind).count();
        check_count(&format!("acceptance.{}", assertion.kind), of_its_kind, MOST_ASSERTIONS_OF_A_KIND)?;
        check_text(&format!("acceptance[{index}].value"), &assertion.value, 80)?;
        if let Some(earlier) = assertions[..index].iter().find(|earlier| earlier.contradicts(assertion)) {
            let (field, message) =
                (format!("acceptance[{index}]"), format!("is the opposite of `{earlier}`"));
            return Err(RefusalCode::ContradictoryAssertion.at(field, message, "drop one of the two"));
        }
    }
    Ok(())
}
