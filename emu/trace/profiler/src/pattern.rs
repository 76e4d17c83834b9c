//! How the lanes of an access lie in memory, in words.

use crate::wave::WaveAccess;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pattern {
    /// Neighbouring lanes are this far apart.
    Strided(Step),
    /// As in a group of several rows.
    Rows {
        lanes: usize,
        within: Step,
        between: i64,
    },
    Scattered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Consecutive,
    Bytes(i64),
}

impl Pattern {
    pub fn of(access: &WaveAccess) -> Self {
        let step = |bytes| if bytes == access.bytes as i64 { Step::Consecutive } else { Step::Bytes(bytes) };
        let (first, start) = access.lanes[0];
        let from_start = |&(lane, address): &(usize, u64)| ((lane - first) as i64, address.wrapping_sub(start) as i64);
        let offsets = || access.lanes.iter().map(from_start);
        let stride = offsets().nth(1).map_or(0, |(lane, offset)| offset / lane);
        let Some((row, between)) = offsets().find(|&(lane, offset)| offset != lane.wrapping_mul(stride)) else {
            return Self::Strided(step(stride));
        };
        let in_rows = |lane: i64| (lane % row).wrapping_mul(stride).wrapping_add((lane / row).wrapping_mul(between));
        // Any three lanes would pass for two rows.
        if access.lanes.len() >= 2 * row as usize && offsets().all(|(lane, offset)| offset == in_rows(lane)) {
            return Self::Rows { lanes: row as usize, within: step(stride), between };
        }
        Self::Scattered
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Consecutive => f.write_str("consecutive"),
            Self::Bytes(0) => f.write_str("one address"),
            Self::Bytes(bytes) => write!(f, "stride {bytes} bytes"),
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Strided(step) => step.fmt(f),
            Self::Rows { lanes, within, between } => {
                write!(f, "{within}, in rows of {lanes} lanes {between} bytes apart")
            }
            Self::Scattered => f.write_str("scattered"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wave::lanes;
    use wavegrind_engine::AccessKind;

    fn words(lanes: &[(usize, u64)]) -> String {
        Pattern::of(&WaveAccess { mode: AccessKind::Load, bytes: 4, lanes }).to_string()
    }

    #[test]
    fn names_each_shape() {
        assert_eq!(words(&lanes(64, |lane| 4 * lane)), "consecutive");
        assert_eq!(words(&lanes(64, |_| 8)), "one address");
        assert_eq!(words(&lanes(64, |lane| 4096 - 8 * lane)), "stride -8 bytes");
        assert_eq!(words(&[(1, 4), (3, 12), (9, 36)]), "consecutive");
        let tile = lanes(64, |lane| lane / 16 * 1024 + lane % 16 * 4);
        assert_eq!(words(&tile), "consecutive, in rows of 16 lanes 1024 bytes apart");
        assert_eq!(words(&lanes(64, |lane| lane * lane * 4)), "scattered");
    }
}
