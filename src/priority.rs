//! Keeps long computations from delaying visits.

/// Lets the threads that answer requests run first whenever they have work. It can't be undone.
pub fn lower_for_this_thread() {
    // Elsewhere a priority belongs to the whole process.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(6);
}
