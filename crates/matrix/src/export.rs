//! Writes the workflow that runs a matrix on a CI service.

use std::num::NonZeroUsize;

use rocsmith_diagnostic::{Error, Result};

const GITHUB: &str = include_str!("workflows/github.yml");
const GITLAB: &str = include_str!("workflows/gitlab.yml");
/// GitLab's limit on parallel jobs. GitHub's is higher.
const MAX_SHARDS: usize = 200;
/// The most that one shard keeps in the service's cache.
const SHARD_CACHE_MB: usize = 2000;
/// GitHub keeps 10 GB for a repository, and one run's caches are there while the next saves its own.
const GITHUB_RUN_CACHE_MB: usize = 4800;

/// A CI service.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Service {
    /// GitHub Actions.
    GitHub,
    /// GitLab CI.
    GitLab,
}

/// What a workflow runs. Set the public fields as needed.
#[derive(Debug, Clone)]
pub struct Workflow {
    /// The words that start rocsmith, with any options of every verb.
    pub command: Vec<String>,
    /// The matrix, from the top of the repository.
    pub file: String,
    /// How many jobs share it.
    pub shards: NonZeroUsize,
    /// The container that they run in. Debian's has a mirror in its apt sources.
    pub image: String,
}

impl Workflow {
    /// One job, in Rust's own image.
    pub fn new(command: Vec<String>, file: String) -> Self {
        Self {
            command,
            file,
            shards: NonZeroUsize::MIN,
            image: concat!("rust:", env!("CARGO_PKG_RUST_VERSION")).into(),
        }
    }

    /// Its YAML.
    pub fn text(&self, service: Service) -> Result<String> {
        let count = self.shards.get();
        if count > MAX_SHARDS || self.command.is_empty() {
            return Err(Error::bad_input(format!(
                "a workflow needs a command, and may have up to {MAX_SHARDS} shards"
            )));
        }
        // Each word passes through YAML, the service's own expansion and a shell.
        let is_plain = |word: &str| {
            !word.ends_with(':')
                && word.chars().all(|character| {
                    character.is_ascii_alphanumeric() || "+,-./:=@_".contains(character)
                })
        };
        let mut words = self.command.iter().chain([&self.file, &self.image]);
        if let Some(word) = words.find(|word| word.is_empty() || !is_plain(word)) {
            return Err(Error::bad_input(format!("{word:?} cannot be in a workflow"))
                .hint("use letters, digits and `+,-./:=@_`"));
        }
        let list = Vec::from_iter((1..=count).map(|index| index.to_string())).join(", ");
        let cache_mb = match service {
            Service::GitHub => SHARD_CACHE_MB.min(GITHUB_RUN_CACHE_MB / count),
            Service::GitLab => SHARD_CACHE_MB,
        };
        let values = [
            ("cache", format!("{cache_mb}M")),
            ("command", self.command.join(" ")),
            ("file", self.file.clone()),
            ("image", self.image.clone()),
            ("count", count.to_string()),
            ("list", list),
        ];
        let template = if service == Service::GitHub { GITHUB } else { GITLAB };
        Ok(values.iter().fold(template.to_owned(), |text, (name, value)| {
            text.replace(&format!("<{name}>"), value)
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn githubs_shards_share_its_room_for_caches() {
        let mut workflow = Workflow::new(vec!["rocsmith".into()], "m.toml".into());
        for (shards, service, size) in [
            (1, Service::GitHub, "2000M"),
            (12, Service::GitHub, "400M"),
            (12, Service::GitLab, "2000M"),
        ] {
            workflow.shards = NonZeroUsize::new(shards).unwrap();
            assert!(workflow.text(service).unwrap().contains(&format!("--max-size {size}\n")));
        }
    }

    #[test]
    fn each_service_is_asked_for_the_runs_that_know_their_base() {
        let workflow = Workflow::new(vec!["rocsmith".into()], "m.toml".into());
        assert!(workflow.text(Service::GitHub).unwrap().contains("\n  pull_request:\n"));
        assert!(workflow.text(Service::GitLab).unwrap().contains("\"merge_request_event\""));
    }
}
