//! Program binaries. They hold sources, so that findings keep their lines and no machine code is ever trusted.
//!
//! A binary is [`MAGIC`], the format's version in four little-endian bytes, the BLAKE3 hash of the rest, and a
//! [`Stored`] in postcard's encoding.

use crate::Result;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use wavegrind_command::{Recipe, Source};
use wavegrind_machine::Profile;

const MAGIC: &[u8] = b"wavegrind program\0";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct Binary {
    pub stage: Stage,
    pub recipe: Arc<Recipe>,
}

/// Its order is part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    Object,
    Library,
    Executable,
}

type Files = Vec<(String, Vec<u8>)>;

#[derive(Serialize, Deserialize)]
struct Stored {
    device: String,
    stage: Stage,
    sources: Vec<StoredSource>,
    files: Files,
}

#[derive(Serialize, Deserialize)]
struct StoredSource {
    name: String,
    text: Vec<u8>,
    options: String,
    headers: Files,
}

impl Binary {
    pub fn encode(&self, profile: &Profile) -> Vec<u8> {
        let Recipe { sources, files } = Recipe::clone(&self.recipe);
        let store = |Source { name, text, options, headers }| StoredSource { name, text, options, headers };
        let stored = Stored {
            device: profile.id.clone(),
            stage: self.stage,
            sources: sources.into_iter().map(store).collect(),
            files: files.into_iter().collect(),
        };
        let body = postcard::to_stdvec(&stored).expect("plain data can be encoded");
        [MAGIC, &VERSION.to_le_bytes(), blake3::hash(&body).as_bytes(), &body].concat()
    }

    pub fn decode(bytes: &[u8], profile: &Profile) -> Result<Self> {
        ensure!(!bytes.is_empty(), CL_INVALID_VALUE, "a binary is NULL or has length 0");
        // A cache finds out this way that it must build from source again.
        let stored = unpack(bytes).filter(|stored| stored.device == profile.id).ok_or_else(|| {
            error!(CL_INVALID_BINARY, "the binary is damaged, or is for another driver or device").expected()
        })?;
        let load = |StoredSource { name, text, options, headers }| Source { name, text, options, headers };
        let sources = stored.sources.into_iter().map(load).collect();
        Ok(Self {
            stage: stored.stage,
            recipe: Arc::new(Recipe { sources, files: stored.files.into_iter().collect() }),
        })
    }
}

fn unpack(bytes: &[u8]) -> Option<Stored> {
    let (hash, body) = bytes.strip_prefix(MAGIC)?.strip_prefix(&VERSION.to_le_bytes())?.split_first_chunk()?;
    (blake3::hash(body).as_bytes() == hash).then(|| postcard::from_bytes(body).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Binary {
        let headers = vec![("a.h".into(), b"int a;".into())];
        let source = Source { name: "s".into(), text: b"#include \"b.h\"".into(), options: "-DX".into(), headers };
        let recipe = Recipe { sources: vec![source], files: [("b.h".into(), b"int b;".into())].into() };
        Binary { stage: Stage::Library, recipe: Arc::new(recipe) }
    }

    #[test]
    fn version_1_keeps_its_encoding() {
        let bytes = sample().encode(&Profile::find("tahiti").unwrap());
        let body = b"\x06tahiti\x01\x01\x01s\x0e#include \"b.h\"\x03-DX\x01\x03a.h\x06int a;\x01\x03b.h\x06int b;";
        assert_eq!(bytes, [&b"wavegrind program\0\x01\0\0\0"[..], blake3::hash(body).as_bytes(), body].concat());
    }

    #[test]
    fn only_an_intact_binary_for_the_same_device_loads() {
        let profile = Profile::find("gfx906").unwrap();
        let bytes = sample().encode(&profile);
        let code = |bytes: &[u8], profile| Binary::decode(bytes, profile).unwrap_err().code();
        assert_eq!(Binary::decode(&bytes, &profile).unwrap(), sample());
        let other = Profile::find("tahiti").unwrap();
        assert_eq!(code(&bytes, &other), opencl_sys::CL_INVALID_BINARY);
        for at in 1..bytes.len() {
            let mut damaged = bytes.clone();
            damaged[at] ^= 1;
            assert_eq!([code(&damaged, &profile), code(&bytes[..at], &profile)], [opencl_sys::CL_INVALID_BINARY; 2]);
        }
    }
}
