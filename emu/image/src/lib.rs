//! Image formats, layouts and sampling.

/// How an image's texels lie in its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageLayout {}
