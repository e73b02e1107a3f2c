//! Setting up a process that runs for months. The server uses this too.

/// Lets this process open as many files as it may, and says how many that is.
pub fn raise_file_limit() -> u64 {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let maximum = getrlimit(Resource::Nofile).maximum;
    // If it cannot be raised, it stays as it is.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// Gives back the free memory that [`tune_allocator`] makes glibc keep.
pub fn release_memory() {
    // SAFETY: it takes an integer, and may be called from any thread.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Makes glibc keep and reuse buffers of a few megabytes, and share them between threads. Left alone, it faults
/// each one in afresh, and every short-lived thread leaves an arena of free memory behind.
pub fn tune_allocator() {
    #[cfg(target_env = "gnu")]
    for (setting, value) in
        [(libc::M_ARENA_MAX, 2), (libc::M_MMAP_THRESHOLD, 4 << 20), (libc::M_TRIM_THRESHOLD, 16 << 20)]
    {
        // SAFETY: it takes two integers, and is called before any other thread starts.
        unsafe { libc::mallopt(setting, value) };
    }
}
