//! The kernel settings with which distros forbid the user namespaces that bubblewrap needs.

use std::fs;
use std::path::Path;

/// A setting that forbids user namespaces to users other than root.
pub(crate) struct Restriction {
    /// Its name, as `sysctl` takes it.
    setting: &'static str,
    /// The value at which it forbids them.
    value: &'static str,
    cause: &'static str,
    /// How an administrator lets bubblewrap run.
    pub(crate) remedy: &'static str,
}

static RESTRICTIONS: [Restriction; 3] = [
    Restriction {
        setting: "user.max_user_namespaces",
        value: "0",
        cause: "user namespaces are turned off",
        remedy: "turn them on with `sudo sysctl user.max_user_namespaces=15000`",
    },
    // Debian 10, and Arch's hardened kernel.
    Restriction {
        setting: "kernel.unprivileged_userns_clone",
        value: "0",
        cause: "only root may make user namespaces",
        remedy: "allow them with `sudo sysctl kernel.unprivileged_userns_clone=1`",
    },
    // Ubuntu, from 24.04. Its profile is for `/usr/bin/bwrap` alone, and 24.04 does not load it.
    Restriction {
        setting: "kernel.apparmor_restrict_unprivileged_userns",
        value: "1",
        cause: "AppArmor allows user namespaces only to programs that have a profile",
        remedy: "give bubblewrap its profile: `sudo apt install bubblewrap apparmor-profiles`, and \
                 if /etc/apparmor.d has no bwrap-userns-restrict, `sudo cp \
                 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d && sudo \
                 systemctl reload apparmor`",
    },
];

impl Restriction {
    /// The first that is in force, by the files in `settings`, which is `/proc/sys`.
    pub(crate) fn find(settings: &Path) -> Option<&'static Self> {
        RESTRICTIONS.iter().find(|restriction| {
            let value = fs::read_to_string(settings.join(restriction.setting.replace('.', "/")));
            value.is_ok_and(|value| value.trim() == restriction.value)
        })
    }

    pub(crate) fn reason(&self) -> String {
        format!("{} ({} is {})", self.cause, self.setting, self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_setting_that_forbids_is_a_cause() {
        let settings = tempfile::tempdir().unwrap();
        fs::create_dir(settings.path().join("kernel")).unwrap();
        let cause_after = |name: &str, value: &str| {
            fs::write(settings.path().join("kernel").join(name), value).unwrap();
            Restriction::find(settings.path()).map(Restriction::reason)
        };
        assert_eq!(cause_after("unprivileged_userns_clone", "1\n"), None);
        assert_eq!(cause_after("apparmor_restrict_unprivileged_userns", "0\n"), None);
        let ubuntu = cause_after("apparmor_restrict_unprivileged_userns", "1\n").unwrap();
        assert!(ubuntu.starts_with("AppArmor"), "{ubuntu}");
        let hardened = cause_after("unprivileged_userns_clone", "0\n").unwrap();
        assert!(hardened.ends_with("(kernel.unprivileged_userns_clone is 0)"), "{hardened}");
    }
}
