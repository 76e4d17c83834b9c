//! The one place that decides which of the CPU's instructions are used.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Each set includes those before it, and all give the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InstructionSet {
    /// What every CPU of the architecture has: SSE2 on x86-64.
    Baseline,
    /// With FMA and the bit manipulation instructions.
    Avx2,
    /// Its F, VL, BW and DQ parts.
    Avx512,
}

/// A place in [`InstructionSet::ALL`]. It only ever names a set that the CPU has.
static CURRENT: LazyLock<AtomicU8> = LazyLock::new(|| AtomicU8::new(InstructionSet::widest() as u8));

impl InstructionSet {
    pub const ALL: [Self; 3] = [Self::Baseline, Self::Avx2, Self::Avx512];

    /// The set that everything must use: the widest that the CPU has, unless another was forced.
    #[inline]
    pub fn current() -> Self {
        Self::ALL[usize::from(CURRENT.load(Relaxed))]
    }

    /// Makes this the current set of the process. Code that is already compiled keeps its own.
    pub fn force(self) -> Result<(), String> {
        if self > Self::widest() {
            return Err(format!("this CPU lacks {self}; it has {}", list(Self::available())));
        }
        CURRENT.store(self as u8, Relaxed);
        Ok(())
    }

    /// The sets that this CPU has, from the narrowest.
    pub fn available() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|&set| set <= Self::widest())
    }

    /// The features tested here are those that [`widest!`](crate::widest) compiles with.
    fn widest() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            let bit_manipulation = has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt");
            if has!("avx2") && has!("fma") && bit_manipulation {
                let avx512 = has!("avx512f") && has!("avx512vl") && has!("avx512bw") && has!("avx512dq");
                return if avx512 { Self::Avx512 } else { Self::Avx2 };
            }
        }
        Self::Baseline
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }
}

fn list(sets: impl IntoIterator<Item = InstructionSet>) -> String {
    Vec::from_iter(sets.into_iter().map(InstructionSet::name)).join(", ")
}

impl fmt::Display for InstructionSet {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for InstructionSet {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|set| set.name() == name);
        found.ok_or_else(|| format!("`{name}` is not an instruction set; there are {}", list(Self::ALL)))
    }
}
