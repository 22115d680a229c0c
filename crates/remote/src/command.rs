//! Puts a task in the API's terms. Its input root is the sysroot, with the inputs in `build`.

use std::collections::BTreeMap;
use std::path::Path;

use bazel_remote_apis::google::protobuf;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Digest, Task, list_folder};

use crate::blobs::Blobs;
use crate::connection::Connection;
use crate::folders;
use crate::protocol::{api, to_api};

const ENTER: &str = include_str!("enter.sh");
const WORK_DIR: &str = "build";

/// A sysroot, as the server knows it.
#[derive(Debug)]
pub(crate) struct Root {
    top: api::Directory,
    pub blobs: Blobs,
    /// The path in it of the program that loads its others.
    loader: String,
}

impl Root {
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        let mut blobs = Blobs::default();
        let libraries = format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH);
        let top = folders::of_sysroot(folder, &mut blobs)?;
        let names = list_folder(&folder.join(&libraries)).unwrap_or_default();
        let loader = names
            .iter()
            .map(|name| name.to_string_lossy())
            .find(|name| name.starts_with("ld-linux"));
        let loader = loader
            .ok_or_else(|| Error::failed("a sysroot with no C library cannot run on a farm"))?;
        Ok(Self { top, blobs, loader: format!("{libraries}/{loader}") })
    }

    /// The digest of the action, and what that needs beside the sysroot.
    pub(crate) fn action(&self, task: &Task<'_>, connection: &Connection) -> (Digest, Blobs) {
        let mut blobs = Blobs::default();
        let mut top = self.top.clone();
        let loader = &self.loader;
        let inputs = folders::of_tree(task.inputs, &mut blobs, &mut BTreeMap::new());
        folders::add_folder(&mut top, WORK_DIR, &blobs.add(&inputs));

        // A worker may have no programs, so the sysroot's own loader starts the sysroot's shell.
        let program = format!("../{loader}");
        let jobs = if task.wants_jobs { "jobs" } else { "-" };
        let libraries = program.rsplit_once('/').unwrap_or_default().0;
        let start = [
            &program,
            "--library-path",
            libraries,
            "../usr/bin/dash",
            "-c",
            ENTER,
            "sh",
            loader,
            jobs,
        ];
        let env = task.env.iter().map(|(name, value)| format!("{name}={value}"));
        let property = |(name, value): (&String, &String)| api::platform::Property {
            name: name.clone(),
            value: value.clone(),
        };
        let platform = Some(api::Platform {
            properties: connection.settings.platform.iter().map(property).collect(),
        });
        let outputs = Vec::from_iter(task.outputs.iter().cloned());
        let (files, folders) = if connection.capabilities.is_version_2_0 {
            outputs.iter().cloned().partition(|output| is_file(output, task.args))
        } else {
            (Vec::new(), Vec::new())
        };
        #[expect(deprecated, reason = "servers from before versions 2.1 and 2.2 read these")]
        let command = api::Command {
            arguments: start
                .into_iter()
                .map(str::to_owned)
                .chain(env)
                .chain(task.args.iter().cloned())
                .collect(),
            working_directory: WORK_DIR.into(),
            output_paths: outputs,
            output_files: files,
            output_directories: folders,
            platform: platform.clone(),
            ..Default::default()
        };
        let command_digest = Some(to_api(&blobs.add(&command)));
        let input_root_digest = Some(to_api(&blobs.add(&top)));
        let action = blobs.add(&api::Action {
            command_digest,
            input_root_digest,
            platform,
            timeout: connection.settings.action_timeout.map(|limit| protobuf::Duration {
                seconds: limit.as_secs().cast_signed(),
                nanos: 0,
            }),
            ..Default::default()
        });
        (action, blobs)
    }
}

/// A server of version 2.0 must be told whether an output is a file or a folder, and an action
/// does not say. rocsmith's files have an extension, or are what a compiler's `-o` names.
fn is_file(output: &str, args: &[String]) -> bool {
    Path::new(output).extension().is_some() || args.windows(2).any(|pair| pair == ["-o", output])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_with_no_extension_is_not_taken_for_a_folder() {
        for (output, command, expected) in [
            ("a.o", "cc -c a.c", true),
            ("gpu-client", "cc gpu_client.cpp -o gpu-client", true),
            ("lib", "sh build.sh hip lib", false),
            ("prefix/amdgcn/bitcode", "sh -o errexit build.sh", false),
        ] {
            let args = Vec::from_iter(command.split(' ').map(String::from));
            assert_eq!(is_file(output, &args), expected, "{output}");
        }
    }
}
