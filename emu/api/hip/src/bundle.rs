//! What `wavegrind hipcc` puts into an object file in place of code for a card.

use serde::{Deserialize, Serialize};
use wavegrind_arguments::In;
use wavegrind_command::Source;
use wavegrind_machine::Profile;

/// Programs that have been built hold this format, so a new one needs a new number here.
const MAGIC: &[u8; 16] = b"wavegrind hip 1\n";
/// The length of the rest follows the magic.
const HEADER_BYTES: usize = MAGIC.len() + size_of::<u64>();

/// The device's side of one source file.
#[derive(Serialize, Deserialize)]
pub struct Bundle {
    pub file: String,
    /// Whether it is linked with the others that are, as by `-fgpu-rdc`.
    pub is_relocatable: bool,
    pub codes: Vec<Code>,
}

#[derive(Serialize, Deserialize)]
pub struct Code {
    /// Such as `gfx906`.
    pub architecture: String,
    pub wavefront_width: u32,
    /// LLVM IR, or why the source does not compile for this architecture.
    pub text: Result<String, String>,
}

impl Bundle {
    pub fn encode(&self) -> Vec<u8> {
        let body = postcard::to_stdvec(self).expect("it has only strings and numbers");
        [MAGIC, &(body.len() as u64).to_le_bytes()[..], &body].concat()
    }

    /// `None` if another compiler has made it.
    pub(crate) fn decode(bytes: In<u8>) -> Option<Self> {
        let length = bytes.slice(0..HEADER_BYTES).strip_prefix(MAGIC)?.first_chunk()?;
        let end = HEADER_BYTES.checked_add(usize::from_le_bytes(*length))?;
        postcard::from_bytes(bytes.slice(HEADER_BYTES..end)).ok()
    }

    /// The code for a card's own chip, or else for one with wavefronts as wide.
    pub(crate) fn source_for(&self, profile: &Profile) -> Result<Source, String> {
        let width = profile.compute.wavefront_width;
        let fitting = || self.codes.iter().filter(|code| code.wavefront_width == width);
        let own = fitting().find(|code| code.architecture == profile.chip());
        let Some(code) = own.or(fitting().next()) else {
            return Err(format!("{} has no code for warps of {width} lanes", self.file));
        };
        match &code.text {
            Ok(text) => Ok(Source { name: self.file.clone(), text: text.as_str().into(), ..Source::default() }),
            Err(why) => Err(format!("{} did not compile for {}: {why}", self.file, code.architecture)),
        }
    }
}
