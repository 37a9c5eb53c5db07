//! An event as a link of the chain: the exact bytes that are hashed, in the store and in a bundle.

use ddc_core::evidence::Digest;
use ddc_core::goal::InputKind;
use ddc_core::team::TeamInputKind;
use ddc_core::{Context, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::entry::StoredEvent;
use crate::event::EventKind;

/// Where each kind of event holds an agent's own words or a tool's output. These are hashed apart, so that they can be pruned.
const TRANSCRIPT_FIELDS: [(&str, &str); 5] = [
    (EventKind::ToolCall.into_str(), "/output"),
    (InputKind::ModelCall.into_str(), "/reply"),
    (TeamInputKind::RoleTurn.into_str(), "/reply"),
    (InputKind::WorkFinished.into_str(), "/work/account/reply"),
    (InputKind::WorkAmended.into_str(), "/account/reply"),
];

#[derive(Debug, Clone)]
pub struct ChainLink {
    pub seq: i64,
    pub time: String,
    pub kind: String,
    pub goal_id: Option<String>,
    /// JSON, with the transcript's field left empty.
    pub data: String,
    pub transcript_hash: Option<Digest>,
    pub hash: Digest,
    /// A JSON string; `None` if there never was one, or it has been pruned.
    pub transcript: Option<String>,
}

/// The hashes of the event before, and of the same goal's event before. Zeros where there is none.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Parents {
    pub prev: Digest,
    pub goal_prev: Digest,
}

impl ChainLink {
    pub fn new(
        seq: i64,
        time: String,
        kind: String,
        goal_id: Option<String>,
        data: Map<String, Value>,
        parents: Parents,
    ) -> Self {
        let mut data = Value::Object(data);
        let text = transcript_field(&kind, &mut data)
            .filter(|text| text.as_str().is_some_and(|text| !text.is_empty()));
        let transcript = text.map(|text| std::mem::replace(text, "".into()).to_string());
        let transcript_hash = transcript.as_ref().map(Digest::of);
        let link = Self {
            seq,
            time,
            kind,
            goal_id,
            data: data.to_string(),
            transcript_hash,
            hash: Digest::default(),
            transcript,
        };
        Self { hash: Digest::of(link.hashed_text(parents)), ..link }
    }

    /// From its whole line in a bundle.
    pub fn parse(line: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Line {
            seq: i64,
            time: String,
            kind: String,
            goal_id: Option<String>,
            data: Value,
            transcript_hash: Option<Digest>,
            hash: Digest,
            transcript: Option<Value>,
        }
        let Line { seq, time, kind, goal_id, data, transcript_hash, hash, transcript } =
            serde_json::from_str(line).context("an event is damaged")?;
        let (data, transcript) = (data.to_string(), transcript.map(|text| text.to_string()));
        Ok(Self { seq, time, kind, goal_id, data, transcript_hash, hash, transcript })
    }

    /// Its line in a bundle, up to the hash.
    pub fn hashed_text(&self, Parents { prev, goal_prev }: Parents) -> String {
        let Self { seq, data, .. } = self;
        let [time, kind, goal_id] = [Some(&self.time), Some(&self.kind), self.goal_id.as_ref()]
            .map(|text| Value::from(text.map(String::as_str)));
        let transcript_hash = Value::from(self.transcript_hash.map(|hash| hash.to_string()));
        format!(
            r#"{{"seq":{seq},"time":{time},"kind":{kind},"goal_id":{goal_id},"data":{data},"transcript_hash":{transcript_hash},"prev":"{prev}","goal_prev":"{goal_prev}""#
        )
    }

    pub fn is_pruned(&self) -> bool {
        self.transcript_hash.is_some() && self.transcript.is_none()
    }

    /// With its transcript back in its place.
    pub fn into_event(self) -> Result<StoredEvent> {
        let damaged = || format!("event {} is damaged", self.seq);
        let mut data: Value = serde_json::from_str(&self.data).with_context(damaged)?;
        if let Some((field, text)) = transcript_field(&self.kind, &mut data).zip(self.transcript.as_ref()) {
            *field = serde_json::from_str(text).with_context(damaged)?;
        }
        Ok(StoredEvent {
            seq: self.seq,
            time: self.time.parse().with_context(damaged)?,
            kind: self.kind,
            goal_id: self.goal_id,
            data,
            hash: self.hash,
        })
    }
}

fn transcript_field<'a>(kind: &str, data: &'a mut Value) -> Option<&'a mut Value> {
    data.pointer_mut(TRANSCRIPT_FIELDS.iter().find(|(own, _)| *own == kind)?.1)
}
