//! The language that one unit is written in, given the device and the options.

use crate::{Compiler, Environment, Options};
use wavegrind_builtins::Language;
use wavegrind_ir::{Scalar, Space};

#[derive(Clone, Copy)]
pub(crate) struct Dialect<'a> {
    pub environment: &'a Environment,
    pub options: &'a Options,
    pub language: Language,
    /// Whether variables may live in global memory.
    pub global_variables: bool,
    pub read_write_images: bool,
}

impl<'a> Dialect<'a> {
    pub fn new(environment: &'a Environment, options: &'a Options) -> Result<Self, String> {
        let version = options.version.unwrap_or(environment.default_version);
        if version > environment.max_version {
            return Err(format!("the device does not support OpenCL C {}.{}", version / 100, version / 10 % 10));
        }
        let has_extension = |name: &str| environment.extensions.iter().any(|known| known == name);
        let has_feature =
            |name: &str| version == 200 || version > 200 && environment.features.iter().any(|known| known == name);
        let language = Language {
            version,
            target: environment.target,
            fp16: has_extension("cl_khr_fp16"),
            fp64: has_extension("cl_khr_fp64") || has_extension("cl_amd_fp64"),
            generic_address_space: has_feature("__opencl_c_generic_address_space"),
            images: environment.image_support,
            subgroups: has_extension("cl_khr_subgroups") || has_feature("__opencl_c_subgroups"),
            amd_media_ops: has_extension("cl_amd_media_ops"),
            processor: environment.processor,
        };
        let global_variables = has_feature("__opencl_c_program_scope_global_variables");
        let read_write_images = has_feature("__opencl_c_read_write_images");
        Ok(Self { environment, options, language, global_variables, read_write_images })
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.environment.extensions.iter().any(|known| known == name)
    }

    pub fn is_catalyst(&self) -> bool {
        self.environment.compiler == Compiler::Catalyst
    }

    /// Where a pointer points if its type does not say.
    pub fn default_pointee_space(&self) -> Space {
        if self.language.generic_address_space { Space::Generic } else { Space::Private }
    }

    pub fn size_t(&self) -> Scalar {
        Scalar::integer(self.language.target.pointer_bytes(), false)
    }

    pub fn ptrdiff_t(&self) -> Scalar {
        self.size_t().as_signed()
    }
}
