//! What isolation needs from the operating system.
//!
//! This is the only file of the workspace with `unsafe`. The standard library has no way to run code before `main`,
//! which is what lets the app's own executable be the worker, nor to limit a process or filter its system calls.
#![allow(unsafe_code)]

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::protocol::WorkerLimits;

/// The loader calls this before `main`. On ELF systems the number puts it before the app's own constructors.
// SAFETY: The section holds pointers to C functions, and `before_main` needs nothing that `main` sets up.
#[used]
#[cfg_attr(
    target_vendor = "apple",
    unsafe(link_section = "__DATA,__mod_init_func")
)]
#[cfg_attr(
    not(target_vendor = "apple"),
    unsafe(link_section = ".init_array.00101")
)]
static BEFORE_MAIN: extern "C" fn() = before_main;

static HAS_RUN_BEFORE_MAIN: AtomicBool = AtomicBool::new(false);

extern "C" fn before_main() {
    super::worker::take_over();
    HAS_RUN_BEFORE_MAIN.store(true, Ordering::Relaxed);
}

/// The executable of this process, if starting it runs `before_main`.
pub(super) fn worker_executable() -> io::Result<PathBuf> {
    if !HAS_RUN_BEFORE_MAIN.load(Ordering::Relaxed) {
        return Err(io::Error::other(
            "the linker has left out the code that starts a worker",
        ));
    }
    os::executable_that_holds(BEFORE_MAIN as usize)?.ok_or_else(|| {
        io::Error::other(
            "toolwire is in a shared library, and has to be linked into the executable",
        )
    })
}

/// Closes all but standard input, output and error.
pub(super) fn close_inherited_descriptors() -> io::Result<()> {
    let mut descriptors = Vec::new();
    for entry in std::fs::read_dir(os::DESCRIPTORS)? {
        if let Ok(descriptor @ 3..) = entry?.file_name().to_string_lossy().parse::<i32>() {
            descriptors.push(descriptor);
        }
    }
    for descriptor in descriptors {
        // SAFETY: No Rust value owns a descriptor yet. That of the listing is closed already, which does no harm.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}

pub(super) use os::die_with_parent;

/// Limits this process for good.
pub(super) fn confine(limits: &WorkerLimits) -> io::Result<()> {
    // A core dump would put a tenant's results on disk.
    let none = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: The pointer is to a live value.
    check(unsafe { libc::setrlimit(libc::RLIMIT_CORE, &none) })?;
    limit_processor_time(limits.computing)?;
    os::confine(limits)
}

/// Has the kernel end the process with SIGPROF once it has computed for this long.
fn limit_processor_time(limit: Duration) -> io::Result<()> {
    // Some systems refuse a timer of more than three years.
    let limit = limit.min(Duration::from_secs(365 * 24 * 60 * 60));
    // SAFETY: Both structs are plain integers, and each pointer is null or to a live value.
    unsafe {
        // A process inherits which signals are ignored or blocked.
        libc::signal(libc::SIGPROF, libc::SIG_DFL);
        let mut no_signals: libc::sigset_t = std::mem::zeroed();
        libc::sigemptyset(&mut no_signals);
        libc::pthread_sigmask(libc::SIG_SETMASK, &no_signals, std::ptr::null_mut());

        let mut timer: libc::itimerval = std::mem::zeroed();
        timer.it_value.tv_sec = limit.as_secs() as _;
        timer.it_value.tv_usec = limit.subsec_micros() as _;
        check(libc::setitimer(
            libc::ITIMER_PROF,
            &timer,
            std::ptr::null_mut(),
        ))
    }
}

fn check(returned: impl Into<i64>) -> io::Result<()> {
    if returned.into() == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

#[cfg(target_os = "linux")]
mod os {
    use std::io;
    use std::path::PathBuf;

    use libc::c_ulong;

    use super::super::protocol::WorkerLimits;
    use super::super::seccomp;
    use super::check;

    pub const DESCRIPTORS: &str = "/proc/self/fd";
    /// It leads to the running file even after that has been replaced on disk.
    const EXECUTABLE: &str = "/proc/self/exe";

    pub fn executable_that_holds(address: usize) -> io::Result<Option<PathBuf>> {
        seccomp::architecture()?;
        let needs_proc = |error| io::Error::other(format!("/proc cannot be read: {error}"));
        let executable = std::fs::read_link(EXECUTABLE).map_err(needs_proc)?;
        let mappings = std::fs::read("/proc/self/maps").map_err(needs_proc)?;
        for mapping in String::from_utf8_lossy(&mappings).lines() {
            let mut bounds = mapping
                .split(['-', ' '])
                .map(|hex| usize::from_str_radix(hex, 16));
            if let (Some(Ok(start)), Some(Ok(end))) = (bounds.next(), bounds.next())
                && (start..end).contains(&address)
                && let Some(path) = mapping.find('/')
                && mapping[path..] == executable.to_string_lossy()
            {
                return Ok(Some(EXECUTABLE.into()));
            }
        }
        Ok(None)
    }

    pub fn die_with_parent() -> io::Result<()> {
        // SAFETY: It takes only integers.
        check(unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as c_ulong) })
    }

    pub fn confine(limits: &WorkerLimits) -> io::Result<()> {
        limit_memory(mapped_bytes()?.saturating_add(limits.memory_bytes))?;
        let mut filter = seccomp::filter()?;
        let program = libc::sock_fprog {
            len: filter.len() as u16,
            filter: filter.as_mut_ptr(),
        };
        let (yes, unused): (c_ulong, c_ulong) = (1, 0);
        // SAFETY: The only pointer is to `program`, which lives as long as the call, as does its filter.
        unsafe {
            check(libc::prctl(
                libc::PR_SET_NO_NEW_PRIVS,
                yes,
                unused,
                unused,
                unused,
            ))?;
            check(libc::syscall(
                libc::SYS_seccomp,
                c_ulong::from(libc::SECCOMP_SET_MODE_FILTER),
                libc::SECCOMP_FILTER_FLAG_TSYNC,
                &raw const program,
            ))
        }
    }

    /// The executable and its allocator may have mapped any amount already.
    fn mapped_bytes() -> io::Result<usize> {
        let status = std::fs::read_to_string("/proc/self/status")?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmSize:"));
        let kibibytes = line.and_then(|line| line.split_whitespace().next()?.parse::<usize>().ok());
        Ok(kibibytes.ok_or(io::ErrorKind::InvalidData)? * 1024)
    }

    fn limit_memory(bytes: usize) -> io::Result<()> {
        let mut limit = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: The pointer is to a live value.
        check(unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) })?;
        limit.rlim_cur = limit.rlim_cur.min(bytes as libc::rlim_t);
        limit.rlim_max = limit.rlim_cur;
        // SAFETY: The pointer is to a live value.
        check(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) })
    }
}

/// Elsewhere a worker whose parent has died ends at its next message, or when its processor time is up.
#[cfg(not(target_os = "linux"))]
mod os {
    use std::ffi::{CStr, OsStr};
    use std::io;
    use std::os::unix::ffi::OsStrExt;
    use std::path::PathBuf;

    use super::super::protocol::WorkerLimits;

    pub const DESCRIPTORS: &str = "/dev/fd";

    pub fn executable_that_holds(address: usize) -> io::Result<Option<PathBuf>> {
        // SAFETY: The struct is plain pointers. The name is read only if it was set, and lasts while this code is loaded.
        let name = unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            if libc::dladdr(address as *const _, &mut found) == 0 || found.dli_fname.is_null() {
                return Ok(None);
            }
            CStr::from_ptr(found.dli_fname)
        };
        let holder = std::fs::canonicalize(OsStr::from_bytes(name.to_bytes()))?;
        if holder == std::env::current_exe()?.canonicalize()? {
            Ok(Some(holder))
        } else {
            Ok(None)
        }
    }

    pub fn die_with_parent() -> io::Result<()> {
        Ok(())
    }

    pub fn confine(_: &WorkerLimits) -> io::Result<()> {
        Ok(())
    }
}
