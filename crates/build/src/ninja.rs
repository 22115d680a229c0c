//! Runs ninja with as many jobs as the engine allows.

/// Defines `build`, which takes ninja's arguments. From 1.13 ninja uses a jobserver, unless it is
/// given a count.
pub(crate) const BUILD: &str = r#"build() {
  case ${MAKEFLAGS:+jobserver}:$(ninja --version) in
    :* | *:1.?.* | *:1.1[012].*) ninja -j "$ROCSMITH_JOBS" "$@" ;;
    *) ninja "$@" ;;
  esac
}
"#;
