//! The subcommands that take a packet on stdin.

use std::io::{self, IsTerminal};

use ddc_config::{Capabilities, Refusal};
use ddc_core::error::ErrorKind;
use ddc_core::team::Packet;
use ddc_core::{Error, Result};
use ddc_team::{packet_bytes, parse_packet};
use ddc_term::{Common, Exit};
use serde_json::{Value, json};

const LARGEST_INPUT: u64 = 8 << 20;

pub fn json_on_stdin(what: &str) -> Result<Value> {
    if io::stdin().is_terminal() {
        return Err(Error::input(format!("{what} must come on stdin")).hint("pipe in a JSON object"));
    }
    let text = ddc_document::read_file("-".as_ref(), LARGEST_INPUT)?;
    serde_json::from_str(&text).map_err(|error| {
        Error::input(format!("stdin is not JSON: {error}")).hint(format!("give {what} as one JSON object"))
    })
}

pub fn print_schema() -> Result<Exit> {
    ddc_term::print_json(&ddc_agent::schema::of::<Packet>());
    Ok(Exit::Yes)
}

pub fn validate(common: &Common) -> Result<Exit> {
    match parse_packet(json_on_stdin("the packet")?) {
        Ok(packet) if common.wants_json() => {
            ddc_term::print_json(&json!({"valid": true, "bytes": packet_bytes(&packet)}))
        }
        Ok(packet) => ddc_term::print(&format!("Valid, at {} bytes.", packet_bytes(&packet))),
        Err(refusal) => return refuse(refusal, common),
    }
    Ok(Exit::Yes)
}

pub fn refuse(refusal: Refusal, common: &Common) -> Result<Exit> {
    if common.wants_json() {
        ddc_term::print_json(&refusal.as_answer("valid"));
    }
    Err(refusal.into())
}

/// The caller of `handoff` is a program, so the answer is always JSON.
pub async fn hand_off() -> Result<Exit> {
    let arguments = [("packet".to_owned(), json_on_stdin("the packet")?)].into_iter().collect();
    let answer = match ddc_agent::call_run_tool(Capabilities::HANDOFF, arguments).await {
        Err(error) if error.kind == ErrorKind::Input => {
            Err(Refusal::outside_a_team().as_answer("ok").to_string())
        }
        answer => answer?,
    };
    let (Ok(text) | Err(text)) = &answer;
    ddc_term::print_json(&serde_json::from_str(text).unwrap_or(json!({"ok": false, "message": text})));
    Ok(Exit::yes_if(answer.is_ok()))
}
