//! Which bytes a read, a write or a copy of buffers moves.

use crate::{In, InvalidValue, Result};
use wavegrind_command::{Form, Rect, Transfer};

/// The largest pattern that a fill may have.
pub const MAX_PATTERN: usize = 128;

/// One side of a rectangular transfer.
#[derive(Clone, Copy)]
pub struct Side {
    origin: In<[usize; 3]>,
    /// Of rows and of slices.
    pitches: [usize; 2],
}

impl Side {
    pub fn new(origin: In<[usize; 3]>, row_pitch: usize, slice_pitch: usize) -> Self {
        Self { origin, pitches: [row_pitch, slice_pitch] }
    }
}

/// A transfer as the program put it. A linear one has the offset 0 on the host's side.
#[derive(Clone, Copy)]
pub enum Area {
    Linear { source: usize, target: usize, size: usize },
    Rect { source: Side, target: Side, region: In<[usize; 3]> },
}

impl Area {
    pub fn transfer(self) -> Result<Transfer> {
        match self {
            Self::Linear { source, target, size } => {
                Ok(Transfer::new(Form::Linear, linear(source, size)?, linear(target, size)?))
            }
            Self::Rect { source, target, region } => {
                let source_origin = source.origin.value("an origin")?;
                let target_origin = target.origin.value("an origin")?;
                let region = region.value("region")?;
                let rect = |origin, pitches, name| {
                    Rect::new(origin, region, pitches).map_err(|error| InvalidValue(format!("in the {name}, {error}")))
                };
                let source = rect(source_origin, source.pitches, "source")?;
                let target = rect(target_origin, target.pitches, "destination")?;
                Ok(Transfer::new(Form::Rect, source, target))
            }
        }
    }
}

/// `size` bytes from `offset` on.
pub fn linear(offset: usize, size: usize) -> Result<Rect> {
    if size == 0 {
        return Err(InvalidValue("the size is 0".into()));
    }
    Ok(Rect::linear(offset, size)?)
}
