//! Answers to `clGet*Info`, as the bytes that the program gets.

use crate::{Error, Handle, Object, Properties};
use opencl_sys::{CL_NAME_VERSION_MAX_NAME_SIZE, cl_version};

#[derive(Debug, Default)]
pub struct Info(pub Vec<u8>);

impl Info {
    /// Bytes as a C string.
    pub(crate) fn text(bytes: &[u8]) -> Self {
        Self([bytes, &[0]].concat())
    }

    /// A `cl_name_version`.
    pub(crate) fn name_version(name: &str, version: cl_version) -> Self {
        let mut name = name.as_bytes().to_vec();
        name.resize(CL_NAME_VERSION_MAX_NAME_SIZE, 0);
        Self([&version.to_ne_bytes()[..], &name].concat())
    }
}

pub(crate) fn unknown(name: u32) -> Error {
    error!(CL_INVALID_VALUE, "{name:#x} is not a parameter of this query")
}

macro_rules! from_numbers {
    ($($type:ty),*) => {$(
        impl From<$type> for Info {
            fn from(value: $type) -> Self {
                Self(value.to_ne_bytes().into())
            }
        }
    )*};
}
from_numbers!(i32, u32, u64, usize);

impl From<bool> for Info {
    fn from(value: bool) -> Self {
        u32::from(value).into()
    }
}

impl From<&str> for Info {
    fn from(text: &str) -> Self {
        Self::text(text.as_bytes())
    }
}

impl From<String> for Info {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl<T: Object> From<Handle<T>> for Info {
    fn from(handle: Handle<T>) -> Self {
        handle.address().into()
    }
}

impl From<&Properties> for Info {
    fn from(properties: &Properties) -> Self {
        properties.iter().flat_map(|pairs| pairs.as_flattened().iter().copied().chain([0])).collect()
    }
}

impl<T: Into<Info>> FromIterator<T> for Info {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(items.into_iter().flat_map(|item| item.into().0).collect())
    }
}
