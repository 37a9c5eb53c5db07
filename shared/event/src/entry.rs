//! An event at its place on the record.

use ddc_core::call::ModelCall;
use ddc_core::evidence::Digest;
use ddc_core::goal::{Pause, Status};
use jiff::Timestamp;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::value::MapDeserializer;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::event::Event;

/// An event as it is stored, printed by `--json`, and sent between hosts. Code that looks into one decodes it first.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredEvent {
    pub seq: i64,
    pub time: Timestamp,
    pub kind: String,
    pub goal_id: Option<String>,
    /// The event's own fields, then `round` and those of `StateAfter` where they apply.
    pub data: Value,
    pub hash: Digest,
}

/// A stored event, decoded.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub event: Event,
    /// The round that was under way.
    pub round: Option<u32>,
    /// Set if the event created its goal or changed its state.
    pub state: Option<StateAfter>,
    pub stored: StoredEvent,
}

/// How an event left its goal.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StateAfter {
    /// The calls that an interruption cut off. They have no event of their own, and are charged here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost_calls: Vec<ModelCall>,
    pub status: Status,
    pub pause: Option<Pause>,
    /// The hash of the stored state, by which `ddc-audit verify` notices an edit to it.
    pub state_hash: Digest,
}

impl From<StoredEvent> for Entry {
    fn from(stored: StoredEvent) -> Self {
        let (kind, data) = (Value::from(stored.kind.as_str()), &stored.data);
        let tagged =
            MapDeserializer::<_, serde_json::Error>::new([("kind", &kind), ("data", data)].into_iter());
        let event = Event::deserialize(tagged).unwrap_or(Event::Unknown);
        // Another program's event may hold any fields, and none of them says anything about a goal.
        let own = (!matches!(event, Event::External(_))).then_some(data);
        let round = own.and_then(|data| u32::deserialize(data.get("round")?).ok());
        let state = own
            .filter(|data| data.get("state_hash").is_some())
            .and_then(|data| StateAfter::deserialize(data).ok());
        Self { event, round, state, stored }
    }
}

/// The JSON Schema of an event as `ddc-audit log --json` and `--events` print it.
pub fn schema() -> Value {
    #[derive(JsonSchema)]
    #[schemars(rename = "Event")]
    #[expect(dead_code, reason = "only its schema is used")]
    struct Printed {
        /// Its number on the record, from 1.
        seq: i64,
        /// In RFC 3339.
        time: String,
        goal_id: Option<String>,
        /// Beside the fields of its kind.
        data: CommonFields,
        hash: Digest,
        #[serde(flatten)]
        event: Event,
    }

    #[derive(JsonSchema)]
    #[schemars(untagged)]
    #[expect(dead_code, reason = "only its schema is used")]
    enum CommonFields {
        WithState {
            round: Option<u32>,
            #[serde(flatten)]
            state: StateAfter,
        },
        Other(serde_json::Map<String, Value>),
    }

    SchemaSettings::draft07().into_generator().into_root_schema_for::<Printed>().to_value()
}
