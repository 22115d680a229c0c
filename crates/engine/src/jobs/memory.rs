//! How much memory this machine allows, and how much processes have in use.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// What this process can have: the least of what is available and of its control groups' limits.
/// `root` is `/`, except in tests.
pub(crate) fn available_memory(root: &Path) -> Option<u64> {
    let read = |path: &Path| fs::read_to_string(root.join(path)).unwrap_or_default();
    let machine = read("proc/meminfo".as_ref());
    let groups = read("proc/self/cgroup".as_ref());
    let available = machine.lines().find_map(|line| line.strip_prefix("MemAvailable:"));
    let available = available
        .and_then(|value| Some(value.split_whitespace().next()?.parse::<u64>().ok()? << 10));
    let mut limits = Vec::from_iter(available);
    for line in groups.lines() {
        let (mount, names, group): (_, &[_], _) = match Vec::from_iter(line.splitn(3, ':'))[..] {
            [_, "", group] => ("sys/fs/cgroup", &["memory.max", "memory.high"], group),
            [_, "memory", group] => ("sys/fs/cgroup/memory", &["memory.limit_in_bytes"], group),
            _ => continue,
        };
        // In a container the mount is the group itself, and its own path is not there.
        for above in Path::new(group.trim_start_matches('/')).ancestors() {
            let texts = names.iter().map(|name| read(&Path::new(mount).join(above).join(name)));
            limits.extend(texts.filter_map(|text| text.trim().parse::<u64>().ok()));
        }
    }
    limits.into_iter().min()
}

/// What a process and all its descendants have in use.
#[derive(Debug, Clone, Copy, Default)]
pub struct Usage {
    /// Bytes. A page that several share counts for each, so this errs on the high side.
    pub resident: u64,
    /// The resident bytes of the largest process.
    pub largest: u64,
    /// How many of them want a processor.
    pub busy: usize,
}

/// This machine's processes at one moment.
#[derive(Debug, Default)]
pub struct Processes {
    children: BTreeMap<u32, Vec<u32>>,
    /// Each one's resident bytes, and whether it is running.
    states: BTreeMap<u32, (u64, bool)>,
}

impl Processes {
    /// Reads them from `/proc`.
    pub fn now() -> Self {
        let mut all = Self::default();
        for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
            let Some(id) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else {
                continue;
            };
            let text = fs::read(entry.path().join("stat")).unwrap_or_default();
            // The name before these may have any bytes.
            let fields = String::from_utf8_lossy(
                text.rsplit(|byte| *byte == b')').next().unwrap_or_default(),
            );
            let fields = Vec::from_iter(fields.split_whitespace().take(22));
            if let [state, parent, .., pages] = fields[..]
                && let (Ok(parent), Ok(pages)) = (parent.parse(), pages.parse::<u64>())
            {
                all.children.entry(parent).or_default().push(id);
                all.states.insert(id, (pages * rustix::param::page_size() as u64, state == "R"));
            }
        }
        all
    }

    /// What the process `root` and all its descendants have in use.
    pub fn usage(&self, root: u32) -> Usage {
        let mut waiting = vec![root];
        let mut usage = Usage::default();
        // An ID that was used again while `/proc` was read could make a cycle.
        for _ in 0..self.states.len() {
            let Some(id) = waiting.pop() else { break };
            let (bytes, is_busy) = self.states.get(&id).copied().unwrap_or_default();
            usage.resident += bytes;
            usage.largest = usage.largest.max(bytes);
            usage.busy += usize::from(is_busy);
            waiting.extend(self.children.get(&id).into_iter().flatten());
        }
        usage
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_of_the_machine_and_the_groups_above_counts() {
        let root = tempfile::tempdir().unwrap();
        let after = |name: &str, text: &str| {
            fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
            fs::write(root.path().join(name), text).unwrap();
            available_memory(root.path())
        };
        assert_eq!(after("proc/self/cgroup", "4:memory:/job\n0::/a/b\n"), None);
        assert_eq!(after("proc/meminfo", "MemTotal: 9 kB\nMemAvailable:   8 kB\n"), Some(8192));
        assert_eq!(after("sys/fs/cgroup/a/b/memory.max", "max\n"), Some(8192));
        assert_eq!(after("sys/fs/cgroup/a/memory.max", "7000\n"), Some(7000));
        assert_eq!(after("sys/fs/cgroup/memory.high", "6000\n"), Some(6000));
        assert_eq!(after("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "5000\n"), Some(5000));
    }
}
