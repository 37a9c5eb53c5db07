//! The home's ed25519 key, which is made on first use.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::str::FromStr;

use ddc_core::{Context, Error, Result};
use ddc_store::Home;
use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};

const FILE: &str = "audit.key";

/// A public key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PublicKey(#[serde(with = "hex")] [u8; 32]);

pub struct Signer(SigningKey);

impl PublicKey {
    pub(crate) fn has_signed(&self, message: &[u8], signature: &[u8; 64]) -> bool {
        VerifyingKey::from_bytes(&self.0)
            .is_ok_and(|key| key.verify_strict(message, &Signature::from_bytes(signature)).is_ok())
    }
}

/// Reads a key from its hex digits, or from a file that holds them.
impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let key =
            from_hex(text).or_else(|| from_hex(&ddc_document::read_file(Path::new(text), 1 << 20).ok()?));
        key.map(Self).ok_or_else(|| {
            Error::input("expected 64 hex digits, or a file of them")
                .hint("the signer gets them from `ddc-audit key`")
        })
    }
}

impl std::fmt::Display for PublicKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl Signer {
    pub fn existing(home: &Home) -> Result<Option<Self>> {
        let file = home.dir().join(FILE);
        let damaged = || {
            Error::system(format!("{} is damaged", file.display()))
                .hint("restore it, or delete it to get a new key")
        };
        let read = || {
            Ok(Self(SigningKey::from_bytes(
                &from_hex(&ddc_document::read_file(&file, 1 << 20)?).ok_or_else(damaged)?,
            )))
        };
        file.exists().then(read).transpose()
    }

    pub fn of(home: &Home) -> Result<Self> {
        if let Some(signer) = Self::existing(home)? {
            return Ok(signer);
        }
        let (mut seed, folder) = ([0; 32], home.folder("")?);
        getrandom::fill(&mut seed).map_err(|error| Error::system(format!("cannot make a key: {error}")))?;
        let save = || {
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            writeln!(file, "{}", hex::encode(seed))?;
            file.as_file().sync_all()?;
            // If several processes make a key at once, the first one's is kept and all sign with it.
            file.persist_noclobber(folder.join(FILE)).map(drop).or_else(|lost| {
                if lost.error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(lost.error) }
            })
        };
        save().context("cannot save the signing key")?;
        Self::existing(home)?.ok_or_else(|| Error::system("the signing key has vanished"))
    }

    pub fn key(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    pub(crate) fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }

    #[cfg(test)]
    pub(crate) fn for_tests() -> Self {
        Self(SigningKey::from_bytes(&[7; 32]))
    }
}

fn from_hex(text: &str) -> Option<[u8; 32]> {
    hex::FromHex::from_hex(text.trim()).ok()
}
