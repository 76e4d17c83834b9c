//! TOML files that users write, with errors that name the file and the line.

mod error;
mod node;

use anyhow::{Context, Error, Result, anyhow};
use error::ValueError;
use node::Node;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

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

/// Reads a value that [`Document::parse`] has left as it is.
pub fn from_value<T: DeserializeOwned>(value: &toml::Value) -> Result<T> {
    Ok(T::deserialize(&Node::of_value(value))?)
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
        items.iter().map(from_value).collect::<Result<_>>().map(Self).map_err(serde::de::Error::custom)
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
        /// The driver reads profiles on whichever of the host's threads calls it first.
        const STACK_BYTES: usize = 512 << 10;

        #[derive(Deserialize)]
        struct Versioned {
            version: Option<i64>,
        }

        let placed = |error: ValueError| self.error(error.span.clone().unwrap_or_default(), error);
        stacker::maybe_grow(STACK_BYTES, 2 * STACK_BYTES, || {
            let root = Node::parse(&self.text).map_err(placed)?;
            match Versioned::deserialize(&root).map_err(placed)?.version {
                Some(VERSION) => T::deserialize(&root).map_err(placed),
                Some(_) => Err(self.error_at(&["version"], format!("this wavegrind reads only version {VERSION}"))),
                None => Err(self.error(0..0, format!("the file must start with `version = {VERSION}`"))),
            }
        })
    }

    fn error(&self, span: Range<usize>, cause: impl Display) -> Error {
        let line = self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1;
        anyhow!("{}:{line}: {cause:#}", self.path.display())
    }

    /// An error on the line of a key, or of the last table on the way to it that exists.
    pub fn error_at(&self, keys: &[&str], cause: impl Display) -> Error {
        let root = self.root();
        let values = keys.iter().scan(&root, |value, &key| {
            let inner = value.get(key)?;
            *value = inner.get_ref();
            Some(inner.span())
        });
        self.error(values.last().unwrap_or_default(), cause)
    }

    /// An error on the first line of one item of an array at the top level.
    pub fn error_at_item(&self, key: &str, index: usize, cause: impl Display) -> Error {
        let span = self.root().get(key).and_then(|array| array.get_ref().get(index)).map(Spanned::span);
        self.error(span.unwrap_or_default(), cause)
    }

    /// The bytes of each table of an array at the top level, from its header or its brace to its last value.
    pub fn item_spans(&self, key: &str) -> Vec<Range<usize>> {
        let whole = |item: &Spanned<DeValue>| {
            let values = item.get_ref().as_table().into_iter().flat_map(|table| table.values());
            item.span().start..values.map(|value| value.span().end).fold(item.span().end, usize::max)
        };
        let root = self.root();
        root.get(key).and_then(|array| array.get_ref().as_array()).into_iter().flatten().map(whole).collect()
    }

    fn root(&self) -> DeValue<'_> {
        DeValue::Table(DeTable::parse(&self.text).map(Spanned::into_inner).unwrap_or_default())
    }

    /// A path that the file gives, which starts from the file's folder.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.path.with_file_name("").join(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Card {
        version: i64,
        memory: Option<u64>,
        sizes: Option<List<u64>>,
        #[serde(default)]
        engines: Vec<Engine>,
    }

    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Engine {
        route: Route,
        pitches: Option<[u8; 2]>,
    }

    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(rename_all = "lowercase")]
    enum Route {
        Direct,
        Staged { bytes: u32 },
    }

    fn parse(text: &str) -> Result<Card> {
        Document::new("card.toml".as_ref(), &format!("version = 1\n{text}")).parse()
    }

    #[test]
    fn values_are_read_whole() {
        let card = parse("memory = 0xffffffffffffffff\nsizes = 4\n[[engines]]\nroute.staged.bytes = 8").unwrap();
        assert_eq!((card.version, card.memory, card.sizes.unwrap().0), (1, Some(u64::MAX), vec![4]));
        assert_eq!(card.engines, [Engine { route: Route::Staged { bytes: 8 }, pitches: None }]);
    }

    #[test]
    fn an_error_names_its_line_and_its_cause() {
        for (text, message) in [
            ("\nmemroy = 1", "3: unknown key `memroy`; did you mean `memory`?"),
            ("'a`b' = 1", "2: unknown key `a`b`; expected one of: version, memory, sizes, engines"),
            ("[[engines]]\nroute = 'dirct'", "3: unknown value `dirct`; did you mean `direct`?"),
            ("[[engines]]\nroute = 'direct'\n[[engines]]", "4: the key `route` is missing"),
            ("[[engines]]\npitches = [1,\n256]", "4: invalid value: integer `256`, expected u8"),
            ("[[engines]]\npitches = [1, 2, 3]", "3: expected 2 values, not 3"),
            ("sizes = [1, 'two']", "2: invalid type: string \"two\", expected u64"),
            ("memory = 2026-01-01", "2: invalid type: a date or time, expected u64"),
        ] {
            assert_eq!(parse(text).unwrap_err().to_string(), format!("card.toml:{message}"));
        }
    }
}
