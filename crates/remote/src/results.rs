//! Results in the server's action cache, and their files.

use std::collections::BTreeMap;
use std::time::Duration;

use prost::Message;
use rocsmith_engine::{Digest, Entry, FarmResult, Outcome, Store, Task, Tree};
use tonic::Code;

use crate::blobs::{Blobs, Source, store_checked};
use crate::connection::{Connection, MAX_MESSAGE_BYTES};
use crate::folders;
use crate::protocol::api::action_cache_client::ActionCacheClient;
use crate::protocol::{Answer, api, bad_answer, from_api, local_error, to_api};

impl Connection {
    /// The result that the server has for `action`, be it a failure.
    pub(crate) fn look_up(&self, action: &Digest) -> Answer<Option<api::ActionResult>> {
        let request = api::GetActionResultRequest {
            instance_name: self.instance(),
            action_digest: Some(to_api(action)),
            ..Default::default()
        };
        match self.call(async |service| {
            ActionCacheClient::new(service).get_action_result(request.clone()).await
        }) {
            Err(status) if status.code() == Code::NotFound => Ok(None),
            result => result.map(Some),
        }
    }

    /// Brings what `result` names into the store.
    pub(crate) fn receive(
        &self,
        store: &Store,
        task: &Task<'_>,
        result: &api::ActionResult,
        cached: bool,
    ) -> Answer<FarmResult> {
        let log = |raw: &[u8], digest: Option<&api::Digest>| match digest {
            Some(_) if raw.is_empty() => from_api(digest),
            Some(_) => {
                let digest = from_api(digest)?;
                store_checked(store, &digest, raw)?;
                Ok(digest)
            }
            None => store.put(raw).map_err(local_error),
        };
        let stdout = log(&result.stdout_raw, result.stdout_digest.as_ref())?;
        let stderr = log(&result.stderr_raw, result.stderr_digest.as_ref())?;
        let outputs =
            if result.exit_code == 0 { self.outputs(store, task, result)? } else { Tree::new() };
        self.download(
            store,
            outputs.iter().filter_map(|(_, entry)| entry.digest().copied()).chain([stdout, stderr]),
        )?;
        let wall_time = wall_time(result).unwrap_or_default();
        Ok(FarmResult { exit_code: result.exit_code, outputs, stdout, stderr, wall_time, cached })
    }

    fn outputs(&self, store: &Store, task: &Task<'_>, result: &api::ActionResult) -> Answer<Tree> {
        let mut tree = Tree::new();
        let mut awaited = task.outputs.clone();
        let mut arrived = |path: &str| {
            if !task.outputs.contains(path) {
                return Err(bad_answer(format!("{path:?}, which is no output of the action")));
            }
            awaited.remove(path);
            Ok(())
        };
        for file in &result.output_files {
            arrived(&file.path)?;
            folders::insert(
                &mut tree,
                &file.path,
                Entry::File {
                    digest: from_api(file.digest.as_ref())?,
                    executable: file.is_executable,
                },
            )?;
        }
        #[expect(deprecated, reason = "servers from before version 2.1 write these")]
        for link in result
            .output_symlinks
            .iter()
            .chain(&result.output_file_symlinks)
            .chain(&result.output_directory_symlinks)
        {
            arrived(&link.path)?;
            folders::insert(&mut tree, &link.path, Entry::Symlink(link.target.clone()))?;
        }
        for folder in &result.output_directories {
            arrived(&folder.path)?;
            let digest = from_api(folder.tree_digest.as_ref())?;
            if digest.size() > MAX_MESSAGE_BYTES as u64 {
                return Err(bad_answer(format!(
                    "a folder whose listing is over {} MiB",
                    MAX_MESSAGE_BYTES >> 20
                )));
            }
            self.download(store, [digest])?;
            let message = api::Tree::decode(&*store.read(&digest).map_err(local_error)?)
                .map_err(|_| bad_answer("a malformed folder"))?;
            folders::read_into(&mut tree, &folder.path, &message)?;
        }
        if let Some(path) = awaited.first() {
            return Err(bad_answer(format!("no `{path}`, though the command succeeded")));
        }
        Ok(tree)
    }

    /// Adds `outcome` to the cache. `blobs` has the action's own messages.
    pub(crate) fn offer(
        &self,
        store: &Store,
        task: &Task<'_>,
        action: Digest,
        mut blobs: Blobs,
        outcome: &Outcome,
    ) -> Answer<()> {
        // A server is owed the action and its command, and needs no inputs.
        blobs.0.retain(|_, source| matches!(source, Source::Bytes(_)));
        let [stdout_digest, stderr_digest] = [outcome.stdout, outcome.stderr].map(|digest| {
            blobs.0.insert(digest, Source::Store);
            Some(to_api(&digest))
        });
        let mut result = api::ActionResult { stdout_digest, stderr_digest, ..Default::default() };
        for path in task.outputs.iter().cloned() {
            match outcome.outputs.get(&path) {
                Some(Entry::File { digest, executable }) => {
                    blobs.0.insert(*digest, Source::Store);
                    result.output_files.push(api::OutputFile {
                        path,
                        digest: Some(to_api(digest)),
                        is_executable: *executable,
                        ..Default::default()
                    });
                }
                Some(Entry::Symlink(target)) => result.output_symlinks.push(api::OutputSymlink {
                    path,
                    target: target.clone(),
                    node_properties: None,
                }),
                None => {
                    let mut inner = BTreeMap::new();
                    let root = Some(folders::of_tree(
                        &outcome.outputs.subtree(&path),
                        &mut blobs,
                        &mut inner,
                    ));
                    let tree_digest = Some(to_api(
                        &blobs.add(&api::Tree { root, children: inner.into_values().collect() }),
                    ));
                    result.output_directories.push(api::OutputDirectory {
                        path,
                        tree_digest,
                        ..Default::default()
                    });
                }
            }
        }
        self.upload(store, &blobs, self.missing(&blobs)?, None)?;
        let request = api::UpdateActionResultRequest {
            instance_name: self.instance(),
            action_digest: Some(to_api(&action)),
            action_result: Some(result),
            ..Default::default()
        };
        self.call(async |service| {
            ActionCacheClient::new(service).update_action_result(request.clone()).await
        })
        .map(drop)
    }
}

/// How long the command ran, if the server says.
fn wall_time(result: &api::ActionResult) -> Option<Duration> {
    let metadata = result.execution_metadata.as_ref()?;
    let start = metadata.execution_start_timestamp?;
    let end = metadata.execution_completed_timestamp?;
    let nanos = f64::from(end.nanos) - f64::from(start.nanos);
    Duration::try_from_secs_f64(end.seconds as f64 - start.seconds as f64 + nanos / 1e9).ok()
}
