//! Finding a link's files, and reading their symbol tables.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bitweld_ir::container::{self, FileKind};
use bitweld_ir::input::{Input, Part, path_from_bytes};
use bitweld_ir::ir::StringId;
use bitweld_ir::{Error, Escaped, Result};
use hashbrown::HashSet;
use rayon::prelude::*;

use super::object::{Binding, Object, Traits};
use super::{LtoInput, LtoOptions, OutputKind, Source, script};
use crate::LinkFile;
use crate::session::Session;

/// How many files linker scripts may name in all, since each may name the next one many times.
const MAX_SCRIPT_INPUTS: usize = 10_000;

#[derive(Default)]
pub(super) struct Files {
    /// In the order of the command line.
    pub objects: Vec<Object>,
    /// Every file that was opened.
    pub paths: Vec<PathBuf>,
}

/// Reads `inputs`, and after them the libraries that their modules ask for.
///
/// One that cannot be found is left to the final link, since the result still asks for it.
pub(super) fn read(inputs: &[LtoInput], options: &LtoOptions<'_>, session: &Session<'_>) -> Result<Files, Vec<Error>> {
    let (mut files, mut seen, mut done) = (read_each(inputs, options, session)?, HashSet::new(), 0);
    let is_final = options.output_kind != OutputKind::Relocatable && options.resolutions.is_none();
    while is_final && done < files.objects.len() {
        let modules =
            files.objects[std::mem::replace(&mut done, files.objects.len())..].iter().filter_map(Object::module);
        let find = |&name: &StringId| {
            let name = path_from_bytes(&session.strings[name]);
            let as_file = || options.library_paths.iter().map(|folder| folder.join(&name)).find(|path| path.is_file());
            as_file().or_else(|| find_library(name.as_os_str(), &options.library_paths, false))
        };
        let names = modules.flat_map(|module| &module.libraries).filter(|&&name| seen.insert(name));
        let libraries: Vec<_> = names.filter_map(find).map(|path| LinkFile::Path(path).into()).collect();
        let more = read_each(&libraries, options, session)?;
        files.objects.extend(more.objects);
        files.paths.extend(more.paths);
    }
    Ok(files)
}

fn read_each(inputs: &[LtoInput], options: &LtoOptions<'_>, session: &Session<'_>) -> Result<Files, Vec<Error>> {
    let read_input = |input: &LtoInput| {
        let mut finder = Finder { options, input, parts: Vec::new(), paths: Vec::new(), script_inputs: 0 };
        match &input.source {
            Source::File(file) => finder.add(file.open(&options.settings.open)?, 0)?,
            Source::Library(name) => finder.add_path(&finder.find_library(name)?, 0)?,
        }
        let read = |(part, is_lazy)| {
            let mut objects = Object::read(part, is_lazy, session)?;
            for symbol in objects.iter_mut().filter(|_| input.is_private).flat_map(|object| &mut object.symbols) {
                if symbol.binding != Binding::Undefined {
                    symbol.traits = (symbol.traits | Traits::WEAK | Traits::OMITTABLE) - Traits::KERNEL;
                }
            }
            Ok(objects)
        };
        let objects: Vec<Result<_>> = finder.parts.into_par_iter().map(read).collect();
        Ok((objects, finder.paths))
    };
    let results: Vec<Result<_>> = inputs.par_iter().with_max_len(1).map(read_input).collect();
    let (mut files, mut errors) = (Files::default(), Vec::new());
    for (objects, paths) in
        results.into_iter().filter_map(|result| result.map_err(|error| errors.push(error)).ok()).collect::<Vec<_>>()
    {
        files.paths.extend(paths);
        files
            .objects
            .extend(objects.into_iter().filter_map(|object| object.map_err(|error| errors.push(error)).ok()).flatten());
    }
    if errors.is_empty() { Ok(files) } else { Err(errors) }
}

/// Gathers what one entry of the command line stands for.
struct Finder<'a> {
    options: &'a LtoOptions<'a>,
    input: &'a LtoInput,
    /// Each with whether it takes part only when it is needed.
    parts: Vec<(Part, bool)>,
    paths: Vec<PathBuf>,
    script_inputs: usize,
}

impl Finder<'_> {
    fn add_path(&mut self, path: &Path, depth: usize) -> Result<()> {
        self.add(Input::open(path, &self.options.settings.open)?, depth)
    }

    fn add(&mut self, file: Input, depth: usize) -> Result<()> {
        self.paths.extend(file.path.clone());
        if file.kind() == FileKind::Other && script::is_script(&file.bytes) {
            return self.add_script(&file, depth).map_err(|error| error.in_file(&file.name));
        }
        let is_lazy = if file.kind() == FileKind::Archive { !self.input.whole_archive } else { self.input.is_lazy };
        self.parts.extend(file.parts(&self.options.settings.open)?.into_iter().map(|part| (part, is_lazy)));
        Ok(())
    }

    fn add_script(&mut self, file: &Input, depth: usize) -> Result<()> {
        container::check_depth(depth)?;
        for name in script::inputs(&file.bytes)? {
            self.script_inputs += 1;
            if self.script_inputs > MAX_SCRIPT_INPUTS {
                return Err(Error::new(format!("linker scripts may name at most {MAX_SCRIPT_INPUTS} files")));
            }
            let path = match name.strip_prefix(b"-l") {
                Some(library) => self.find_library(path_from_bytes(library).as_os_str())?,
                None => {
                    let name = path_from_bytes(name);
                    let beside = file.path.as_deref().and_then(Path::parent).into_iter().chain([Path::new("")]);
                    let folders = beside.chain(self.options.library_paths.iter().map(PathBuf::as_path));
                    let found = folders.map(|folder| folder.join(&name)).find(|path| path.is_file());
                    found.ok_or_else(|| Error::new(format!("cannot find {}", shown(name.as_os_str()))))?
                }
            };
            self.add_path(&path, depth + 1)?;
        }
        Ok(())
    }

    fn find_library(&self, name: &OsStr) -> Result<PathBuf> {
        find_library(name, &self.options.library_paths, self.input.is_static).ok_or_else(|| {
            let folders: Vec<_> = self.options.library_paths.iter().map(|path| shown(path.as_os_str())).collect();
            let hint = if folders.is_empty() {
                "no -L names a folder".to_owned()
            } else {
                format!("looked in {}", folders.join(", "))
            };
            Error::new(format!("cannot find the library -l{}: {hint}", shown(name)))
        })
    }
}

fn shown(name: &OsStr) -> String {
    Escaped(name.as_encoded_bytes()).to_string()
}

/// The file that `-lNAME` means.
pub fn find_library(name: &OsStr, folders: &[PathBuf], is_static: bool) -> Option<PathBuf> {
    let file_names: Vec<OsString> = match name.as_encoded_bytes().strip_prefix(b":") {
        Some(exact) => vec![path_from_bytes(exact).into()],
        None => [".so", ".a"][usize::from(is_static)..]
            .iter()
            .map(|extension| [OsStr::new("lib"), name, OsStr::new(extension)].into_iter().collect())
            .collect(),
    };
    folders.iter().flat_map(|folder| file_names.iter().map(|name| folder.join(name))).find(|path| path.is_file())
}
