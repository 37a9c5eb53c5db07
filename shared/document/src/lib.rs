//! Reading the TOML and JSON that people write, with errors that name the key and suggest a fix.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::Path;

use ddc_core::{Error, Result};
use serde::Deserializer;
use serde::de::DeserializeOwned;

/// The size limit for settings, instructions and ignore rules.
const LARGEST_SMALL_FILE: u64 = 8 << 20;

/// Decodes UTF-8, or UTF-16 with a byte-order mark, and normalises line endings.
/// TOML would keep a carriage return inside a string.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n")
}

/// All of a file or a stream as text, unless it is longer than the limit.
fn read(file: File, limit: u64) -> io::Result<String> {
    let too_long = || io::Error::other(format!("it is over {} MiB", limit >> 20));
    let length = Some(file.metadata()?.len()).filter(|length| *length <= limit).ok_or_else(too_long)?;
    let mut bytes = Vec::with_capacity(length as usize + 1);
    if file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        Err(too_long())
    } else {
        Ok(decode(&bytes))
    }
}

/// Reads a text file of at most `limit` bytes, or stdin if the path is `-`. An error names the file.
pub fn read_file(path: &Path, limit: u64) -> Result<String> {
    let file =
        if path == "-" { io::stdin().as_fd().try_clone_to_owned().map(File::from) } else { File::open(path) };
    file.and_then(|file| read(file, limit)).map_err(|error| Error::input(error).within(path.display()))
}

/// Reads a file of settings or instructions, if it exists.
pub fn read_optional(file: &Path) -> Result<Option<String>> {
    let is_absent = file.try_exists().is_ok_and(|exists| !exists);
    (!is_absent).then(|| read_file(file, LARGEST_SMALL_FILE)).transpose()
}

/// Reads a small regular file, and returns `None` for anything else. An agent may have put a pipe in its place.
pub fn read_regular_file(file: &Path) -> Option<String> {
    file.is_file().then(|| read_file(file, LARGEST_SMALL_FILE).ok())?
}

/// Parses TOML into a type. An error comes with its line number.
pub fn parse_located<T: DeserializeOwned>(source: &str) -> Result<T, (usize, Error)> {
    let document = toml::Deserializer::parse(source).map_err(|error| {
        (line_of(&error, source), Error::input(format!("it is not valid TOML: {}", error.message().trim())))
    })?;
    serde_path_to_error::deserialize(document).map_err(|error| {
        (line_of(error.inner(), source), explain(&error.path().to_string(), error.inner().message()))
    })
}

fn line_of(error: &toml::de::Error, source: &str) -> usize {
    error.span().map_or(1, |span| source[..span.start].matches('\n').count() + 1)
}

pub fn parse_toml(source: &str) -> Result<toml::Table> {
    source.parse().map_err(|error: toml::de::Error| {
        // The parser's own message quotes the line, which may hold a key.
        let line = line_of(&error, source);
        Error::input(format!("line {line} is not valid TOML: {}", error.message().trim()))
    })
}

/// Gives a parsed document its type. An unknown key or value is refused with the nearest valid one.
pub fn typed<'de, T: DeserializeOwned>(document: impl Deserializer<'de>) -> Result<T> {
    located(document).map_err(|(_, error)| error)
}

/// Gives a parsed document its type, as [`typed`] does. An error comes with the path of the key that is wrong.
pub fn located<'de, T: DeserializeOwned>(document: impl Deserializer<'de>) -> Result<T, (String, Error)> {
    serde_path_to_error::deserialize(document).map_err(|error| {
        let (path, cause) = (error.path().to_string(), error.inner().to_string());
        let error = explain(&path, cause.lines().next().unwrap_or_default());
        // For a key that is missing at the top, serde gives the name only in its message.
        let missing = cause
            .strip_prefix("missing field ")
            .filter(|_| path == ".")
            .and_then(|rest| rest.split('`').nth(1));
        (missing.map_or(path, str::to_owned), error)
    })
}

fn explain(path: &str, cause: &str) -> Error {
    let quoted: Vec<&str> = cause.split('`').skip(1).step_by(2).collect();
    let (message, word, valid) = match quoted.split_first() {
        Some((key, valid)) if cause.starts_with("unknown field") => {
            let path = if path.ends_with(key) { path.to_owned() } else { format!("{path}.{key}") };
            (format!("unknown key `{}`", path.trim_start_matches('.')), key, valid)
        }
        Some((value, valid)) if cause.starts_with("unknown variant") => {
            (format!("`{path}` cannot be `{value}`"), value, valid)
        }
        _ if path == "." => return Error::input(cause),
        _ => return Error::input(format!("`{path}`: {cause}")),
    };
    Error::input(message).hint(ddc_text::suggestion(word, valid))
}
