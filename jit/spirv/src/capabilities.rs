//! What a module may declare that it needs.

use anyhow::{Result, bail};
use spirv::Capability::{self, *};

const OF_THE_CORE: &[Capability] = &[
    Addresses,
    Linkage,
    Kernel,
    Vector16,
    Float16Buffer,
    Float16,
    Float64,
    Int8,
    Int16,
    Int64,
    Int64Atomics,
    GenericPointer,
    ImageBasic,
    ImageReadWrite,
    LiteralSampler,
    Sampled1D,
    Image1D,
    SampledBuffer,
    ImageBuffer,
    Groups,
    SubgroupDispatch,
    GroupNonUniform,
    GroupNonUniformVote,
    GroupNonUniformArithmetic,
    GroupNonUniformBallot,
    GroupNonUniformShuffle,
    GroupNonUniformShuffleRelative,
    GroupNonUniformClustered,
];

const OF_EXTENSIONS: &[Capability] = &[
    AtomicFloat32AddEXT,
    AtomicFloat64AddEXT,
    AtomicFloat32MinMaxEXT,
    AtomicFloat64MinMaxEXT,
    BitInstructions,
    GroupUniformArithmeticKHR,
    SubgroupShuffleINTEL,
    SubgroupBufferBlockIOINTEL,
    USMStorageClassesALTERA,
];

/// These only allow hints, which change no result here.
const OF_HINTS: &[Capability] = &[
    ExpectAssumeKHR,
    OptNoneEXT,
    FPFastMathModeINTEL,
    FPMaxErrorINTEL,
    MemoryAccessAliasingINTEL,
    CacheControlsINTEL,
    UnstructuredLoopControlsINTEL,
    DebugInfoModuleINTEL,
    GlobalVariableHostAccessINTEL,
];

/// It only decorates SYCL's `device_global`s, and has no name in Khronos's grammar.
const GLOBAL_VARIABLE_DECORATIONS: u32 = 6146;

pub fn require(number: u32) -> Result<()> {
    match Capability::from_u32(number) {
        _ if number == GLOBAL_VARIABLE_DECORATIONS => Ok(()),
        Some(own) if [OF_THE_CORE, OF_EXTENSIONS, OF_HINTS].iter().any(|list| list.contains(&own)) => Ok(()),
        Some(Shader | Matrix) => bail!("the module is for Vulkan or OpenGL, and not for OpenCL"),
        Some(own) => bail!("the capability {own:?} is not supported"),
        None => bail!("the capability {number} is unknown"),
    }
}
