//! Makes what a build installed into a prefix that others can find, wherever it is put.

use memchr::memmem;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Entry, Tree};

use crate::recipe::job::Job;
use crate::report::{REPORT, REPORTS};

/// Other builds follow the paths in these files, so none may lead into the sandbox.
const DESCRIPTIONS: [&str; 2] = [".cmake", ".pc"];
const SANDBOX_PATHS: [&str; 4] = ["/build/prefix", "/build/deps", "/build/work", "/build/source"];
/// How an ELF file and a static library start.
const COMPILED_CODE: [&[u8]; 2] = [b"\x7fELF", b"!<arch>\n"];

impl Job<'_> {
    /// Checks `files`, and describes their libraries to CMake and pkg-config where they do not.
    pub(super) fn finish(&self, mut files: Tree) -> Result<Tree> {
        let component = &self.recipe.component;
        if self.recipe.headers_only {
            self.require_no_compiled_code(&files)?;
        }
        if self.target.is_some() {
            self.require_relocatable(&files)?;
            self.describe_libraries(&mut files)?;
            if let Some(name) = [REPORT, REPORTS]
                .iter()
                .find(|name| files.get(name).is_some() || !files.subtree(name).is_empty())
            {
                return Err(Error::failed(format!("{component} installs `{name}`"))
                    .reason("rocsmith keeps its own reports there"));
            }
        }
        match self.recipe.outputs.iter().find(|name| files.get(name).is_none()) {
            Some(name) => Err(Error::failed(format!("building {component} installed no `{name}`"))
                .reason(format!("recipes/{component}.toml lists it under `outputs`"))),
            None => Ok(files),
        }
    }

    fn require_no_compiled_code(&self, files: &Tree) -> Result<()> {
        for (path, entry) in files.iter() {
            let Some(digest) = entry.digest() else { continue };
            let bytes = self.engine.store().read(digest)?;
            if COMPILED_CODE.iter().any(|start| bytes.starts_with(start)) {
                let component = &self.recipe.component;
                return Err(Error::failed(format!(
                    "{component} installs compiled code, in {path}"
                ))
                .hint(format!("take `headers-only` out of recipes/{component}.toml")));
            }
        }
        Ok(())
    }

    fn require_relocatable(&self, files: &Tree) -> Result<()> {
        for (path, entry) in files.iter() {
            let fault = match entry {
                Entry::Symlink(target) => {
                    target.starts_with('/').then(|| format!("links to {target}"))
                }
                Entry::File { digest, .. } => {
                    let bytes = self.engine.store().read(digest)?;
                    let is_followed = DESCRIPTIONS.iter().any(|end| path.ends_with(end));
                    let banned =
                        &SANDBOX_PATHS[..if is_followed { SANDBOX_PATHS.len() } else { 1 }];
                    let found = banned
                        .iter()
                        .find(|banned_path| memmem::find(&bytes, banned_path.as_bytes()).is_some());
                    found.map(|banned_path| {
                        format!("names {banned_path}, which is gone after the build")
                    })
                }
            };
            if let Some(fault) = fault {
                return Err(Error::failed(format!(
                    "what {} installs cannot be moved",
                    self.recipe.component
                ))
                .reason(format!("{path} {fault}"))
                .hint("patch the project to use a path that is relative to that file"));
            }
        }
        Ok(())
    }

    fn describe_libraries(&self, files: &mut Tree) -> Result<()> {
        let name_of = |path: &str| {
            let name = path.strip_prefix("lib/lib")?.strip_suffix(".so")?;
            name.chars()
                .all(|character| character.is_ascii_alphanumeric() || "_-+.".contains(character))
                .then(|| name.to_owned())
        };
        let libraries = Vec::from_iter(files.iter().filter_map(|(path, _)| name_of(path)));
        let lacks =
            |end: &str| !files.iter().any(|(path, _)| path.to_ascii_lowercase().ends_with(end));
        let lacks_pkg_config = lacks(".pc");
        let lacks_cmake = lacks("config.cmake");
        let store = self.engine.store();
        for name in libraries {
            if lacks_pkg_config {
                let text = self.pkg_config(&name)?;
                files.insert_bytes(store, format!("lib/pkgconfig/{name}.pc"), text.as_bytes())?;
            }
            if lacks_cmake {
                let path = format!("lib/cmake/{name}/{name}Config.cmake");
                let text = self.cmake_config(&name);
                files.insert_bytes(store, path, text.as_bytes())?;
            }
        }
        Ok(())
    }

    fn pkg_config(&self, name: &str) -> Result<String> {
        // One line, in which nothing starts a variable, a comment or an escape.
        let words = Vec::from_iter(self.recipe.description.split_whitespace()).join(" ");
        let description = words.replace('\\', "/").replace("${", "$ {").replace('#', r"\#");
        let version = self.recipe.version_in(self.resolved.stack.manifest)?;
        let (cflags, libs) =
            if self.is_hip() { (" -D__HIP_PLATFORM_AMD__", " -lamdhip64") } else { ("", "") };
        Ok(format!(
            "prefix=${{pcfiledir}}/../..\nlibdir=${{prefix}}/lib\nincludedir=${{prefix}}/include\n\n\
             Name: {name}\nDescription: {description}\nVersion: {version}\n\
             Cflags: -I${{includedir}}{cflags}\nLibs: -L${{libdir}} -l{name}{libs}\n"
        ))
    }

    fn cmake_config(&self, name: &str) -> String {
        let (find, link) = match self.is_hip() {
            true => (
                "include(CMakeFindDependencyMacro)\nfind_dependency(hip)\n",
                "\n    INTERFACE_LINK_LIBRARIES hip::host",
            ),
            false => ("", ""),
        };
        format!(
            r#"{find}if(NOT TARGET {name}::{name})
  get_filename_component(_prefix "${{CMAKE_CURRENT_LIST_DIR}}/../../.." ABSOLUTE)
  add_library({name}::{name} SHARED IMPORTED)
  set_target_properties({name}::{name} PROPERTIES
    IMPORTED_LOCATION "${{_prefix}}/lib/lib{name}.so"{link})
  if(EXISTS "${{_prefix}}/include")
    target_include_directories({name}::{name} INTERFACE "${{_prefix}}/include")
  endif()
  unset(_prefix)
endif()
"#
        )
    }
}
