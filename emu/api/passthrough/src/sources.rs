//! Lays a recipe's included files out on disk, where a vendor's compiler can find them.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};
use tempfile::TempDir;
use wavegrind_command::{Recipe, Source};
use wavegrind_front::Options;

/// Where the program's working directory lies in the folder: deep enough for includes that climb out of it.
const WORKING_DIRECTORY: &str = "w/w/w/w/w/w/w/w";

/// A temporary folder that stands for the recording machine's root.
pub struct Includes(TempDir);

impl Includes {
    /// The files that one of a recipe's sources may include.
    pub fn new(recipe: &Recipe, source: &Source) -> io::Result<Self> {
        let includes = Self(wavegrind_session::private_folder()?);
        for (name, text) in recipe.files.iter().chain(source.headers.iter().map(|(name, text)| (name, text))) {
            let path = includes.place(name);
            fs::create_dir_all(path.with_file_name(""))?;
            fs::write(path, text)?;
        }
        Ok(includes)
    }

    /// Whatever a trace says, this lies in the folder.
    fn place(&self, name: &str) -> PathBuf {
        let mut inside = PathBuf::new();
        for component in Path::new(WORKING_DIRECTORY).join(name).components() {
            match component {
                Component::Normal(part) => inside.push(part),
                Component::ParentDir => drop(inside.pop()),
                _ => {}
            }
        }
        self.0.path().join(inside)
    }

    /// The source's options, after ones that send its includes here.
    pub fn options(&self, source: &Source) -> String {
        let searched = Options::parse(&source.options).map(|options| options.include_dirs).unwrap_or_default();
        let folders = ["."].into_iter().chain(searched.iter().map(String::as_str)).map(|name| self.place(name));
        let flag = |(number, folder)| match self.without_spaces(number, folder).display().to_string() {
            path if path.contains(' ') => format!("-I \"{path}\" "),
            path => format!("-I {path} "),
        };
        folders.filter(|folder| folder.is_dir()).enumerate().map(flag).chain([source.options.clone()]).collect()
    }

    /// Some compilers take no path with a space, even in quotes. Such a folder gets a link with this number.
    fn without_spaces(&self, number: usize, folder: PathBuf) -> PathBuf {
        let link = self.0.path().join(format!(".include-{number}"));
        let is_linked = folder.to_string_lossy().contains(' ') && std::os::unix::fs::symlink(&folder, &link).is_ok();
        if is_linked { link } else { folder }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_with_a_space_is_reached_without_one() {
        let recipe = Recipe { files: [("my headers/a.h".into(), b"a".into())].into(), ..Recipe::default() };
        let source = Source { options: "-I \"my headers\"".into(), ..Source::default() };
        let includes = Includes::new(&recipe, &source).unwrap();
        let folder = &Options::parse(&includes.options(&source)).unwrap().include_dirs[1];
        assert!(!folder.contains("my headers"));
        assert_eq!(fs::read(Path::new(folder).join("a.h")).unwrap(), b"a");
    }

    #[test]
    fn no_name_leaves_the_folder() {
        let includes = Includes::new(&Recipe::default(), &Source::default()).unwrap();
        assert_eq!(includes.place("/etc/a.h"), includes.0.path().join("etc/a.h"));
        assert_eq!(includes.place(&("../".repeat(40) + "a.h")), includes.0.path().join("a.h"));
        assert_eq!(includes.place("./x/../a.h"), includes.place("a.h"));
    }
}
