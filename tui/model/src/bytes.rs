//! Bytes of memory together with their undefined bits.

use wavegrind_ir::{Scalar, little_endian};
use wavegrind_trace::Contents;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bytes {
    pub data: Vec<u8>,
    /// For each byte, a mask of the bits that nothing has written.
    pub undefined: Vec<u8>,
}

impl From<Contents> for Bytes {
    fn from(Contents { bytes, undefined, .. }: Contents) -> Self {
        Self { data: bytes, undefined }
    }
}

impl Bytes {
    pub fn undefined(size: usize) -> Self {
        Self { data: vec![0; size], undefined: vec![u8::MAX; size] }
    }

    pub fn defined(data: Vec<u8>) -> Self {
        Self { undefined: vec![0; data.len()], data }
    }

    pub fn has_undefined_bits(&self) -> bool {
        self.undefined.iter().any(|&bits| bits != 0)
    }

    /// Whether the same bits are defined in both, and have the same values.
    pub fn means_the_same_as(&self, other: &Self) -> bool {
        let mut bytes = self.data.iter().zip(&other.data).zip(&self.undefined);
        self.undefined == other.undefined && bytes.all(|((ours, theirs), undefined)| (ours ^ theirs) & !undefined == 0)
    }

    /// Whether any wholly defined number of this type is a NaN.
    pub fn has_nan(&self, scalar: Scalar) -> bool {
        let size = scalar.size() as usize;
        self.data
            .chunks_exact(size)
            .zip(self.undefined.chunks(size))
            .any(|(data, undefined)| little_endian(undefined) == 0 && scalar.to_f64(little_endian(data)).is_nan())
    }
}
