//! Tells a data file's format, and refuses those that would be mistaken for raw bytes.

use super::{npy, text};
use crate::element::Element;
use anyhow::{Result, bail};
use serde::Deserialize;
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Npy,
    Npz,
    Csv,
    Tsv,
    Text,
    Raw,
}

/// The extensions of formats that hold more than their numbers' bytes, and that are neither read nor written.
const FOREIGN_EXTENSIONS: &str = "7z arrow avif bmp bz2 dcm exr feather fit fits flac gif gz h5 hdf hdf5 hdr htm html \
    joblib jpeg jpg json jsonl lz4 mat mp3 mp4 mtx nc nii nrrd obj ods ogg onnx parquet pbm pdf pfm pgm pickle pkl ply \
    png pnm ppm pt pth rda rdata rds safetensors sqlite stl svg tar tga tgz tif tiff toml vtk wav webp xls xlsx xml xz \
    yaml yml zip zst";

/// How such files begin. Shorter signatures would turn up in raw data by chance.
const FOREIGN_SIGNATURES: [(&[u8], &str); 10] = [
    (b"\x89PNG\r\n\x1a\n", "PNG"),
    (b"\x89HDF\r\n\x1a\n", "HDF5"),
    (b"\xff\xd8\xff\xe0\x00\x10JFIF", "JPEG"),
    (b"\x1f\x8b\x08\x00", "gzip"),
    (b"\x1f\x8b\x08\x08", "gzip"),
    (b"\x28\xb5\x2f\xfd", "Zstandard"),
    (b"\xfd7zXZ\x00", "xz"),
    (b"MATLAB ", "MATLAB"),
    (b"PAR1\x15", "Parquet"),
    (b"SIMPLE  =", "FITS"),
];

const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";

const CHOICES: &str = ".npy, .npz, .csv, .tsv, .txt or raw bytes";
const AS_TEXT: &str = "write `file = { path = \"...\", format = ... }` with the format \"text\"";
pub(super) const AS_RAW: &str = "to take its bytes as they are, write `file = { path = \"...\", format = \"raw\" }`";

impl Format {
    /// What an extension stands for, in any letter case. `None` if it says nothing, as `.dat` does.
    fn of_name(path: &Path) -> Result<Option<Self>> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        Ok(Some(match extension.as_str() {
            "npy" => Self::Npy,
            "npz" => Self::Npz,
            "csv" => Self::Csv,
            "tsv" => Self::Tsv,
            "txt" => Self::Text,
            "bin" | "raw" => Self::Raw,
            _ if FOREIGN_EXTENSIONS.split(' ').any(|foreign| foreign == extension) => {
                bail!("wavegrind does not read or write .{extension} files, only {CHOICES}")
            }
            _ => return Ok(None),
        }))
    }

    pub fn to_save(path: &Path) -> Result<Self> {
        Ok(Self::of_name(path)?.unwrap_or(Self::Raw))
    }

    /// Fails if this format cannot hold such elements.
    pub fn check_holds(self, element: &Element) -> Result<()> {
        if matches!(self, Self::Npy | Self::Npz) { npy::descriptor(element).map(drop) } else { Ok(()) }
    }

    pub(super) fn of_file(path: &Path, bytes: &[u8], element: &Element) -> Result<Self> {
        if bytes.starts_with(npy::SIGNATURE) {
            return Ok(Self::Npy);
        }
        let named = Self::of_name(path).or_else(|error| bail!("{error}; {AS_RAW}"))?;
        let foreign = FOREIGN_SIGNATURES.iter().find(|(signature, _)| bytes.starts_with(signature));
        Ok(match (named, foreign) {
            (Some(Self::Raw), _) => Self::Raw,
            (_, Some((_, name))) => bail!("it is a {name} file, and wavegrind reads only {CHOICES}; {AS_RAW}"),
            _ if bytes.starts_with(ZIP_SIGNATURE) => Self::Npz,
            // Prose, for a kernel that works on characters.
            (Some(Self::Text), _) if element.size == 1 && !text::holds_numbers(bytes) => Self::Raw,
            (Some(named), _) => named,
            (None, _) if text::holds_numbers(bytes) => bail!("it looks like numbers in text; {AS_TEXT}, or \"raw\""),
            (None, _) => Self::Raw,
        })
    }
}
