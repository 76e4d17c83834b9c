//! What a build is given: the device, the sources and a way to read headers.

use crate::Options;
use wavegrind_builtins::Processor;
use wavegrind_ir::Target;

/// The compiler of one of AMD's drivers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    /// One built on EDG's front end, which let some things pass that OpenCL C forbids.
    Catalyst,
    /// Clang.
    Rocm,
}

/// What the device offers to a program. Versions are spelt as in `__OPENCL_C_VERSION__`: 120 for 1.2.
#[derive(Clone, Debug)]
pub struct Environment {
    pub target: Target,
    pub compiler: Compiler,
    /// The chip whose `__builtin_amdgcn_*` functions and assembly it has.
    pub processor: Option<Processor>,
    /// The version of OpenCL C without `-cl-std`.
    pub default_version: u32,
    /// The latest version that `-cl-std` may ask for.
    pub max_version: u32,
    /// The device's version of OpenCL.
    pub device_version: u32,
    /// Each is defined as a macro.
    pub extensions: Vec<String>,
    /// The `__opencl_c_*` features, which are defined as macros in OpenCL C 3.0.
    pub features: Vec<String>,
    /// Further macros, with their bodies.
    pub macros: Vec<(String, String)>,
    pub image_support: bool,
    /// Whether to guard what is only suspect too, such as signed overflow.
    pub guards_suspects: bool,
    /// Whether macros tell only of what AMD's own driver has, so that a source takes the paths that it would take there.
    pub hides_extras: bool,
}

impl Default for Environment {
    /// An OpenCL 3.0 device with images, half and double precision, and the language of OpenCL C 2.0.
    fn default() -> Self {
        let extensions = [
            "cl_khr_fp16",
            "cl_khr_fp64",
            "cl_khr_3d_image_writes",
            "cl_khr_byte_addressable_store",
            "cl_khr_global_int32_base_atomics",
            "cl_khr_global_int32_extended_atomics",
            "cl_khr_local_int32_base_atomics",
            "cl_khr_local_int32_extended_atomics",
            "cl_khr_int64_base_atomics",
            "cl_khr_int64_extended_atomics",
            "cl_khr_subgroups",
            "cl_amd_media_ops",
            "cl_amd_media_ops2",
        ];
        let features = [
            "3d_image_writes",
            "atomic_order_acq_rel",
            "atomic_order_seq_cst",
            "atomic_scope_all_devices",
            "atomic_scope_device",
            "fp64",
            "generic_address_space",
            "images",
            "int64",
            "program_scope_global_variables",
            "read_write_images",
            "subgroups",
            "work_group_collective_functions",
        ];
        Self {
            target: Target::default(),
            compiler: Compiler::Rocm,
            processor: Some(Processor::GFX906),
            default_version: 120,
            max_version: 300,
            device_version: 300,
            extensions: extensions.map(String::from).into(),
            features: features.map(|feature| format!("__opencl_c_{feature}")).into(),
            macros: Vec::new(),
            image_support: true,
            guards_suspects: false,
            hides_extras: false,
        }
    }
}

/// One translation unit.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    /// The file name that messages give.
    pub name: String,
    pub source: Vec<u8>,
    pub options: Options,
    /// Headers by the name that `#include` gives, which are found before any file.
    pub headers: Vec<(String, Vec<u8>)>,
}

/// Gives the content of the file at a path, or `None` if there is none. It is called on another thread.
pub type Reader<'a> = &'a (dyn Fn(&str) -> Option<Vec<u8>> + Sync);

/// The files that a [`Reader`] gave, by the paths that it was asked for. A reader that knows just
/// these repeats the build.
pub type HeadersRead = Vec<(String, Vec<u8>)>;
