//! NumPy's .npz files: ZIP archives of .npy files.

use super::npy;
use crate::buffer::{Buffer, MAX_BYTES};
use anyhow::{Context, Result, bail, ensure};
use npyz::npz::{array_name_from_file_name, file_name_from_array_name};
use std::io::{Cursor, Read, Write};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

/// Reads the array that is `wanted`, or else the only one, or else the one that is named like the buffer.
pub(super) fn read(file: &[u8], wanted: Option<&str>, buffer: Buffer) -> Result<Vec<u8>> {
    let mut archive = ZipArchive::new(Cursor::new(file)).context("it is not a whole .npz file")?;
    let file_names = archive.file_names().collect::<Result<Vec<_>, _>>()?;
    let names: Vec<&str> = file_names.iter().filter_map(|name| array_name_from_file_name(name)).collect();
    let name = match (wanted, &names[..]) {
        (_, []) => bail!("it is a ZIP archive with no NumPy array in it"),
        (None, &[only]) => only,
        _ => wanted.unwrap_or(buffer.name),
    };
    ensure!(
        names.contains(&name),
        "it has no array `{name}`; choose one of `{}` with `file = {{ path = \"...\", array = \"...\" }}`",
        names.join("`, `")
    );
    let name = name.to_owned();
    read_array(&mut archive, &name, buffer).with_context(|| format!("array `{name}`"))
}

fn read_array(archive: &mut ZipArchive<Cursor<&[u8]>>, name: &str, buffer: Buffer) -> Result<Vec<u8>> {
    let mut array = Vec::new();
    archive.by_name(&file_name_from_array_name(name))?.take(MAX_BYTES as u64 + 1).read_to_end(&mut array)?;
    ensure!(array.len() <= MAX_BYTES, "it is larger than the limit of {MAX_BYTES} bytes");
    npy::read(&array, buffer)
}

/// An archive of one .npy file. As with `numpy.savez`, it is not compressed.
pub(super) fn write(name: &str, array: &[u8]) -> Result<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    archive.start_file(file_name_from_array_name(name), options)?;
    archive.write_all(array)?;
    Ok(archive.finish()?.into_inner())
}
