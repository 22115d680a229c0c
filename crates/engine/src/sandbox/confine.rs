//! Limits that a process can put on itself without namespaces or privileges.
//!
//! proot only translates paths. These keep what runs under it off the network and, where the
//! kernel has Landlock, from writing outside its own folders.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    path_beneath_rules,
};
use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};

/// System calls from this number on have the same number on every architecture, and most are
/// newer than proot, which would let their paths through untranslated. The C library falls back
/// to older calls when they are missing.
const FIRST_COMMON_CALL: u32 = 424;
/// Those among them that take no path, or that proot knows.
const ALLOWED_COMMON_CALLS: [libc::c_long; 4] = [
    libc::SYS_pidfd_send_signal,
    libc::SYS_pidfd_open,
    libc::SYS_close_range,
    libc::SYS_faccessat2,
];

/// Offsets in the kernel's `seccomp_data`.
const CALL_NUMBER: u32 = 0;
const FIRST_ARGUMENT: u32 = if cfg!(target_endian = "little") { 16 } else { 20 };

pub(super) struct Confinement {
    filter: Vec<sock_filter>,
    ruleset: Option<OwnedFd>,
}

impl Confinement {
    pub(super) fn new<'a>(writable: impl IntoIterator<Item = &'a Path>) -> Self {
        // Early versions of Landlock forbid all renames between folders, so they are not used.
        let writes = AccessFs::from_write(ABI::V3);
        let ruleset = (Ruleset::default().set_compatibility(CompatLevel::HardRequirement))
            .handle_access(writes)
            .and_then(Ruleset::create)
            // Rights that only folders have are then dropped from the rules for devices.
            .map(|ruleset| ruleset.set_compatibility(CompatLevel::BestEffort))
            .and_then(|ruleset| ruleset.add_rules(path_beneath_rules(writable, writes)));
        Self { filter: filter(), ruleset: ruleset.ok().and_then(Into::into) }
    }

    /// Confines the calling process. Makes only system calls, so it may run between fork and exec.
    pub(super) fn enter(&self) -> io::Result<()> {
        let check = |result: libc::c_long| match result {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        };
        let program = libc::sock_fprog {
            len: self.filter.len() as u16,
            filter: self.filter.as_ptr().cast_mut(),
        };
        // SAFETY: the only pointer passed is to `program`, which the kernel copies and which, like
        // the filter that it points to, outlives the call.
        unsafe {
            check(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64).into())?;
            if let Some(ruleset) = &self.ruleset {
                check(libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0))?;
            }
            let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
            check(libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program).into())
        }
    }
}

/// A seccomp program that allows Unix sockets alone, and hides the calls that proot cannot follow.
fn filter() -> Vec<sock_filter> {
    let step = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| step(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let unless = |test, value, skip| step(BPF_JMP | test | BPF_K, value, 0, skip);
    let allow = step(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0, 0);
    let fail = |errno: i32| step(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | errno as u32, 0, 0);

    let mut filter = vec![load(CALL_NUMBER)];
    for call in ALLOWED_COMMON_CALLS {
        filter.extend([unless(BPF_JEQ, call as u32, 1), allow]);
    }
    filter.extend([unless(BPF_JGE, FIRST_COMMON_CALL, 1), fail(libc::ENOSYS)]);
    filter.extend([
        unless(BPF_JEQ, libc::SYS_socket as u32, 4),
        load(FIRST_ARGUMENT),
        unless(BPF_JEQ, libc::AF_UNIX as u32, 1),
        allow,
        fail(libc::ENETUNREACH),
        allow,
    ]);
    filter
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;
    use std::os::unix::net::UnixDatagram;

    use super::*;

    #[test]
    fn a_confined_thread_has_unix_sockets_alone() {
        TcpListener::bind("127.0.0.1:0").unwrap();
        let confined = std::thread::spawn(|| {
            Confinement::new([]).enter().unwrap();
            UnixDatagram::unbound().unwrap();
            TcpListener::bind("127.0.0.1:0").unwrap_err().kind()
        });
        assert_eq!(confined.join().unwrap(), io::ErrorKind::NetworkUnreachable);
    }
}
