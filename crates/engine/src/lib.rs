//! Store, downloads, sysroots, patches, sandbox and scheduler.
