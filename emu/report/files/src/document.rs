//! TOML files that users write, with errors that name the file and the line.

use anyhow::{Context, Error, Result, anyhow};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use wavegrind_findings::unknown_name;

/// The version of each of these formats that is written and read.
pub const VERSION: i64 = 1;

/// The limit for files of text.
pub const MAX_TEXT_BYTES: u64 = 64 << 20;

/// A file's bytes. The limit keeps a mistake such as `/dev/zero` from using up all memory.
pub fn read_file(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    anyhow::ensure!(bytes.len() as u64 <= limit, "{} is larger than the limit of {limit} bytes", path.display());
    Ok(bytes)
}

/// The cause alone, with a suggestion in place of serde's list of the names that it knows.
pub fn explain(error: &toml::de::Error) -> String {
    let message = error.message();
    let mut names = message.split('`').skip(1).step_by(2);
    match (message.split(" `").next(), names.next()) {
        (Some("unknown field"), Some(name)) => unknown_name("key", name, names),
        (Some("unknown variant"), Some(name)) => unknown_name("value", name, names),
        (Some("missing field"), Some(name)) => format!("the key `{name}` is missing"),
        _ => message.into(),
    }
}

/// One value, or a list of them.
#[derive(Clone, Debug)]
pub struct List<T>(pub Vec<T>);

impl<'de, T: DeserializeOwned> Deserialize<'de> for List<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = match toml::Value::deserialize(deserializer)? {
            toml::Value::Array(items) => items,
            item => vec![item],
        };
        let items: Result<_, toml::de::Error> = items.into_iter().map(toml::Value::try_into).collect();
        items.map(Self).map_err(|error| serde::de::Error::custom(error.message()))
    }
}

pub struct Document {
    path: PathBuf,
    text: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::new(path, &String::from_utf8_lossy(&read_file(path, MAX_TEXT_BYTES)?)))
    }

    /// For text that is at hand. Errors give `path` as its name.
    pub fn new(path: &Path, text: &str) -> Self {
        Self { path: path.into(), text: text.trim_end_matches('\0').into() }
    }

    pub fn into_text(self) -> String {
        self.text
    }

    /// Checks the version first, so that a newer file is not refused for its new keys.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<Spanned<i64>>,
        }

        match self.deserialize::<Versioned>()?.version {
            Some(version) if *version.get_ref() == VERSION => self.deserialize(),
            Some(version) => Err(self.error(version.span(), format!("this wavegrind reads only version {VERSION}"))),
            None => Err(self.error(0..0, format!("the file must start with `version = {VERSION}`"))),
        }
    }

    fn deserialize<T: DeserializeOwned>(&self) -> Result<T> {
        /// The driver reads profiles on whichever of the host's threads calls it first.
        const STACK_BYTES: usize = 512 << 10;
        let parsed = stacker::maybe_grow(STACK_BYTES, 2 * STACK_BYTES, || toml::from_str(&self.text));
        parsed.map_err(|error| self.error(error.span().unwrap_or_default(), explain(&error)))
    }

    pub fn error(&self, span: Range<usize>, cause: impl Display) -> Error {
        let line = self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1;
        anyhow!("{}:{line}: {cause:#}", self.path.display())
    }

    /// An error on the line of a key, or of the last table on the way to it that exists.
    pub fn error_at(&self, keys: &[&str], cause: impl Display) -> Error {
        let root = DeValue::Table(DeTable::parse(&self.text).map(Spanned::into_inner).unwrap_or_default());
        let values = keys.iter().scan(&root, |value, &key| {
            let inner = value.get(key)?;
            *value = inner.get_ref();
            Some(inner.span())
        });
        self.error(values.last().unwrap_or_default(), cause)
    }

    /// A path that the file gives, which starts from the file's folder.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.path.with_file_name("").join(path)
    }
}
