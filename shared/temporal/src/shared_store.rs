//! The store that hosts share. It holds files under their hashes, and a small record of each attempt at a job.

use std::fs::{DirBuilder, File};
use std::io::{BufReader, Seek, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ddc_config::TemporalSettings;
use ddc_core::evidence::Digest;
use ddc_core::{Context, Error, Result};
use futures::TryStreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig};
use reqwest::Url;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;

const RETRY_TIMEOUT: Duration = Duration::from_secs(10);

pub struct SharedStore {
    store: Arc<dyn ObjectStore>,
    url: String,
    /// The store's folder, if it is on this machine.
    pub folder: Option<PathBuf>,
}

impl SharedStore {
    pub fn open(settings: &TemporalSettings) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::input(format!("`temporal.store` {cause}"))
                .hint(r#"under [temporal], set store = "file:///PATH" or "s3://BUCKET/PREFIX", the same for every host"#)
        };
        let text = settings.store.as_ref().ok_or_else(|| refuse(&"is not set"))?;
        let url = Url::parse(text).map_err(|error| refuse(&format!("is not a URL: {error}")))?;
        let unusable = |error: &dyn std::fmt::Display| refuse(&format!("cannot be used: {error}"));
        let folder = url.to_file_path().ok().filter(|_| url.scheme() == "file");
        let store: Arc<dyn ObjectStore> = match (&folder, url.scheme()) {
            (Some(folder), _) => {
                DirBuilder::new()
                    .recursive(true)
                    .mode(0o700)
                    .create(folder)
                    .map_err(|error| unusable(&error))?;
                Arc::new(LocalFileSystem::new_with_prefix(folder).map_err(|error| unusable(&error))?)
            }
            (None, "s3") => {
                let retry = RetryConfig { retry_timeout: RETRY_TIMEOUT, ..RetryConfig::default() };
                let bucket = AmazonS3Builder::from_env().with_url(url.as_str()).with_retry(retry).build();
                Arc::new(PrefixStore::new(bucket.map_err(|error| unusable(&error))?, url.path()))
            }
            _ => return Err(refuse(&"is neither a full path nor a bucket")),
        };
        Ok(Self { store, url: text.clone(), folder })
    }

    pub async fn put(&self, value: &impl Serialize) -> Result<Digest> {
        let bytes = serde_json::to_vec(value).context("cannot serialize a file for the shared store")?;
        let digest = Digest::of(&bytes);
        self.store
            .put(&path_of(digest), bytes.into())
            .await
            .map(|_| digest)
            .map_err(|error| self.failed(error))
    }

    pub async fn get<T: DeserializeOwned>(&self, digest: Digest) -> Result<T> {
        let bytes = self.read(&path_of(digest)).await?;
        self.check(digest, Digest::of(&bytes))?;
        serde_json::from_slice(&bytes).map_err(another_version)
    }

    /// Uploads a file that may not fit in memory, unless the store has it already.
    pub async fn put_file(&self, mut file: File) -> Result<Digest> {
        let digest = digest_of(&mut file)?;
        if self.store.head(&path_of(digest)).await.is_err() {
            let mut upload = BufWriter::new(Arc::clone(&self.store), path_of(digest));
            let sent = async {
                tokio::io::copy(&mut tokio::fs::File::from_std(file), &mut upload).await?;
                upload.shutdown().await
            };
            sent.await.with_context(|| format!("cannot write to {}", self.url))?;
        }
        Ok(digest)
    }

    pub async fn get_file(&self, digest: Digest) -> Result<BufReader<File>> {
        let mut file = temporary_file()?;
        let mut pieces =
            self.store.get(&path_of(digest)).await.map_err(|error| self.failed(error))?.into_stream();
        while let Some(piece) = pieces.try_next().await.map_err(|error| self.failed(error))? {
            file.write_all(&piece).context("cannot write a temporary file")?;
        }
        self.check(digest, digest_of(&mut file)?).map(|()| BufReader::new(file))
    }

    pub async fn copy_to(&self, digest: Digest, path: &std::path::Path) -> Result<()> {
        let mut source = self.get_file(digest).await?;
        let copied = File::create(path).and_then(|mut file| std::io::copy(&mut source, &mut file));
        copied.map(drop).with_context(|| format!("cannot write {}", path.display()))
    }

    /// Writes the record of one attempt at a workflow's activity. Each attempt has its own, so none overwrites another's.
    pub async fn put_attempt(&self, workflow: &str, number: usize, record: &impl Serialize) -> Result<()> {
        let (path, text) =
            (attempts_of(workflow).join(format!("{number:05}")), ddc_redact::masked_json(record).to_string());
        self.store.put(&path, text.into()).await.map(drop).map_err(|error| self.failed(error))
    }

    /// Reads the records of a workflow's attempts, oldest first.
    pub async fn attempts<T: DeserializeOwned>(&self, workflow: &str) -> Result<Vec<T>> {
        let listing =
            self.store.list(Some(&attempts_of(workflow))).map_ok(|found| found.location).try_collect();
        let mut paths: Vec<Path> = listing.await.map_err(|error| self.failed(error))?;
        paths.sort();
        let mut attempts = Vec::new();
        for path in &paths {
            attempts.push(serde_json::from_slice(&self.read(path).await?).map_err(another_version)?);
        }
        Ok(attempts)
    }

    async fn read(&self, path: &Path) -> Result<Vec<u8>> {
        async { self.store.get(path).await?.bytes().await }
            .await
            .map(Vec::from)
            .map_err(|error| self.failed(error))
    }

    fn check(&self, wanted: Digest, found: Digest) -> Result<()> {
        if wanted == found {
            Ok(())
        } else {
            Err(Error::system(format!("the file {wanted} in {} has been changed", self.url)))
        }
    }

    fn failed(&self, error: object_store::Error) -> Error {
        match error {
            object_store::Error::NotFound { path, .. } => Error::input(format!("{} has no {path}", self.url))
                .hint("the caller and every worker need the same `temporal.store`"),
            error => Error::system(format!("cannot use {}: {error}", self.url)),
        }
    }
}

pub fn temporary_file() -> Result<File> {
    tempfile::tempfile().context("cannot create a temporary file")
}

fn path_of(digest: Digest) -> Path {
    let name = digest.to_string();
    Path::from_iter(["files", &name[..2], &name])
}

fn attempts_of(workflow: &str) -> Path {
    Path::from_iter(["notes", workflow])
}

/// Hashes the whole file, and rewinds it.
fn digest_of(file: &mut File) -> Result<Digest> {
    let digest = file.rewind().and_then(|()| Digest::of_stream(BufReader::new(&*file)));
    digest.and_then(|digest| file.rewind().map(|()| digest)).context("cannot read a temporary file")
}

fn another_version(error: serde_json::Error) -> Error {
    Error::input(format!("cannot read what another host wrote: {error}"))
        .hint("run the same version of ddc on every host")
}
