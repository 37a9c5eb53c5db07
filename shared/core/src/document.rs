//! Reading the TOML and JSON that people write, with errors that name the key and the cure.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Deserializer;
use serde::de::DeserializeOwned;

use crate::{Error, Result, text};

/// For settings, instructions and ignore rules.
const LARGEST_SMALL_FILE: u64 = 8 << 20;

/// Text as it was typed, whichever editor saved it. TOML would keep a carriage return inside a string.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n")
}

/// All of a stream as text, unless it is longer than the limit.
fn read(source: impl Read, known_length: u64, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    if known_length > limit
        || source.take(limit + 1).read_to_end(&mut bytes).map_err(Error::input)? as u64 > limit
    {
        return Err(Error::input(format!("it is over {} MiB", limit >> 20)));
    }
    Ok(decode(&bytes))
}

/// `-` is stdin. An error names the file.
pub fn read_file(file: &Path, limit: u64) -> Result<String> {
    let text = if file == "-" {
        read(std::io::stdin(), 0, limit)
    } else {
        File::open(file)
            .map_err(Error::input)
            .and_then(|file| read(&file, file.metadata().map_or(0, |it| it.len()), limit))
    };
    text.map_err(|error| error.within(file.display()))
}

/// A file of settings or instructions, if there is one.
pub fn read_optional(file: &Path) -> Result<Option<String>> {
    let is_absent = file.try_exists().is_ok_and(|exists| !exists);
    (!is_absent).then(|| read_file(file, LARGEST_SMALL_FILE)).transpose()
}

/// The same where an agent may have put anything, such as a pipe. What cannot be read is passed over.
pub fn read_if_sound(file: &Path) -> Option<String> {
    file.is_file().then(|| read_file(file, LARGEST_SMALL_FILE).ok())?
}

/// An error comes with its line.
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

/// The same, with the path of what is wrong.
pub fn located<'de, T: DeserializeOwned>(document: impl Deserializer<'de>) -> Result<T, (String, Error)> {
    serde_path_to_error::deserialize(document).map_err(|error| {
        let (path, cause) = (error.path().to_string(), error.inner().to_string());
        let error = explain(&path, cause.lines().next().unwrap_or_default());
        (path, error)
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
    Error::input(message).hint(suggestion(word, valid))
}

/// A hint for a word that is not one of the valid ones.
pub fn suggestion(word: &str, valid: &[&str]) -> String {
    match text::nearest(word, valid.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`? The choices are {}", valid.join(", ")),
        None if valid.is_empty() => "remove it".to_owned(),
        None => format!("the choices are {}", valid.join(", ")),
    }
}
